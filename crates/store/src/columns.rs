//! Values on their way into and out of columns.

use std::hash::{DefaultHasher, Hash, Hasher};

use chrono::{DateTime, Utc};
use veriqueue_model::verdict::Progress;
use veriqueue_model::{Job, LONG_EVIDENCE_BYTES, Priority};

/// One column of `rows`, to bind as an array for `unnest`.
pub(crate) fn column<'a, Row, Value>(
    rows: &'a [Row],
    value: impl FnMut(&'a Row) -> Value,
) -> Vec<Value> {
    rows.iter().map(value).collect()
}

/// A user's label as a text column and its index can hold it. The report keeps the original.
pub(crate) fn label(text: &str) -> String {
    storable(&text[..text.floor_char_boundary(500)])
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
    Job::stored(body).map_or_else(|rejection| rejection.remains.map(|job| *job), Some)
}

/// What the bulk jobs of one batch have in common if their evidence is long and the same.
pub(crate) fn source(job: &Job) -> Option<i64> {
    let bytes: usize = job.evidence().iter().map(|source| source.text.len()).sum();
    (job.priority == Priority::Bulk && bytes >= LONG_EVIDENCE_BYTES).then(|| {
        let mut hasher = DefaultHasher::new();
        job.batch.hash(&mut hasher);
        job.evidence().iter().for_each(|source| source.text.hash(&mut hasher));
        hasher.finish() as i64
    })
}

/// Reads `runs.progress` back.
pub(crate) fn stored_progress(json: Option<&str>, job: &Job) -> Progress {
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_else(|| Progress::none(job))
}

pub(crate) fn is_zero(count: &i64) -> bool {
    *count == 0
}
