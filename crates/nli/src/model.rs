//! Scores pairs of passages with a loaded model.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use tokenizers::Tokenizer;
use veriqueue_model::sha256_hex;

use crate::blocking::off_the_runtime;
use crate::catalogue::{Known, MODELS};
use crate::cores::{Cores, Ticket};
use crate::deberta::{Config, Deberta, Kernel};
use crate::error::Error;
use crate::hub;
use crate::pair::{Pair, Scores};
use crate::saved::SavedScores;
use crate::settings::LocalSettings;

/// `[CLS]` before a pair, and `[SEP]` after each of its passages.
const MARKER_TOKENS: usize = 3;
const FINGERPRINT_DIGITS: usize = 12;

/// A pair as sequences of tokens: a row for each part of the hypothesis, which holds that part with
/// each part of the premise. A pair that fits the model is one sequence.
type Grid = Vec<Vec<Vec<u32>>>;

pub struct Model {
    network: Arc<Deberta>,
    kernel: Kernel,
    cores: Arc<Cores>,
    tokenizer: Tokenizer,
    /// The tokens `[CLS]` and `[SEP]`.
    start: u32,
    separator: u32,
    /// Where these two labels are among the logits.
    entailment: usize,
    contradiction: usize,
    saved: SavedScores,
}

impl Model {
    pub(crate) async fn load(
        name: &str,
        settings: &LocalSettings,
        cores: Arc<Cores>,
    ) -> Result<Self, Error> {
        let kernel = Kernel::named(settings.kernel.as_deref()).map_err(Error::Kernel)?;
        let scores = settings.scores.clone();
        let files = hub::ModelFiles::named(name)?;
        // The small file comes first, so that an unfit model is refused before its download.
        let path = files.file(hub::CONFIG).await?;
        let bytes = tokio::fs::read(&path).await.map_err(Error::at(&path))?;
        let config = Config::parse(&bytes).map_err(Error::at(&path))?;
        let label = |name| config.label(name).map_err(Error::at(&path));
        let entailment = label("entailment")?;
        let contradiction = label("contradiction")?;
        let vocabulary = files.file(hub::TOKENIZER).await?;
        let weights = files.file(hub::WEIGHTS).await?;
        off_the_runtime(move || {
            let tokenizer = load_tokenizer(&vocabulary, &config).map_err(Error::at(&vocabulary))?;
            let token = |name| {
                let id = tokenizer.token_to_id(name).ok_or(format!("it has no token {name}"));
                id.map_err(Error::at(&vocabulary))
            };
            Ok(Self {
                start: token("[CLS]")?,
                separator: token("[SEP]")?,
                network: Deberta::load(config, kernel, &weights)
                    .map_err(Error::at(&weights))?
                    .into(),
                kernel,
                cores,
                saved: SavedScores::open(scores)?,
                tokenizer,
                entailment,
                contradiction,
            })
        })
        .await
    }

    pub fn fingerprint(&self) -> &str {
        &self.network.fingerprint[..FINGERPRINT_DIGITS]
    }

    /// Which of the named models this is, under whatever name it was loaded.
    pub fn known(&self) -> Option<&'static Known> {
        MODELS.into_iter().find(|known| known.fingerprint == self.fingerprint())
    }

    /// One result for each pair. Blocks, and gives up between batches once they are not wanted.
    pub fn score(&self, pairs: &[Pair], ticket: &Ticket) -> Result<Vec<Scores>, Error> {
        let grids = pairs.iter().map(|pair| self.encode(pair)).collect::<Result<Vec<_>, _>>()?;
        let sequences: Vec<_> = grids.iter().flatten().flatten().map(Vec::as_slice).collect();
        let mut scores = self.run(&sequences, ticket)?.into_iter();
        let mut results = Vec::with_capacity(grids.len());
        for grid in &grids {
            // Each part of a hypothesis needs support from some part of the premise.
            let of_parts =
                grid.iter().filter_map(|row| scores.by_ref().take(row.len()).reduce(best_support));
            results.push(of_parts.reduce(worst_support).expect("a pair has a sequence"));
        }
        Ok(results)
    }

    fn encode(&self, pair: &Pair) -> Result<Grid, Error> {
        let premise = self.tokens(pair.premise)?;
        let hypothesis = self.tokens(pair.hypothesis)?;
        let room = self.network.config.max_position_embeddings - MARKER_TOKENS;
        let start = &[self.start][..];
        let separator = &[self.separator][..];
        let with_premise = |hypothesis: &[u32]| {
            parts(&premise, room - hypothesis.len())
                .map(|premise| [start, premise, separator, hypothesis, separator].concat())
                .collect()
        };
        Ok(parts(&hypothesis, room / 2).map(with_premise).collect())
    }

    /// A `[SEP]` in a user's text must not end the premise.
    fn tokens(&self, text: &str) -> Result<Vec<u32>, Error> {
        let encoding = self.tokenizer.encode_fast(text, false).map_err(Error::Tokenizer)?;
        let tokens = encoding.get_ids().iter().copied();
        Ok(tokens.filter(|token| ![self.start, self.separator].contains(token)).collect())
    }

    fn run(&self, sequences: &[&[u32]], ticket: &Ticket) -> Result<Vec<Scores>, Error> {
        let keys: Vec<_> = sequences.iter().map(|tokens| self.key(tokens)).collect();
        let mut scores: Vec<_> = keys.iter().map(|key| self.saved.get(key)).collect();
        let unknown = (0..scores.len()).filter(|&at| scores[at].is_none());
        let unknown = unknown.map(|at| (at, sequences[at].to_vec())).collect();
        for (at, logits) in self.cores.compute(&self.network, unknown, ticket) {
            let support = log_odds(&logits, self.entailment);
            let score = Scores { support, conflict: log_odds(&logits, self.contradiction) };
            self.saved.put(&keys[at], score)?;
            scores[at] = Some(score);
        }
        scores.into_iter().collect::<Option<_>>().ok_or(Error::Abandoned)
    }

    /// Names a saved score. Floats and 16 bits give nearly the same one, so only 8 bits are kept apart.
    fn key(&self, tokens: &[u32]) -> String {
        let rounding = if self.kernel.is_rough() { "8 bits" } else { "" };
        sha256_hex(format!("{}{tokens:?}{rounding}", self.network.fingerprint))
    }
}

fn best_support(a: Scores, b: Scores) -> Scores {
    Scores { support: a.support.max(b.support), conflict: a.conflict.max(b.conflict) }
}

fn worst_support(a: Scores, b: Scores) -> Scores {
    Scores { support: a.support.min(b.support), conflict: a.conflict.max(b.conflict) }
}

fn load_tokenizer(path: &Path, config: &Config) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_bytes(fs::read(path)?)?;
    tokenizer.with_padding(None).with_truncation(None)?;
    if tokenizer.get_vocab_size(false) > config.vocab_size {
        return Err("it has more tokens than the model".into());
    }
    Ok(tokenizer)
}

/// As few parts of even length as `room` allows, and at least one.
fn parts(tokens: &[u32], room: usize) -> impl Iterator<Item = &[u32]> {
    let count = tokens.len().div_ceil(room).max(1);
    let edge = move |part| part * tokens.len() / count;
    (0..count).map(move |part| &tokens[edge(part)..edge(part + 1)])
}

fn log_odds(logits: &[f32], label: usize) -> f32 {
    let others = logits.iter().enumerate().filter(|(other, _)| *other != label);
    -others.map(|(_, logit)| (logit - logits[label]).exp()).sum::<f32>().ln()
}

#[cfg(test)]
mod tests;
