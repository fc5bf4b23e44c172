//! Puts questions to the model that can read them, and turns its scores into risks.

use veriqueue_checks::REPORTED_RISK;
use veriqueue_model::verdict::HOLDING_RISK;
use veriqueue_nli::{Known, LARGE, MULTILINGUAL, Pair, Scores};

/// Why a check could not be finished.
#[derive(Debug)]
pub enum Failure {
    Model(veriqueue_nli::Error),
    /// A passage is in another language, and the multilingual model cannot be loaded.
    NoMultilingualModel,
}

/// Gives one result for each pair. The flag asks for the multilingual model.
pub type Scorer<'a> = &'a dyn Fn(&[Pair], bool) -> Result<Vec<Scores>, Failure>;

pub struct Query {
    pub premise: String,
    pub hypothesis: String,
    pub is_foreign: bool,
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub score: Scorer<'a>,
    /// For English, and for other languages.
    pub tunings: [Tuning; 2],
}

impl Reader<'_> {
    pub fn read(&self, queries: &[Query]) -> Result<Vec<Scores>, Failure> {
        let mut scores = vec![Scores { support: 0.0, conflict: 0.0 }; queries.len()];
        for is_foreign in [false, true] {
            let asked =
                queries.iter().zip(&mut scores).filter(|(it, _)| it.is_foreign == is_foreign);
            let (pairs, slots): (Vec<_>, Vec<_>) = asked
                .map(|(it, slot)| (Pair { premise: &it.premise, hypothesis: &it.hypothesis }, slot))
                .unzip();
            if !pairs.is_empty() {
                let results = (self.score)(&pairs, is_foreign)?;
                slots.into_iter().zip(results).for_each(|(slot, result)| *slot = result);
            }
        }
        Ok(scores)
    }

    pub fn read_one(&self, query: Query) -> Result<Scores, Failure> {
        Ok(self.read(&[query])?[0])
    }

    pub fn tuning(&self, is_foreign: bool) -> Tuning {
        self.tunings[usize::from(is_foreign)]
    }
}

/// The bounds that were measured for one model.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub contradiction: Bounds,
    pub drift: Bounds,
    pub grounding: Bounds,
}

/// Two bounds on the log-odds of a fault.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// From here there is a finding.
    pub report: f32,
    /// From here the text is held back.
    pub hold: f32,
}

impl Tuning {
    /// A model that has not been measured gets the bounds of `base`.
    pub fn of(model: Option<&Known>) -> Self {
        let bounds = |report, hold| Bounds { report, hold };
        match model.map(|known| known.name) {
            Some(name) if name == LARGE.name => Self {
                contradiction: bounds(1.0, 3.0),
                drift: bounds(-1.5, -0.3),
                grounding: bounds(1.6, 3.2),
            },
            Some(name) if name == MULTILINGUAL.name => Self {
                contradiction: bounds(0.0, 2.0),
                drift: bounds(-1.0, 0.5),
                grounding: bounds(1.5, 2.9),
            },
            _ => Self {
                contradiction: bounds(3.0, 4.0),
                drift: bounds(-1.5, -0.5),
                grounding: bounds(1.6, 3.4),
            },
        }
    }
}

impl Bounds {
    /// The logistic curve that passes through the two bounds, to three places.
    pub fn risk(self, odds: f32) -> f64 {
        let logit = |risk: f64| (risk / (1.0 - risk)).ln();
        let slope =
            (logit(HOLDING_RISK) - logit(REPORTED_RISK)) / f64::from(self.hold - self.report);
        let risk = 1.0 / (1.0 + (slope * f64::from(self.hold - odds)).exp());
        (risk * 1000.0).floor() / 1000.0
    }
}
