//! The forward pass of a DeBERTa-v3 sequence classifier, on one core.

mod attention;
mod config;
mod kernel;
mod layer;
mod linear;
mod math;
mod matrix;
mod packed;
mod weights;

use std::path::Path;

pub use config::Config;
pub use kernel::Kernel;
use layer::{Layer, Outputs};
use linear::Linear;
use matrix::Matrix;
use veriqueue_model::sha256_hex;
use weights::{Norm, Tensor, Weights};

pub struct Deberta {
    pub config: Config,
    /// Tells fine-tuned models apart without reading hundreds of megabytes: training changes the
    /// classifier whenever it changes anything.
    pub fingerprint: String,
    weights: Weights,
    embedding_norm: Norm,
    layers: Vec<Layer>,
    pooler: Linear,
    classifier: Linear,
}

impl Deberta {
    pub fn load(config: Config, kernel: Kernel, path: &Path) -> Result<Self, String> {
        let weights = Weights::open(path)?;
        let hidden = config.hidden_size;
        let labels = config.id2label.len();
        let norm = |name| weights.norm(name, hidden, config.layer_norm_eps);
        // The table stays in the file, so it is only checked here.
        embeddings(&weights, &config)?;
        let position_table = weights.tensor(
            "deberta.encoder.rel_embeddings.weight",
            &[2 * config.position_buckets, hidden],
        )?;
        let positions = norm("deberta.encoder.LayerNorm")?
            .apply(Matrix { values: position_table.values(), columns: hidden });
        Ok(Self {
            fingerprint: sha256_hex(weights.tensor("classifier.weight", &[labels, hidden])?.bytes),
            embedding_norm: norm("deberta.embeddings.LayerNorm")?,
            layers: (0..config.num_hidden_layers)
                .map(|number| Layer::load(&weights, &config, kernel, number, &positions))
                .collect::<Result<_, _>>()?,
            pooler: weights.linear(kernel.precise, "pooler.dense", hidden, hidden)?,
            classifier: weights.linear(kernel.precise, "classifier", hidden, labels)?,
            weights,
            config,
        })
    }

    /// The logits of each sequence. The sequences share every large matrix product, unpadded.
    /// None may be empty or longer than `max_position_embeddings`.
    pub fn logits(&self, sequences: &[&[u32]]) -> Vec<Vec<f32>> {
        let table = embeddings(&self.weights, &self.config).expect("loading found the table");
        let mut state = Matrix::zeros(0, self.config.hidden_size);
        let mut token_rows = Vec::new();
        for tokens in sequences {
            let start = state.rows().len();
            token_rows.push(start..start + tokens.len());
            state.values.extend(tokens.iter().flat_map(|token| table.row(*token as usize)));
        }
        state = self.embedding_norm.apply(state);
        for (number, layer) in (1..).zip(&self.layers) {
            let outputs = if number == self.layers.len() { Outputs::First } else { Outputs::All };
            state = layer.apply(state, &token_rows, outputs);
        }
        let mut pooled = self.pooler.apply(&state);
        math::gelu(&mut pooled.values);
        self.classifier.apply(&pooled).rows().map(<[f32]>::to_vec).collect()
    }
}

fn embeddings<'a>(weights: &'a Weights, config: &Config) -> Result<Tensor<'a>, String> {
    let shape = [config.vocab_size, config.hidden_size];
    weights.tensor("deberta.embeddings.word_embeddings.weight", &shape)
}
