//! The providers' batch interfaces, which take many calls at once for half the price.

use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::{Fault, FaultKind, OutputMode, fault_in};

/// One vendor's batch interface. Nothing here does I/O, and paths are below [`Self::root`].
pub trait BatchProvider: Send + Sync {
    /// What comes before every path, given that of a call. `None` if this address has no batches.
    fn root<'a>(&self, call_path: &'a str) -> Option<&'a str>;

    /// Where batches are listed, and below which each is found by its id.
    fn batches_path(&self) -> &'static str;

    /// The strictest way to hold a model to the schema that works in a batch.
    fn strictest_mode(&self) -> OutputMode {
        OutputMode::Schema
    }

    /// The query's parameter for how many batches a page of the list has.
    fn page_size_parameter(&self) -> &'static str {
        "limit"
    }

    /// What follows a batch's path to cancel it.
    fn cancel_suffix(&self) -> &'static str {
        "/cancel"
    }

    /// Where requests are uploaded first, if they are not sent with the batch.
    fn files_path(&self) -> Option<&'static str> {
        None
    }

    /// One request, as JSON. `id` needs no escaping, and `body` is that of a normal call.
    fn write_request(&self, id: &str, body: &str) -> String;

    /// The path and the body that create a batch. `requests` is the id of their file, or else a
    /// JSON array of them.
    fn write_creation(&self, model: &str, name: &str, requests: &str) -> (String, String);

    fn read_batch(&self, batch: Value) -> Option<RemoteBatch>;

    fn read_page(&self, page: Value) -> BatchPage;

    fn read_result(&self, result: Value) -> Option<RawResult>;
}

/// One page of the provider's list of batches.
pub struct BatchPage {
    pub batches: Vec<Value>,
    /// The name and the value of the query parameter that gives the next page.
    pub next: Option<(&'static str, String)>,
}

/// One request's result, with the status and the body that a normal call would have had.
pub struct RawResult {
    pub id: String,
    pub status: u16,
    pub body: Value,
}

/// A batch as its provider shows it.
pub struct RemoteBatch {
    pub state: RemoteState,
    pub id: String,
    /// `None` where the provider keeps no name, so that only time and size can identify a batch.
    pub name: Option<String>,
    /// `None` unless the provider lists the newest batches first.
    pub created: Option<DateTime<Utc>>,
    pub size: u64,
    /// It may have run, and billed, requests whose results it does not give.
    pub withholds_results: bool,
    pub inline_results: Vec<Value>,
    pub result_files: Vec<String>,
    /// The paths to delete, to leave no text with the provider.
    pub copies: Vec<String>,
}

pub enum RemoteState {
    /// The provider may yet turn it down.
    Validating,
    Running,
    Cancelling,
    /// Any of its requests may have failed, or have no result.
    Ended,
    Failed(BatchError),
}

impl RemoteBatch {
    pub fn new(id: &str, state: RemoteState) -> Self {
        Self {
            id: id.into(),
            state,
            name: None,
            created: None,
            size: 0,
            withholds_results: false,
            inline_results: Vec::new(),
            result_files: Vec::new(),
            copies: Vec::new(),
        }
    }
}

/// Why a provider did not do as asked. The message holds no key and no text of a job.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct BatchError {
    pub kind: BatchErrorKind,
    pub message: String,
    /// In the provider's words, for the audit trail.
    pub detail: String,
    /// The request went out and no whole answer came.
    pub is_unanswered: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BatchErrorKind {
    /// Its queue has no room for so much.
    Full,
    /// It takes no batch at all for now.
    Outage,
    /// There is no such batch or file, or no such interface.
    Missing,
    /// Something in this batch may be at fault.
    Rejected,
    /// The request failed, but the provider may have carried it out.
    Unsure,
}

impl From<Fault> for BatchError {
    fn from(fault: Fault) -> Self {
        let kind = match fault.kind {
            _ if matches!(fault.status, Some(404 | 405 | 410 | 501)) => BatchErrorKind::Missing,
            FaultKind::Throttled | FaultKind::TooLong(_) => BatchErrorKind::Full,
            FaultKind::Unreachable | FaultKind::OutOfCredit | FaultKind::Misconfigured => {
                BatchErrorKind::Outage
            }
            FaultKind::Unavailable | FaultKind::Crowded => BatchErrorKind::Unsure,
            FaultKind::Filtered | FaultKind::Adapt(_) | FaultKind::Rejected => {
                BatchErrorKind::Rejected
            }
        };
        let message = match kind {
            BatchErrorKind::Full => "the provider's queue is full".into(),
            BatchErrorKind::Missing => {
                "the provider has no such batch interface, model or batch".into()
            }
            _ => fault.summary,
        };
        Self { kind, message, detail: fault.detail, is_unanswered: fault.is_unanswered }
    }
}

impl BatchError {
    /// Where a batch is turned down, what is missing is the interface or the model.
    pub fn of_a_refused_batch(self) -> Self {
        match self.kind {
            BatchErrorKind::Missing => Self { kind: BatchErrorKind::Outage, ..self },
            _ => self,
        }
    }

    /// The cause of a batch that failed whole, as the provider gave it.
    pub(crate) fn of_batch(status: u16, cause: &Value) -> Self {
        let fault = fault_in(status, &Default::default(), &cause.to_string(), None);
        let error = Self::from(fault);
        match error.kind {
            BatchErrorKind::Unsure | BatchErrorKind::Rejected => Self {
                kind: BatchErrorKind::Rejected,
                message: "the provider's batch failed as a whole".into(),
                ..error
            },
            _ => error,
        }
    }
}

/// Reads a page of OpenAI's or Anthropic's list. The parameter `cursor` takes a page's last id.
pub(crate) fn page_with_cursor(mut page: Value, cursor: &'static str) -> BatchPage {
    let batches = take_list(page.get_mut("data"));
    let last_id = batches.last().and_then(|batch| batch["id"].as_str());
    let next = match last_id {
        Some(id) if page["has_more"] == true => Some((cursor, id.into())),
        _ => None,
    };
    BatchPage { batches, next }
}

/// Moves out the items of an array. Anything else has none.
pub(crate) fn take_list(list: Option<&mut Value>) -> Vec<Value> {
    list.and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
}
