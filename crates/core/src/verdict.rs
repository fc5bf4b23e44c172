//! The policy that turns findings into a verdict. Code decides this, never the judge.

use serde::Deserialize;

use crate::{Severity, Stakes, Verdict};

/// A profile's verdict for each worst severity; one left out takes the default for the stakes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub minor: Option<Verdict>,
    pub major: Option<Verdict>,
    pub critical: Option<Verdict>,
}

impl Thresholds {
    pub fn verdict(&self, severity: Severity, stakes: Stakes) -> Verdict {
        match (severity, stakes) {
            (Severity::Minor, Stakes::Standard) => self.minor.unwrap_or(Verdict::Warn),
            (Severity::Minor, Stakes::High) => self.minor.unwrap_or(Verdict::Review),
            (Severity::Major, _) => self.major.unwrap_or(Verdict::Review),
            (Severity::Critical, _) => self.critical.unwrap_or(Verdict::Block),
        }
    }
}
