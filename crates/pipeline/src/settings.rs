//! The engine's settings, with the `[profiles]` tables.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use veriqueue_checks::Registry;
use veriqueue_model::verdict::Thresholds;
use veriqueue_model::{Check, Limits, Remedy, Stakes, Verdict};
use veriqueue_providers::{JudgeSettings, first_fault};
use veriqueue_redact::Rule;

#[derive(Debug, Clone, Default)]
pub struct EngineSettings {
    /// The judge of a job whose batch and profile name none; `local` if this is `None`.
    pub judge: Option<String>,
    /// A folder whose files replace the built-in prompts and schemas of the same name.
    pub prompts: Option<PathBuf>,
    pub judges: BTreeMap<String, JudgeSettings>,
    /// The one named `default` applies to a job that names none.
    pub profiles: BTreeMap<String, Profile>,
    /// The built-in checks and the user's own.
    pub checks: Arc<Registry>,
    pub limits: Limits,
    /// How often a paused judge is tried; every 5 seconds if this is `None`.
    pub probe_interval: Option<Duration>,
}

/// A setting that cannot be used. The message names it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(pub(crate) String);

/// One `[profiles.NAME]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub judge: Option<String>,
    /// Each is asked while the one before it is paused, or when that one refuses a text.
    pub fallback: Vec<String>,
    pub escalate: Option<Escalation>,
    /// A job may raise its stakes above these, and cannot lower them.
    pub stakes: Stakes,
    /// For a job that names no checks.
    pub checks: Option<Vec<Check>>,
    pub thresholds: Thresholds,
    /// Rules of the domain, added to each check's instructions.
    pub constraints: Vec<String>,
    pub examples: Vec<Example>,
    pub retries: Retries,
    pub remedy: Option<Remedy>,
    /// The model that the remedy `regenerate` calls.
    pub generator: Option<String>,
    /// The share of passes, from 0 to 1, that a person also reviews.
    pub review_sample: f64,
    /// The values that no hosted model may see.
    pub redact: Vec<Rule>,
}

/// A second judge, whose results replace the first one's.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Escalation {
    pub judge: String,
    #[serde(default = "EscalationTrigger::all")]
    pub when: Vec<EscalationTrigger>,
    /// The share of passes, from 0 to 1, that it checks too.
    #[serde(default)]
    pub sample: f64,
    /// It also checks what would be served with a risk above this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub risk_over: Option<f64>,
}

/// A way for a check to come out that can send it to the second judge.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EscalationTrigger {
    Warn,
    Review,
    Block,
    Dead,
}

impl EscalationTrigger {
    fn all() -> Vec<Self> {
        vec![Self::Warn, Self::Review, Self::Block, Self::Dead]
    }

    pub(crate) fn of(verdict: Verdict) -> Option<Self> {
        match verdict {
            Verdict::Pass => None,
            Verdict::Warn => Some(Self::Warn),
            Verdict::Review => Some(Self::Review),
            Verdict::Block => Some(Self::Block),
        }
    }
}

/// A case from the user's own domain, added to one check's instructions.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub check: Check,
    pub text: String,
    /// What the text was judged against.
    #[serde(default)]
    pub evidence: Vec<String>,
    /// How the text should be judged, and why.
    pub ruling: String,
}

/// How often a bad reply is asked for again, and a text is mended.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retries {
    /// For every check but grounding.
    pub repair: u32,
    /// For grounding, after a wrong label or a missing segment.
    pub ask_again: u32,
    pub cut_off: u32,
    pub remedy_rounds: u32,
}

impl Default for Retries {
    fn default() -> Self {
        Self { repair: 2, ask_again: 1, cut_off: 1, remedy_rounds: 2 }
    }
}

impl Profile {
    /// Every model that it names.
    pub(crate) fn judges(&self) -> impl Iterator<Item = &String> {
        let second = self.escalate.as_ref().map(|escalation| &escalation.judge);
        self.judge.iter().chain(&self.fallback).chain(second).chain(&self.generator)
    }

    /// Says which of the profile's rules `judge` cannot follow, since it reads no instructions.
    pub(crate) fn rules_ignored_by(&self, judge: &str) -> Option<String> {
        let rules = match (self.constraints.is_empty(), self.examples.is_empty()) {
            (true, true) => return None,
            (false, true) => "constraints",
            (true, false) => "examples",
            (false, false) => "constraints and examples",
        };
        judge.starts_with("local").then(|| format!("the local judge ignores the profile's {rules}"))
    }

    pub(crate) fn validate(&self) -> Result<(), &'static str> {
        let generates = self.generator.as_ref().is_some_and(|name| !name.starts_with("local"));
        let risk_over = self.escalate.as_ref().and_then(|escalation| escalation.risk_over);
        first_fault([
            (!(0.0..=1.0).contains(&self.review_sample), "review_sample must be from 0 to 1"),
            (
                self.thresholds.risk.is_some_and(|risk| !(risk > 0.0 && risk <= 1.0)),
                "thresholds.risk must be more than 0, and at most 1",
            ),
            (
                risk_over.is_some_and(|risk| !(0.0..=1.0).contains(&risk)),
                "escalate.risk_over must be from 0 to 1",
            ),
            (
                self.escalate
                    .as_ref()
                    .is_some_and(|escalation| !(0.0..=1.0).contains(&escalation.sample)),
                "escalate.sample must be from 0 to 1",
            ),
            (self.checks.as_ref().is_some_and(Vec::is_empty), "checks must name a check"),
            (self.retries.remedy_rounds == 0, "retries.remedy_rounds must be at least 1"),
            (
                self.remedy == Some(Remedy::Regenerate) && !generates,
                "generator must name a hosted model when the remedy is regenerate",
            ),
        ])
    }
}
