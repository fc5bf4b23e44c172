//! The body of a producer's message.

use serde_json::{Map, Value};
use veriqueue_core::{Job, Rejection};
use veriqueue_input::{Reader, inflate};

/// The body to keep, unpacked if it could be, and what it holds.
pub fn unpack(bytes: Vec<u8>, is_gzip: bool, reader: &Reader) -> (Vec<u8>, Result<Job, Rejection>) {
    match is_gzip.then(|| inflate(&bytes, reader.limits.job_bytes)) {
        Some(Err(rejection)) => (bytes, Err(rejection)),
        unpacked => {
            let body = unpacked.and_then(Result::ok).unwrap_or(bytes);
            let read = reader.message(&body);
            (body, read)
        }
    }
}

/// Celery's second protocol names the task in a header, and its first in the body.
pub fn explain_celery(rejection: &mut Rejection, body: &[u8], has_task_header: bool) {
    type Call = (Vec<Value>, Map<String, Value>, Map<String, Value>);
    let names_task = rejection
        .remains
        .as_ref()
        .is_some_and(|job| job.ignored.contains_key("task") && job.ignored.contains_key("args"));
    if has_task_header || names_task || serde_json::from_slice::<Call>(body).is_ok() {
        rejection.failure.message =
            "this is a Celery task message; publish the job itself, as one JSON object".into();
    }
}
