//! Sums ended jobs by the minute, for the charts on the console's first page.

use std::collections::BTreeMap;

use veriqueue_model::{State, Verdict};
use veriqueue_store::{Measure, TrendPoint, WatchedEnding};

const LABEL_CHARS: usize = 100;

pub fn points(endings: &[WatchedEnding]) -> Vec<TrendPoint> {
    let mut sums: BTreeMap<_, i64> = BTreeMap::new();
    for ending in endings {
        let mut add = |measure: Measure, label: &str, amount: i64| {
            *sums.entry((ending.minute, measure, label.to_owned())).or_default() += amount;
        };
        let report = &ending.report;
        if report.state == State::Done {
            let content_type = label_of(report.content_type.as_deref());
            add(Measure::Checked, &content_type, 1);
            if report.verdict != Verdict::Pass {
                add(Measure::Flagged, &content_type, 1);
            }
        }
        // A dead job may be replayed, and its findings would then be counted twice.
        if report.state != State::Dead {
            for finding in &report.findings {
                add(Measure::Findings, finding.severity.as_str(), 1);
            }
        }
        for (check, calls) in &ending.calls {
            add(Measure::InvalidReplies, check, calls.invalid);
        }
    }
    sums.retain(|_, amount| *amount > 0);
    let point = |((at, measure, label), amount)| TrendPoint { at, measure, label, amount };
    sums.into_iter().map(point).collect()
}

/// Every content type has a trend of its own, however many there are.
fn label_of(content_type: Option<&str>) -> String {
    let name = content_type.filter(|name| !name.is_empty()).unwrap_or("none");
    name.chars().take(LABEL_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
