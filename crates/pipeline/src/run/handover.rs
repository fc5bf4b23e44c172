//! Which checks go on to another judge: to a fallback, or to a second opinion.

use veriqueue_model::{Failure, Job, Reason, Verdict, Why, sha256_hex};

use super::check_state::{self, CheckState};
use crate::ask::Stop;
use crate::outcome::Delay;
use crate::settings::EscalationTrigger;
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
    let escalation = terms.rules.profile.escalate.as_ref()?;
    let second = terms.second.as_ref()?;
    let triggers = |state: &CheckState| {
        let trigger = match state.stop {
            None => EscalationTrigger::of(state.verdict(terms)),
            Some(_) => Some(EscalationTrigger::Dead),
        };
        trigger.is_some_and(|trigger| escalation.when.contains(&trigger))
    };
    // The calls would be wasted on a run that must wait for its judge, or die whatever is answered.
    let can_go_on = states.iter().all(|state| match state.stop {
        None => true,
        Some(Stop::Dead(_) | Stop::Wait(Delay::Unavailable(_))) => triggers(state),
        Some(_) => false,
    });
    if !can_go_on {
        return None;
    }

    let is_sampled = check_state::verdict(states, terms) == Verdict::Pass
        && place_in_sample(job) < escalation.sample;
    // No second opinion of one check can free a text that another holds back for good.
    let may_be_served = states.iter().all(|state| state.verdict(terms).serves() || triggers(state));
    let is_risky = |state: &CheckState| match (state.risk(), escalation.risk_over) {
        (Some(risk), Some(bound)) => risk > bound,
        _ => false,
    };
    let mut checks = Vec::new();
    for (position, state) in states.iter().enumerate() {
        let is_wanted = is_sampled || triggers(state) || (may_be_served && is_risky(state));
        if is_wanted && state.check.wording.is_some() && state.can_go_to(second) {
            checks.push(position);
        }
    }
    if checks.is_empty() {
        return None;
    }
    let why = if is_sampled { Why::Sample } else { Why::Escalated };
    Some((why, checks))
}

/// From 0 to 1, and the same for a key in every process and on every run.
fn place_in_sample(job: &Job) -> f64 {
    let hash = sha256_hex(format!("{}\0{}", job.batch, job.id));
    f64::from(u32::from_str_radix(&hash[..8], 16).expect("a hash is hexadecimal")) / 2_f64.powi(32)
}
