//! A batch's progress as a person reads it, which `status`, `batch` and `submit` share.

use std::time::Duration;

use indicatif::HumanDuration;
use veriqueue_store::{BatchStatus, Counts};

use crate::coverage;
use crate::output::{show_cost, show_time};
use crate::render::harmless;

pub fn describe_batch(status: &BatchStatus) -> String {
    let heading = format!("batch {} ({})", status.batch, heading_notes(status).join(", "));
    let tokens = status.input_tokens + status.output_tokens;
    let mut lines = vec![harmless(&heading), describe_counts(&status.counts)];
    lines.extend(describe_provider_wait(status));
    lines.push(format!("{} calls, {tokens} tokens, {}", status.calls, describe_pace(status)));
    lines.push(coverage::describe(&status.checked, &format!("{} jobs", status.counts.total)));
    lines.join("\n  ")
}

fn heading_notes(status: &BatchStatus) -> Vec<String> {
    let mut notes = Vec::new();
    match &status.pause_reason {
        Some(reason) => notes.push(format!("{}: {reason}", status.phase)),
        None => notes.push(status.phase.to_string()),
    }
    if status.awaited > 0 {
        notes.push(format!("awaits {} more jobs", status.awaited));
    }
    if let Some(reason) = &status.held {
        notes.push(format!("held: {reason}"));
    }
    if !status.sealed {
        notes.push("not sealed".into());
    }
    if let Some(judge) = &status.judge {
        notes.push(judge.clone());
    }
    if let Some(profile) = &status.profile {
        notes.push(format!("profile {profile}"));
    }
    if status.batch_api {
        notes.push("batch interface".into());
    }
    if status.no_review {
        notes.push("no review".into());
    }
    notes
}

/// What the batch has at a provider's batch interface, if anything.
pub fn describe_provider_wait(status: &BatchStatus) -> Option<String> {
    let shipments = match status.provider_batches {
        1 => "1 batch there".into(),
        count => format!("{count} batches there"),
    };
    match status.at_provider_since.map(show_time) {
        Some(since) => {
            let jobs = status.at_provider;
            let mut line =
                format!("{jobs} jobs wait at the provider since {since}, with {shipments}");
            if let Some(problem) = &status.provider_problem {
                line += &format!("; {}", harmless(problem));
            }
            Some(line)
        }
        None if status.provider_batches > 0 => {
            Some(format!("no job waits at the provider; {shipments} still to be deleted"))
        }
        None => None,
    }
}

pub fn describe_counts(counts: &Counts) -> String {
    let Counts { total, pass, warn, review, block, dead, .. } = counts;
    let mut line = format!(
        "{total} jobs: {pass} pass, {warn} warn, {review} review, {block} block, {dead} dead"
    );
    let other_states = [
        (counts.cancelled, "cancelled"),
        (counts.running, "running"),
        (counts.retrying, "retrying"),
        (counts.queued, "queued"),
    ];
    for (count, state) in other_states {
        if count > 0 {
            line += &format!(", {count} {state}");
        }
    }
    line
}

/// The cost so far and, while jobs are ending, the rate and the time left.
pub fn describe_pace(status: &BatchStatus) -> String {
    let mut line = show_cost(status.cost_usd);
    if status.budget_usd.is_some() {
        line += &format!(" of {}", show_cost(status.budget_usd));
    }
    if status.reserved_usd > 0.0 {
        let reserved = show_cost(Some(status.reserved_usd));
        line += &format!(", {reserved} reserved for calls that never came back");
    }
    if let Some(seconds) = status.seconds_left {
        let left = HumanDuration(Duration::from_secs(seconds as u64));
        line += &format!(", {:.1} jobs/s, {left} left", status.jobs_per_second);
    }
    line
}
