//! The options with which a report fails a build.

use veriqueue_summary::Summary;
use veriqueue_summary::words::{group_name, percent};

use crate::parse::parse_share;
use crate::render::harmless;

/// A share that equals the bound may come out this much above it.
const ROUNDING_ERROR: f64 = 1e-12;

#[derive(clap::Args)]
pub struct GateArgs {
    /// Exit with 1 if more than this share is held back or unchecked; after a spot check, faulty or unchecked
    #[arg(long, value_name = "PERCENT", value_parser = parse_share)]
    fail_over: Option<f64>,
    /// Exit with 1 if more is held back than in the other run, beyond noise, in the whole or any group
    #[arg(long, requires = "compare")]
    fail_if_worse: bool,
}

impl GateArgs {
    /// Why the build fails, if it does.
    pub fn failure(&self, summary: &Summary) -> Option<String> {
        if let Some(bound) = self.fail_over
            && let Some(failure) = why_over(bound, summary)
        {
            return Some(failure);
        }
        if self.fail_if_worse { why_worse(summary) } else { None }
    }
}

/// Unchecked is never clean, so those jobs count against the bound too.
fn why_over(bound: f64, summary: &Summary) -> Option<String> {
    let whole = &summary.whole;
    let check = &summary.spot_check;
    // A true rate says nothing of the jobs that ended after its draw.
    let faulty = check.faulty.filter(|_| check.drawn_from == whole.verdicts.total());
    let (what, rate) = match faulty {
        Some(faulty) => ("faulty", faulty.estimate.rate),
        None => ("held back", whole.held_back.map_or(0.0, |held_back| held_back.rate)),
    };
    let bad = rate * whole.verdicts.total() as f64;
    let unchecked = whole.dead + whole.cancelled + summary.unfinished;
    let share = (bad + unchecked as f64) / (whole.jobs + summary.unfinished) as f64;
    (share > bound + ROUNDING_ERROR).then(|| {
        format!(
            "{} of the jobs are {what} or unchecked, which is over {}",
            percent(share),
            percent(bound)
        )
    })
}

fn why_worse(summary: &Summary) -> Option<String> {
    if summary.whole.change.as_ref().is_some_and(|change| change.difference.is_none()) {
        return Some("one of the runs has no done job, so they cannot be compared".into());
    }
    let mut groups = std::iter::once(&summary.whole).chain(&summary.groups);
    let worse =
        groups.find(|group| group.change.as_ref().is_some_and(|change| change.is_higher()))?;
    let place = worse.group.as_deref().map_or("the whole run", group_name);
    Some(format!("more is held back than before in {}", harmless(place)))
}
