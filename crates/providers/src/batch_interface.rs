//! The providers' batch interfaces, which take many calls at once for half the price.

use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::{Fault, FaultKind, OutputMode, fault_in};

/// One vendor's batch interface. Nothing here does I/O, and paths are below [`Self::root`].
pub trait BatchProvider: Send + Sync {
    /// What comes before every path, given that of a call. `None` if this address has no batches.
    fn root<'a>(&self, call_path: &'a str) -> Option<&'a str>;

    /// Where batches are listed, and below which each is found by its id.
    fn batches(&self) -> &'static str;

    /// The strictest way to hold a model to the schema that works in a batch.
    fn strictest_mode(&self) -> OutputMode {
        OutputMode::Schema
    }

    /// The query's parameter for how many batches a page of the list has.
    fn page_size(&self) -> &'static str {
        "limit"
    }

    /// What follows a batch's path to cancel it.
    fn cancel(&self) -> &'static str {
        "/cancel"
    }

    /// Where requests are uploaded first, if they are not sent with the batch.
    fn files(&self) -> Option<&'static str> {
        None
    }

    /// One request, as JSON. `id` needs no escaping, and `body` is that of a normal call.
    fn request(&self, id: &str, body: &str) -> String;

    /// The path and the body that create a batch. `requests` is the id of their file, or else a
    /// JSON array of them.
    fn create(&self, model: &str, name: &str, requests: &str) -> (String, String);

    fn batch(&self, batch: Value) -> Option<Remote>;

    /// The batches in one page of the list, and the query for the next.
    fn page(&self, page: Value) -> (Value, Option<(&'static str, String)>);

    /// A result's id, and the status and the body that a normal call would have had.
    fn result(&self, result: Value) -> Option<(String, u16, Value)>;
}

/// A batch as its provider shows it.
pub struct Remote {
    pub state: RemoteState,
    pub id: String,
    /// `None` where the provider keeps no name, so that only time and size can tell a batch.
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

impl Remote {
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
    /// It may have done it all the same.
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
    pub fn of_batch(status: u16, error: &Value) -> Self {
        let fault = fault_in(status, &Default::default(), &error.to_string(), None);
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

/// The page that follows one in OpenAI's or Anthropic's list.
pub fn page_after(
    mut page: Value,
    cursor: &'static str,
) -> (Value, Option<(&'static str, String)>) {
    let batches = page.get_mut("data").map(Value::take).unwrap_or_default();
    let last = batches.as_array().and_then(|all| all.last()?["id"].as_str());
    let next = last.filter(|_| page["has_more"] == true).map(|id| (cursor, id.into()));
    (batches, next)
}
