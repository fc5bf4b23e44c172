//! What the first judge would do with one row at each bound on its risk.

use veriqueue_model::{Report, Verdict};

/// The values of `thresholds.risk` that are tried.
pub(crate) const BOUNDS: [f64; 22] = [
    0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75,
    0.8, 0.85, 0.9, 0.95, 1.0,
];

/// The first judge's opinion of one row.
#[derive(Debug, Clone, Copy)]
pub struct FirstOpinion {
    /// The lowest bound at which the row is served, if there is one.
    pub(crate) served_from: Option<f64>,
    pub(crate) risk: Option<f64>,
    pub(crate) is_flagged: bool,
}

impl FirstOpinion {
    /// `report_at` gives the first judge's report at a bound, and `own_bound` is the profile's.
    pub fn new(own_bound: f64, report_at: impl Fn(f64) -> Option<Report>) -> Option<Self> {
        let own = report_at(own_bound)?;
        // A text that one bound serves is served by every higher one, so a binary search will do.
        let stops = |bound: &f64| report_at(*bound).is_none_or(|report| !report.serve);
        Some(Self {
            served_from: BOUNDS.get(BOUNDS.partition_point(stops)).copied(),
            risk: own.risk,
            is_flagged: own.verdict != Verdict::Pass,
        })
    }

    pub(crate) fn is_served_at(self, bound: f64) -> bool {
        self.served_from.is_some_and(|lowest| lowest <= bound)
    }

    pub(crate) fn is_escalated_at(self, risk_over: f64) -> bool {
        self.is_flagged || self.risk.is_some_and(|risk| risk > risk_over)
    }
}
