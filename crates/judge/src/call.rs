//! Sends one query until a completion comes: admission, backoff, adaptation and the audit trail.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use veriqueue_core::{CallRecord, CallResult, Failure, Priority, Prompt, Reason, Tokens, Usage};

use crate::judge::Judge;
use crate::retry::Retry;
use crate::window::{FEWEST_BYTES_A_TOKEN, USUAL_BYTES_A_TOKEN, prompt_tokens};
use crate::wire::{Completion, Ending, Fault, FaultKind, Params, Query};
use crate::{Outage, OutageKind, PlannedCall, Retries, Supervisor};

/// An address that has never taken a connection is more likely mistyped than restarting.
const PATIENCE_WITH_A_NEW_ADDRESS: Duration = Duration::from_secs(2);

/// Why a request has no answer.
#[derive(Debug)]
pub(crate) enum Stop {
    Dead(Failure),
    /// This many bytes of material overflowed the model, whose limit may be stated.
    TooLong {
        material: usize,
        stated: Option<usize>,
    },
    Unavailable(Outage),
    Outage(Outage),
    Halted,
}

impl Stop {
    pub fn dead(reason: Reason, prompt: &Prompt, message: impl std::fmt::Display) -> Self {
        Self::Dead(Failure::new(reason, format!("{}: {message}", prompt.task)))
    }

    /// The failure of a request that will not be made again.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Dead(failure) => failure,
            Self::TooLong { .. } => {
                Failure::new(Reason::TooLarge, "the job does not fit the model's window")
            }
            Self::Unavailable(outage) | Self::Outage(outage) => {
                Failure::new(Reason::JudgeUnavailable, outage.message)
            }
            Self::Halted => Failure::new(Reason::JudgeUnavailable, "the call was not admitted"),
        }
    }
}

/// Makes the calls of one job to one judge.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub judge: &'a Judge,
    pub supervisor: &'a dyn Supervisor,
    pub priority: Priority,
    pub retries: Retries,
    pub retry_for: Duration,
    pub text_sha256: &'a str,
    pub evidence_sha256: Option<&'a str>,
    pub usage: &'a Mutex<Usage>,
}

/// A call that was admitted and sent, and is yet to be recorded.
pub(crate) struct Sent<'a> {
    planned: PlannedCall<'a>,
    pub record: CallRecord,
}

impl<'a> Caller<'a> {
    /// Calls that fail are recorded here. The caller records the one that is returned, once it
    /// knows whether the reply is valid.
    pub async fn complete(
        &self,
        query: Query<'_>,
        attempts: &mut u32,
        is_repair: bool,
    ) -> Result<(Sent<'a>, Ending), Stop> {
        let (mut adapted, mut retry) = (None, None::<Box<Retry>>);
        let first_attempt = *attempts + 1;
        loop {
            let planned = self.plan(query);
            self.supervisor.admit(planned).await.map_err(|_| Stop::Halted)?;
            // A call that is being tried again goes first too, so that an outage shows in time.
            let is_urgent = self.priority == Priority::Interactive || retry.is_some();
            let (answer, latency) = self.send_paced(query, adapted, is_urgent).await;
            *attempts += 1;
            let mut sent = Sent { planned, record: self.blank_record(query.prompt, *attempts) };
            sent.record.latency_ms = latency.as_millis().try_into().unwrap_or(u32::MAX);
            sent.record.repair = is_repair && *attempts == first_attempt;
            let fault = match answer.and_then(|done| self.receive(query, done, &mut sent.record)) {
                Ok(ending) => return Ok((sent, ending)),
                Err(fault) => fault,
            };
            let task = query.prompt.task.as_str();
            tracing::debug!(judge = self.judge.name, task, fault = fault.summary, "a call failed");
            let result = match fault.kind {
                FaultKind::Throttled => CallResult::Throttled,
                FaultKind::Filtered => CallResult::Refused,
                FaultKind::Adapt(_) | FaultKind::TooLong(_) | FaultKind::Rejected => {
                    CallResult::Rejected
                }
                _ => CallResult::Unavailable,
            };
            let errors = [&fault.summary, &fault.detail].into_iter().filter(|e| !e.is_empty());
            self.record(sent, result, errors.cloned().collect()).await;

            if let FaultKind::Adapt(params) = fault.kind {
                adapted = Some(params);
                continue;
            }
            let retry = retry.get_or_insert_with(|| Box::new(Retry::new()));
            match retry.next_wait(fault.wait, self.patience(fault.kind)) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(self.stop(query, fault)),
            }
        }
    }

    async fn send_paced(
        &self,
        query: Query<'_>,
        adapted: Option<Params>,
        is_urgent: bool,
    ) -> (Result<Completion, Fault>, Duration) {
        if let Some(pacer) = &self.judge.pacer {
            pacer.turn(is_urgent).await;
        }
        let started = Instant::now();
        let answer = self.judge.send(query, adapted).await;
        match (&self.judge.pacer, &answer) {
            (Some(pacer), Ok(_)) => pacer.answered(),
            (Some(pacer), Err(Fault { kind: FaultKind::Throttled, wait, .. })) => {
                pacer.throttled(started, *wait)
            }
            _ => {}
        }
        (answer, started.elapsed())
    }

    fn plan(&self, query: Query) -> PlannedCall<'a> {
        let input = (prompt_tokens(query.prompt) + query.bytes() / FEWEST_BYTES_A_TOKEN) as u64;
        let output = query.output_cap as u64;
        let max_cost_usd = self.judge.cost(Tokens { input, output, ..Tokens::default() });
        PlannedCall { judge: &self.judge.name, tokens: input + output, max_cost_usd }
    }

    /// Enters a completion in its record. Even a broken one is paid for.
    fn receive(
        &self,
        query: Query,
        done: Completion,
        record: &mut CallRecord,
    ) -> Result<Ending, Fault> {
        // A server that reports no usage still must not look free to a budget.
        record.tokens = done.tokens.unwrap_or_else(|| Tokens {
            input: (prompt_tokens(query.prompt) + query.bytes() / USUAL_BYTES_A_TOKEN) as u64,
            output: (done.text.len() / USUAL_BYTES_A_TOKEN) as u64,
            ..Tokens::default()
        });
        record.cost_usd = self.judge.cost(record.tokens);
        record.model = done.model;
        record.reply = Some(done.text);
        match done.ending {
            Ending::Interrupted => {
                Err(Fault::new(FaultKind::Unavailable, "the reply broke off", ""))
            }
            Ending::Overflowed(limit) => Err(Fault::new(
                FaultKind::TooLong(limit),
                "the model did not read the whole prompt",
                "",
            )),
            ending => Ok(ending),
        }
    }

    fn patience(&self, fault: FaultKind) -> Duration {
        match fault {
            _ if self.judge.is_local() => Duration::ZERO,
            FaultKind::Unreachable if !self.judge.has_connected() => {
                self.retry_for.min(PATIENCE_WITH_A_NEW_ADDRESS)
            }
            FaultKind::Throttled | FaultKind::Unreachable | FaultKind::Unavailable => {
                self.retry_for
            }
            _ => Duration::ZERO,
        }
    }

    fn stop(&self, query: Query, fault: Fault) -> Stop {
        let outage = |kind| self.judge.outage(kind, &fault.summary);
        match fault.kind {
            FaultKind::Throttled => Stop::Outage(outage(OutageKind::Throttled)),
            FaultKind::Unreachable => Stop::Outage(outage(OutageKind::Down)),
            FaultKind::OutOfCredit => Stop::Outage(outage(OutageKind::OutOfCredit)),
            FaultKind::Misconfigured => Stop::Outage(outage(OutageKind::Misconfigured)),
            FaultKind::Unavailable => Stop::Unavailable(outage(OutageKind::Down)),
            FaultKind::TooLong(stated) => Stop::TooLong { material: query.material.len(), stated },
            FaultKind::Filtered => Stop::dead(Reason::Refused, query.prompt, &fault.summary),
            FaultKind::Adapt(_) | FaultKind::Rejected => {
                Stop::dead(Reason::JudgeRejected, query.prompt, &fault.summary)
            }
        }
    }

    fn blank_record(&self, prompt: &Prompt, attempt: u32) -> CallRecord {
        CallRecord {
            check: prompt.task.as_str().into(),
            attempt,
            repair: false,
            judge: self.judge.name.clone(),
            model: None,
            prompt_version: self.judge.prompt_version(prompt).into(),
            text_sha256: self.text_sha256.into(),
            evidence_sha256: self.evidence_sha256.map(String::from),
            result: CallResult::Cached,
            errors: Vec::new(),
            latency_ms: 0,
            tokens: Tokens::default(),
            cost_usd: self.judge.price.map(|_| 0.0),
            reply: None,
            cache_key: None,
        }
    }

    pub async fn record(&self, sent: Sent<'_>, result: CallResult, errors: Vec<String>) {
        self.enter(Some(sent.planned), CallRecord { result, errors, ..sent.record }).await;
    }

    pub async fn record_cached(&self, prompt: &Prompt, reply: String) {
        self.enter(None, CallRecord { reply: Some(reply), ..self.blank_record(prompt, 1) }).await;
    }

    fn enter<'b>(
        &'b self,
        admitted: Option<PlannedCall<'b>>,
        record: CallRecord,
    ) -> impl Future<Output = ()> + 'b {
        self.usage.lock().expect("no panic holds this lock").add(&record);
        self.supervisor.record(admitted, record)
    }
}
