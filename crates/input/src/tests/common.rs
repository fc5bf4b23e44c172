//! The texts and helpers that the tests share.

use serde_json::{Value, json};
use veriqueue_model::{Job, Limits};

use super::parse;
use crate::{Object, Reader};

pub(super) const ASKED: &str = "How long is it?";
pub(super) const SOURCE: &str = "It takes 3 days.";
pub(super) const SAID: &str = "It takes 9 days.";

/// Each job of a row, or else its fault.
pub(super) fn rows(row: &Value, map: &[&str], every_turn: bool) -> Vec<Result<Job, String>> {
    let raw = row.to_string();
    let map = map.iter().map(|choice| choice.parse().unwrap()).collect();
    let object = Object::parse(raw.as_bytes(), &Limits::default()).unwrap();
    let reading = Reader { map, every_turn, ..Reader::default() }.row(&object, raw.as_bytes());
    reading.jobs.map(|read| read.map_err(|rejection| rejection.failure.message)).collect()
}

/// The job that an object makes, which must be the same as a row and as a message, and once stored.
#[track_caller]
pub(super) fn job(object: Value) -> Job {
    let job = rows(&object, &[], false).remove(0).unwrap();
    assert_eq!(parse(&object.to_string()).unwrap(), job);
    assert_eq!(Job::stored(&job.to_json()).unwrap(), job);
    job
}

/// What its documents and results say.
pub(super) fn sources(job: &Job) -> Vec<&str> {
    let retrieved = job.evidence().iter().filter(|source| source.is_retrieved());
    retrieved.map(|source| source.text.as_str()).collect()
}

pub(super) fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

pub(super) fn assistant(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}
