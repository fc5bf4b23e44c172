//! A second model's opinion of a judge's explanations and severities.

use serde::{Deserialize, Serialize};
use serde_json::json;
use veriqueue_model::{Finding, Job, string_enum};

use crate::reply::{one_each, parse};
use crate::{Flaw, Request};

string_enum! {
    /// Whether a finding's explanation names a real fault.
    ExplanationGrade { Sound, Partly, Wrong }
}

string_enum! {
    /// Whether a finding's severity fits the harm.
    SeverityGrade { Right, TooHigh, TooLow }
}

/// The grade of one finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    /// The finding's position in the report.
    pub index: usize,
    /// The model writes `rationale`, since Claude may refuse to fill a field of this name.
    #[serde(alias = "rationale")]
    pub reasoning: String,
    pub explanation: ExplanationGrade,
    pub severity: SeverityGrade,
}

/// Asks for a grade for each of a job's findings.
pub struct Grading<'a> {
    pub job: &'a Job,
    pub findings: &'a [Finding],
}

impl Request for Grading<'_> {
    type Answer = Vec<Grade>;

    fn material(&self) -> String {
        let numbered = self.findings.iter().enumerate().map(|(index, finding)| {
            let mut finding = json!(finding);
            finding["index"] = index.into();
            finding
        });
        let material = json!({
            "question": self.job.question,
            "evidence": self.job.evidence(),
            "history": self.job.history(),
            "text": self.job.text,
            "findings": numbered.collect::<Vec<_>>(),
        });
        material.to_string()
    }

    fn read(&self, json: &str) -> Result<Vec<Grade>, Flaw> {
        #[derive(Deserialize)]
        struct GradesJson {
            grades: Vec<Grade>,
        }
        one_each(parse::<GradesJson>(json)?.grades, 0..self.findings.len(), |grade| grade.index)
    }
}
