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
use crate::saved::Saved;
use crate::settings::LocalSettings;

pub struct Model {
    network: Arc<Deberta>,
    kernel: Kernel,
    cores: Arc<Cores>,
    tokenizer: Tokenizer,
    start: u32,
    separator: u32,
    entailment: usize,
    contradiction: usize,
    saved: Saved,
}

impl Model {
    pub(crate) async fn load(
        name: &str,
        settings: &LocalSettings,
        cores: Arc<Cores>,
    ) -> Result<Self, Error> {
        let kernel = Kernel::named(settings.kernel.as_deref()).map_err(Error::Kernel)?;
        let scores = settings.scores.clone();
        let source = hub::Source::named(name)?;
        // The small file comes first, so that an unfit model is refused before its download.
        let path = source.file(hub::CONFIG).await?;
        let config = tokio::fs::read(&path).await.map_err(Error::at(&path))?;
        let config = Config::parse(&config).map_err(Error::at(&path))?;
        let label = |name| config.label(name).map_err(Error::at(&path));
        let (entailment, contradiction) = (label("entailment")?, label("contradiction")?);
        let vocabulary = source.file(hub::TOKENIZER).await?;
        let weights = source.file(hub::WEIGHTS).await?;
        off_the_runtime(move || {
            let tokenizer = tokenizer(&vocabulary, &config).map_err(Error::at(&vocabulary))?;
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
                saved: Saved::open(scores)?,
                tokenizer,
                entailment,
                contradiction,
            })
        })
        .await
    }

    pub fn fingerprint(&self) -> &str {
        &self.network.fingerprint[..12]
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
        // Each part of a hypothesis needs support from some part of the premise.
        let merge = |support: fn(f32, f32) -> f32| {
            move |a: Scores, b: Scores| Scores {
                support: support(a.support, b.support),
                conflict: a.conflict.max(b.conflict),
            }
        };
        let mut best = |row: &Vec<_>| scores.by_ref().take(row.len()).reduce(merge(f32::max));
        let mut worst = |grid: &Vec<_>| grid.iter().filter_map(&mut best).reduce(merge(f32::min));
        Ok(grids.iter().map(|grid| worst(grid).expect("a pair has a sequence")).collect())
    }

    /// Each part of the hypothesis with each part of the premise. A pair that fits is one part.
    fn encode(&self, pair: &Pair) -> Result<Vec<Vec<Vec<u32>>>, Error> {
        let (premise, hypothesis) = (self.tokens(pair.premise)?, self.tokens(pair.hypothesis)?);
        let room = self.network.config.max_position_embeddings - 3;
        let (start, separator) = (&[self.start][..], &[self.separator][..]);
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

    /// Scores in floats and in 16 bits are as good as the same.
    fn key(&self, tokens: &[u32]) -> String {
        let rounding = if self.kernel.is_rough() { "8 bits" } else { "" };
        sha256_hex(format!("{}{tokens:?}{rounding}", self.network.fingerprint))
    }
}

fn tokenizer(path: &Path, config: &Config) -> tokenizers::Result<Tokenizer> {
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
