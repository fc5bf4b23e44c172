//! Which checks go on to another judge: to a fallback, or to a second opinion.

use veriqueue_model::{Failure, Job, Reason, Verdict, Why, sha256_hex};

use super::check_state::{self, CheckState};
use crate::ask::Stop;
use crate::outcome::Delay;
use crate::settings::{Doubt, Escalation};
use crate::terms::Terms;

pub(super) fn needs_fallback(state: &CheckState) -> bool {
    matches!(
        state.stop,
        Some(Stop::Wait(Delay::Paused(_)) | Stop::Dead(Failure { reason: Reason::Refused, .. }))
    )
}

/// Why the second judge is asked, and the positions of the checks that it is asked about.
pub(super) fn escalation(
    job: &Job,
    states: &[CheckState],
    terms: &Terms,
) -> Option<(Why, Vec<usize>)> {
    let (Escalation { when, sample, risk_over, .. }, second) =
        (terms.rules.profile.escalate.as_ref()?, terms.second.as_ref()?);
    let doubt = |state: &CheckState| match state.stop {
        None => Doubt::of(state.verdict(terms)),
        Some(_) => Some(Doubt::Dead),
    };
    let is_doubted = |state: &CheckState| doubt(state).is_some_and(|doubt| when.contains(&doubt));
    // A run that is to wait for its judge, or to die whatever the second says, is not worth the calls.
    let goes_on = |state: &CheckState| match state.stop {
        None => true,
        Some(Stop::Dead(_) | Stop::Wait(Delay::Unavailable(_))) => is_doubted(state),
        Some(_) => false,
    };
    let is_sampled =
        check_state::verdict(states, terms) == Verdict::Pass && place_in_sample(job) < *sample;
    // No second opinion of one check can free a text that another holds back for good.
    let may_be_served = states.iter().all(|it| it.verdict(terms).serves() || is_doubted(it));
    let is_close = |state: &CheckState| {
        may_be_served && state.risk().zip(*risk_over).is_some_and(|(risk, bound)| risk > bound)
    };
    let is_asked = |state: &CheckState| {
        (is_sampled || is_doubted(state) || is_close(state))
            && state.check.wording.is_some()
            && state.can_go_to(second)
    };
    let asked: Vec<_> = (0..states.len()).filter(|&at| is_asked(&states[at])).collect();
    let why = if is_sampled { Why::Sample } else { Why::Escalated };
    (!asked.is_empty() && states.iter().all(goes_on)).then_some((why, asked))
}

/// From 0 to 1, and the same for a key in every process and on every run.
fn place_in_sample(job: &Job) -> f64 {
    let hash = sha256_hex(format!("{}\0{}", job.batch, job.id));
    f64::from(u32::from_str_radix(&hash[..8], 16).expect("a hash is hexadecimal")) / 2_f64.powi(32)
}
