//! Asks the entailment model whether premises support or contradict hypotheses.

use veriqueue_nli::{Pair, Scores};

use crate::tuning::Tuning;

/// Why a check could not be finished.
#[derive(Debug)]
pub enum AssessError {
    Model(veriqueue_nli::Error),
    /// A passage is in another language, and the multilingual model cannot be loaded.
    NoMultilingualModel,
}

/// Gives one result for each pair. The flag says that the pairs are not in English.
pub type ScorePairs<'a> = &'a dyn Fn(&[Pair], bool) -> Result<Vec<Scores>, AssessError>;

/// A pair for the model, and whether it needs the model that knows other languages.
pub struct NliQuery {
    pub premise: String,
    pub hypothesis: String,
    pub is_foreign: bool,
}

/// The models for English and for other languages, each with its bounds.
#[derive(Clone, Copy)]
pub struct Classifier<'a> {
    pub score: ScorePairs<'a>,
    pub english: Tuning,
    pub foreign: Tuning,
}

impl Classifier<'_> {
    /// The scores of each query, in order. Each model gets its queries in one batch.
    pub fn read(&self, queries: &[NliQuery]) -> Result<Vec<Scores>, AssessError> {
        let mut scores = vec![Scores { support: 0.0, conflict: 0.0 }; queries.len()];
        for is_foreign in [false, true] {
            let mut pairs = Vec::new();
            let mut positions = Vec::new();
            for (at, query) in queries.iter().enumerate() {
                if query.is_foreign == is_foreign {
                    pairs.push(Pair { premise: &query.premise, hypothesis: &query.hypothesis });
                    positions.push(at);
                }
            }
            if pairs.is_empty() {
                continue;
            }
            let results = (self.score)(&pairs, is_foreign)?;
            for (at, result) in positions.into_iter().zip(results) {
                scores[at] = result;
            }
        }
        Ok(scores)
    }

    pub fn read_one(&self, query: NliQuery) -> Result<Scores, AssessError> {
        Ok(self.read(&[query])?[0])
    }

    pub fn tuning(&self, is_foreign: bool) -> Tuning {
        if is_foreign { self.foreign } else { self.english }
    }
}
