//! The options with which a report fails a build.

use veriqueue_summary::Summary;
use veriqueue_summary::words::{group_name, percent};

use crate::render::harmless;

#[derive(clap::Args)]
pub struct Gate {
    /// Exit with 1 if more than this share is held back or unchecked; after a spot check, faulty or unchecked
    #[arg(long, value_name = "PERCENT", value_parser = parse_share)]
    fail_over: Option<f64>,
    /// Exit with 1 if more is held back than in the other run, beyond noise, in the whole or any group
    #[arg(long, requires = "compare")]
    fail_if_worse: bool,
}

/// `5%` or `5`, as a fraction.
pub fn parse_share(written: &str) -> Result<f64, &'static str> {
    let percent = written.trim_end_matches('%').parse().ok();
    let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
    let percent: f64 = percent.ok_or("give a percentage, such as 5%")?;
    // The settings give shares as fractions, so a bare 0.5 may be meant either way.
    if percent > 0.0 && percent < 1.0 && !written.ends_with('%') {
        return Err("a number under 1 needs the % sign; write 0.5% or 50%, for example");
    }
    Ok(percent / 100.0)
}

impl Gate {
    /// Why the build fails, if it does.
    pub fn failure(&self, summary: &Summary) -> Option<String> {
        let over = self.fail_over.and_then(|bound| is_over(bound, summary));
        over.or_else(|| self.fail_if_worse.then(|| is_worse(summary))?)
    }
}

/// Unchecked is never clean, so those jobs count against the bound too.
fn is_over(bound: f64, summary: &Summary) -> Option<String> {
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
    // A share that equals the bound may come out a hair above it.
    (share > bound + 1e-12).then(|| {
        format!(
            "{} of the jobs are {what} or unchecked, which is over {}",
            percent(share),
            percent(bound)
        )
    })
}

fn is_worse(summary: &Summary) -> Option<String> {
    if summary.whole.change.as_ref().is_some_and(|change| change.difference.is_none()) {
        return Some("one of the runs has no done job, so they cannot be compared".into());
    }
    let mut groups = std::iter::once(&summary.whole).chain(&summary.groups);
    let worse = groups.find(|it| it.change.as_ref().is_some_and(|change| change.is_higher()))?;
    let place = worse.group.as_deref().map_or("the whole run", group_name);
    Some(format!("more is held back than before in {}", harmless(place)))
}
