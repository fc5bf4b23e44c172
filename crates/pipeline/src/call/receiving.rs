//! What comes of a provider's answer: a reply or a fault, and its record.

use veriqueue_model::{CallRecord, CallResult, Reason, Tokens};
use veriqueue_providers::window::{USUAL_BYTES_A_TOKEN, usual_input};
use veriqueue_providers::{Completion, Fault, FaultKind, Finish, Query, Refusal};

use crate::ask::{Ask, Reply, Stop};
use crate::judge::Judge;
use crate::outcome::{Delay, OutageKind};
use crate::supervisor::ReplyOrigin;

/// Writes an answer in its record. Even a broken completion is paid for.
pub(super) fn receive(
    ask: &Ask,
    answer: Result<Completion, Fault>,
    mut record: CallRecord,
    origin: ReplyOrigin,
) -> Result<Reply, Box<(Fault, CallRecord)>> {
    let judge = &ask.client.judge;
    let completion = match answer {
        Ok(completion) => completion,
        Err(fault) => return Err(failed(fault, record)),
    };
    // A server that reports no usage still must not look free to a budget.
    record.tokens = completion.tokens.unwrap_or_else(|| Tokens {
        input: usual_input(ask.query()),
        output: (completion.text.len() / USUAL_BYTES_A_TOKEN) as u64,
        ..Tokens::default()
    });
    let Refusal { category, explanation, is_free } = completion.refusal.unwrap_or_default();
    record.cost_usd = match origin {
        _ if is_free => judge.cost(Tokens::default()),
        ReplyOrigin::Batch { .. } => judge.batch_cost(record.tokens),
        _ => judge.cost(record.tokens),
    };
    record.model = completion.model;
    record.reply = Some(completion.text);
    record.errors.extend(explanation);
    match completion.finish {
        Finish::Failed { kind, summary } => Err(failed(Fault::new(kind, summary, ""), record)),
        finish => {
            let category = category.filter(|category| is_plain_label(category));
            Ok(Reply { finish, record, origin, category })
        }
    }
}

/// A refusal's category goes into messages that must hold nothing of a job's text.
fn is_plain_label(category: &str) -> bool {
    const LONGEST: usize = 49;
    (1..=LONGEST).contains(&category.len())
        && category.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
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
    for error in [&fault.summary, &fault.detail] {
        if !error.is_empty() {
            record.errors.push(error.clone());
        }
    }
    Box::new((fault, record))
}

/// What a fault means for its request, once no further call is worth making.
pub(super) fn stop_for(judge: &Judge, query: Query, fault: Fault) -> Stop {
    let outage = |kind| judge.outage(kind, &fault.summary);
    match fault.kind {
        FaultKind::Throttled => Delay::Outage(outage(OutageKind::Throttled)).into(),
        FaultKind::Unreachable => Delay::Outage(outage(OutageKind::Down)).into(),
        FaultKind::OutOfCredit => Delay::Outage(outage(OutageKind::OutOfCredit)).into(),
        FaultKind::Misconfigured => Delay::Outage(outage(OutageKind::Misconfigured)).into(),
        FaultKind::Unavailable | FaultKind::Crowded => {
            Delay::Unavailable(outage(OutageKind::Down)).into()
        }
        FaultKind::TooLong(stated_limit) => {
            Stop::TooLong { material_bytes: query.material.len(), stated_limit }
        }
        FaultKind::Filtered => Stop::dead(Reason::Refused, query.prompt, &fault.summary),
        FaultKind::Adapt(_) | FaultKind::Rejected => {
            Stop::dead(Reason::JudgeRejected, query.prompt, &fault.summary)
        }
    }
}
