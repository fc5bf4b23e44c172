//! The rubric: a second model grades the explanation and the severity of each finding.

use serde::{Deserialize, Serialize};
use veriqueue_checks::rubric::{ExplanationGrade, Grade, SeverityGrade};

/// How many findings a second model gave each grade.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Grades {
    pub sound: usize,
    pub partly: usize,
    pub wrong: usize,
    pub severity_right: usize,
    pub too_high: usize,
    pub too_low: usize,
    /// Findings for which the second model gave no valid reply.
    pub ungraded: usize,
    pub cost_usd: Option<f64>,
}

impl Grades {
    pub fn new(grades: &[Grade], findings: usize, cost_usd: Option<f64>) -> Self {
        let explained = |wanted| grades.iter().filter(|grade| grade.explanation == wanted).count();
        let rated = |wanted| grades.iter().filter(|grade| grade.severity == wanted).count();
        Self {
            sound: explained(ExplanationGrade::Sound),
            partly: explained(ExplanationGrade::Partly),
            wrong: explained(ExplanationGrade::Wrong),
            severity_right: rated(SeverityGrade::Right),
            too_high: rated(SeverityGrade::TooHigh),
            too_low: rated(SeverityGrade::TooLow),
            ungraded: findings - grades.len(),
            cost_usd,
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            sound: self.sound + other.sound,
            partly: self.partly + other.partly,
            wrong: self.wrong + other.wrong,
            severity_right: self.severity_right + other.severity_right,
            too_high: self.too_high + other.too_high,
            too_low: self.too_low + other.too_low,
            ungraded: self.ungraded + other.ungraded,
            cost_usd: self.cost_usd.zip(other.cost_usd).map(|(one, other)| one + other),
        }
    }
}
