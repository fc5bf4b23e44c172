//! What comes of a provider's answer: a reply or a fault, and its record.

use veriqueue_model::{CallRecord, CallResult, Reason, Tokens};
use veriqueue_providers::window::{USUAL_BYTES_A_TOKEN, usual_input};
use veriqueue_providers::{Completion, Fault, FaultKind, Finish, Query, Refusal};

use crate::ask::{Ask, Reply, Stop};
use crate::judge::Judge;
use crate::outcome::{Delay, OutageKind};
use crate::supervisor::Origin;

/// Enters an answer in its record. Even a broken completion is paid for.
pub(super) fn receive(
    ask: &Ask,
    answer: Result<Completion, Fault>,
    mut record: CallRecord,
    origin: Origin,
) -> Result<Reply, Box<(Fault, CallRecord)>> {
    let judge = &ask.client.judge;
    let done = match answer {
        Ok(done) => done,
        Err(fault) => return Err(failed(fault, record)),
    };
    // A server that reports no usage still must not look free to a budget.
    record.tokens = done.tokens.unwrap_or_else(|| Tokens {
        input: usual_input(ask.query()),
        output: (done.text.len() / USUAL_BYTES_A_TOKEN) as u64,
        ..Tokens::default()
    });
    let Refusal { category, explanation, is_free } = done.refusal.unwrap_or_default();
    record.cost_usd = match origin {
        _ if is_free => judge.cost(Tokens::default()),
        Origin::Batch { .. } => judge.batch_cost(record.tokens),
        _ => judge.cost(record.tokens),
    };
    (record.model, record.reply) = (done.model, Some(done.text));
    record.errors.extend(explanation);
    // It goes into messages that must hold nothing of a job.
    let is_label = |it: &String| {
        (1..50).contains(&it.len()) && it.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    };
    let (kind, summary) = match done.finish {
        Finish::Interrupted => (FaultKind::Unavailable, "the reply broke off"),
        Finish::Overflowed(limit) => {
            (FaultKind::TooLong(limit), "the model did not read the whole prompt")
        }
        Finish::Barred => (
            FaultKind::Misconfigured,
            "the provider has disabled the account (PUP_LIMITED_DISABLED)",
        ),
        finish => return Ok(Reply { finish, record, origin, category: category.filter(is_label) }),
    };
    Err(failed(Fault::new(kind, summary, ""), record))
}

fn failed(fault: Fault, mut record: CallRecord) -> Box<(Fault, CallRecord)> {
    tracing::debug!(
        judge = record.judge,
        task = record.check,
        fault = fault.summary,
        "a call failed"
    );
    record.result = match fault.kind {
        FaultKind::Throttled | FaultKind::Crowded => CallResult::Throttled,
        FaultKind::Filtered => CallResult::Refused,
        FaultKind::Adapt(_) | FaultKind::TooLong(_) | FaultKind::Rejected => CallResult::Rejected,
        _ => CallResult::Unavailable,
    };
    record
        .errors
        .extend([&fault.summary, &fault.detail].into_iter().filter(|e| !e.is_empty()).cloned());
    Box::new((fault, record))
}

pub(super) fn stop(judge: &Judge, query: Query, fault: Fault) -> Stop {
    let outage = |kind| judge.outage(kind, &fault.summary);
    match fault.kind {
        FaultKind::Throttled => Delay::Outage(outage(OutageKind::Throttled)).into(),
        FaultKind::Unreachable => Delay::Outage(outage(OutageKind::Down)).into(),
        FaultKind::OutOfCredit => Delay::Outage(outage(OutageKind::OutOfCredit)).into(),
        FaultKind::Misconfigured => Delay::Outage(outage(OutageKind::Misconfigured)).into(),
        FaultKind::Unavailable | FaultKind::Crowded => {
            Delay::Unavailable(outage(OutageKind::Down)).into()
        }
        FaultKind::TooLong(stated) => Stop::TooLong { material: query.material.len(), stated },
        FaultKind::Filtered => Stop::dead(Reason::Refused, query.prompt, &fault.summary),
        FaultKind::Adapt(_) | FaultKind::Rejected => {
            Stop::dead(Reason::JudgeRejected, query.prompt, &fault.summary)
        }
    }
}
