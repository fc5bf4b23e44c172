//! Turns a model's log-odds into risks.

use veriqueue_checks::REPORTED_RISK;
use veriqueue_model::verdict::HOLDING_RISK;
use veriqueue_nli::{Known, LARGE, MULTILINGUAL};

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
