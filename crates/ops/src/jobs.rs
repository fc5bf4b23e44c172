//! Finding one job, and saying where it stands.

use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_model::{JobKey, Report, State};
use veriqueue_store::{JobStatus, Store, StoreError};

use crate::{OpError, Result};

const MOST_BATCHES_NAMED: usize = 20;

/// A finished job's report, or else where the job stands.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum JobView {
    Finished(Box<Report>),
    Unfinished {
        id: String,
        batch: String,
        revision: i32,
        state: State,
        /// Always false: what is not yet checked may not be served.
        serve: bool,
        /// Why its batch is paused: `operator`, `budget` or `no_price`. Such a job is not waited for.
        #[serde(skip_serializing_if = "Option::is_none")]
        paused: Option<String>,
    },
}

impl JobView {
    pub fn new(key: JobKey, status: JobStatus) -> Self {
        match status.report {
            Some(report) => Self::Finished(Box::new(report)),
            None => Self::Unfinished {
                id: key.id,
                batch: key.batch,
                revision: status.revision,
                state: status.state,
                serve: false,
                paused: status.paused,
            },
        }
    }

    /// A job that has just been accepted.
    pub fn queued(key: JobKey) -> Self {
        Self::Unfinished {
            id: key.id,
            batch: key.batch,
            revision: 1,
            state: State::Queued,
            serve: false,
            paused: None,
        }
    }
}

pub async fn status(store: &Store, key: &JobKey) -> Result<JobStatus> {
    let status = store.job_status(key).await?;
    Ok(status.ok_or_else(|| StoreError::NotFound(format!("job {key}")))?)
}

/// The key of the job that a user means. They may leave the batch out if only one has the id.
pub async fn key_of(store: &Store, batch: Option<&str>, id: &str) -> Result<JobKey> {
    if let Some(batch) = batch {
        return Ok(JobKey::new(batch, id));
    }
    let mut batches = store.batches_with(id).await?;
    batches.truncate(MOST_BATCHES_NAMED);
    match &batches[..] {
        [only] => Ok(JobKey::new(only, id)),
        [] => Err(StoreError::NotFound(format!("job with the id {id:?}")).into()),
        several => Err(OpError::Invalid(format!(
            "the batches {several:?} all have that id; say which with --batch"
        ))),
    }
}
