//! Values on their way into and out of columns.

use std::hash::{DefaultHasher, Hash, Hasher};

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use sqlx::Row as _;
use sqlx::postgres::PgRow;
use veriqueue_model::verdict::Progress;
use veriqueue_model::{Job, LONG_EVIDENCE_BYTES, Priority};

use crate::{Result, StoreError};

const MOST_LABEL_BYTES: usize = 500;

/// One column of `rows`, to bind as an array for `unnest`.
pub(crate) fn column<'a, Row, Value>(
    rows: &'a [Row],
    value: impl FnMut(&'a Row) -> Value,
) -> Vec<Value> {
    rows.iter().map(value).collect()
}

/// A user's label as a text column and its index can hold it. The report keeps the original.
pub(crate) fn label(text: &str) -> String {
    storable(&text[..text.floor_char_boundary(MOST_LABEL_BYTES)])
}

/// Text without the NUL that PostgreSQL refuses.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// A job's `expires_at`, kept inside the range of a timestamp.
pub(crate) fn expiry(job: &Job) -> Option<DateTime<Utc>> {
    job.expires_at.map(|time| time.max(DateTime::UNIX_EPOCH))
}

/// Reads `jobs.body` back. For an invalid job this is what could be read of it.
pub(crate) fn stored_job(body: &[u8]) -> Option<Job> {
    match Job::stored(body) {
        Ok(job) => Some(job),
        Err(rejection) => rejection.remains.map(|job| *job),
    }
}

/// The column `runs.source`: a hash that the bulk jobs of one batch share if their evidence is long
/// and the same. The feeder sends such jobs together.
pub(crate) fn source(job: &Job) -> Option<i64> {
    let bytes: usize = job.evidence().iter().map(|source| source.text.len()).sum();
    if job.priority != Priority::Bulk || bytes < LONG_EVIDENCE_BYTES {
        return None;
    }
    let mut hasher = DefaultHasher::new();
    job.batch.hash(&mut hasher);
    for source in job.evidence() {
        source.text.hash(&mut hasher);
    }
    Some(hasher.finish() as i64)
}

/// Reads `runs.progress` back.
pub(crate) fn stored_progress(json: Option<&str>, job: &Job) -> Progress {
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_else(|| Progress::none(job))
}

/// Reads a column of JSON back.
pub(crate) fn parse_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| StoreError::from(sqlx::Error::Decode(error.into())))
}

/// Reads a row's copy of `jobs.body` back, unless it is null.
pub(crate) fn job_in(row: &PgRow, column: usize) -> Option<Job> {
    stored_job(row.get::<Option<&[u8]>, _>(column)?)
}

pub(crate) fn is_zero(count: &i64) -> bool {
    *count == 0
}
