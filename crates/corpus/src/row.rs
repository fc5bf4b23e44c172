//! What the reader gives for each row, and how a record becomes it.

use std::sync::Arc;

use veriqueue_input::id_of_bytes;
use veriqueue_model::{DEFAULT_BATCH, Failure, Job, Rejection};

use crate::place::Place;
use crate::record::Record;

/// One row of a corpus.
#[derive(Debug, Clone)]
pub struct Row {
    pub place: Place,
    /// What came, cut at the size limit.
    pub raw: Vec<u8>,
    /// A rejection's message starts with the place. It always has `remains`, whose key is the
    /// row's own if that could be read, else a hash of `raw`.
    pub job: Result<Job, Rejection>,
    /// A rejected row as a JSON message, if its columns could be told apart.
    pub restated: Option<String>,
    /// For a rejected row, how to read it once it is mended.
    pub read_with: Option<String>,
    /// For a row of a sample, how much it counts beside the others. The mean is 1.
    pub sample_weight: Option<f64>,
}

impl Row {
    /// The job, or what could be read of a rejected one.
    pub fn job_or_remains(&self) -> &Job {
        match &self.job {
            Ok(job) => job,
            Err(rejection) => rejection.remains.as_ref().expect("a rejected row has remains"),
        }
    }

    pub(crate) fn new(
        file: Arc<str>,
        record: &Record,
        job: Result<Job, Rejection>,
        has_id: bool,
    ) -> Self {
        let place = Place { file, position: record.position.clone() };
        let job = match (job, record.fault.clone()) {
            (Ok(job), None) => Ok(job),
            (Err(Rejection { failure, remains }), None) => {
                Err(rejection_at(&place, record, failure, remains.map(|job| *job)))
            }
            (job, Some(fault)) => {
                let read = match job {
                    _ if !record.is_legible() => None,
                    Ok(job) => Some(job),
                    Err(rejection) => rejection.remains.map(|job| *job),
                };
                let remains = read.map(|job| key_of(job, record, has_id));
                Err(rejection_at(&place, record, fault, remains))
            }
        };
        Self::at(place, record.raw.clone(), job)
    }

    pub(crate) fn at(place: Place, raw: Vec<u8>, job: Result<Job, Rejection>) -> Self {
        Self { place, raw, job, restated: None, read_with: None, sample_weight: None }
    }
}

/// A rejection that names the place. With no `remains`, the record's bytes give it a key.
fn rejection_at(
    place: &Place,
    record: &Record,
    failure: Failure,
    remains: Option<Job>,
) -> Rejection {
    let keyless =
        || Job { id: id_of_bytes(&record.raw), batch: DEFAULT_BATCH.into(), ..Job::default() };
    Rejection {
        failure: Failure::new(failure.reason, format!("{place}: {}", failure.message)),
        remains: Some(Box::new(remains.unwrap_or_else(keyless))),
    }
}

/// Of a broken record only the key and the owner are believed.
fn key_of(read: Job, record: &Record, has_id: bool) -> Job {
    let Job { id, batch, owner, .. } = read;
    Job { id: if has_id { id } else { id_of_bytes(&record.raw) }, batch, owner, ..Job::default() }
}
