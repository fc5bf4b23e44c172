//! Leases: which worker may run a job, and end it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use uuid::Uuid;
use veriqueue_model::verdict::Progress;
use veriqueue_model::{Failure, Job, Priority, Reason};

use crate::columns::{column, stored_progress};
use crate::{JobNo, Result, Store};

/// A worker's right to the jobs of one claim. It lasts while the worker's heartbeats do.
#[derive(Debug, Clone, Copy)]
pub struct Lease {
    pub(crate) worker: Uuid,
    pub(crate) token: i64,
}

impl Lease {
    /// A claim that is sent again with the same lease finds the jobs that it got the first time.
    pub fn new(worker: Uuid) -> Self {
        let (high, low) = Uuid::new_v4().as_u64_pair();
        Self { worker, token: (high ^ low) as i64 }
    }
}

/// A row of `runs`: the stored state of an unfinished job, with all that is needed to end it.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct RunRow {
    pub job: JobNo,
    /// The fencing token of the claim on it, if a worker holds it.
    pub(crate) token: Option<i64>,
    pub revision: i32,
    #[sqlx(try_from = "String")]
    pub priority: Priority,
    pub traceparent: Option<String>,
    /// Failures that were the job's own.
    pub attempts: i32,
    /// Workers that died holding it.
    pub crashes: i32,
    /// Workers that died running nothing else.
    pub kills: i32,
}

impl RunRow {
    /// After this many of its workers have died, a job is a suspect, and waits for room to run in.
    pub const CRASHES_TO_SUSPECT: i32 = 2;

    pub fn is_suspect(&self) -> bool {
        self.crashes >= Self::CRASHES_TO_SUSPECT
    }

    pub(crate) fn first(
        job: JobNo,
        revision: i32,
        token: Option<i64>,
        priority: Priority,
        traceparent: Option<String>,
    ) -> Self {
        Self { job, token, revision, priority, traceparent, attempts: 0, crashes: 0, kills: 0 }
    }
}

/// What a run's batch, or its replay, asks of it.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct RunOptions {
    /// The batch's own.
    pub judge: Option<String>,
    pub profile: Option<String>,
    pub budgeted: bool,
    pub batch_api: bool,
    pub no_review: bool,
    pub expires_at: Option<DateTime<Utc>>,
    /// What a replay named in their place.
    #[sqlx(default)]
    pub replay_judge: Option<String>,
    #[sqlx(default)]
    pub replay_profile: Option<String>,
}

/// A job that a worker holds.
#[derive(Debug, Clone)]
pub struct Claim {
    pub run: RunRow,
    pub job: Arc<Job>,
    pub options: RunOptions,
    /// Whether a worker has had the run before, so that it may have replies already.
    pub is_resumed: bool,
    /// Whether it has deferred any call.
    pub has_requests: bool,
    /// Set if the stored job no longer reads as one. It must not be run by what is left of it.
    pub fault: Option<Failure>,
    pub made: Instant,
    progress: Option<String>,
}

impl Claim {
    /// Before a call, a worker confirms its claim, unless it has done so within this time.
    pub const TRUSTED_FOR: Duration = Duration::from_millis(250);

    /// Waits until no worker can still make a call on a claim that had ended before this was
    /// called.
    pub(crate) async fn wait_until_none_is_trusted() {
        tokio::time::sleep(2 * Self::TRUSTED_FOR).await;
    }

    /// The claim on a job that has just been admitted.
    pub(crate) fn first(run: RunRow, job: Arc<Job>, options: RunOptions) -> Self {
        Self {
            run,
            job,
            options,
            is_resumed: false,
            has_requests: false,
            fault: None,
            made: Instant::now(),
            progress: None,
        }
    }

    /// What the run had found before this claim.
    pub fn progress(&self) -> Progress {
        stored_progress(self.progress.as_deref(), &self.job)
    }
}

#[derive(sqlx::FromRow)]
struct ClaimRow {
    #[sqlx(flatten)]
    run: RunRow,
    #[sqlx(flatten)]
    options: RunOptions,
    #[sqlx(flatten)]
    stored: StoredJob,
    is_resumed: bool,
    has_requests: bool,
    progress: Option<String>,
}

impl From<ClaimRow> for Claim {
    fn from(row: ClaimRow) -> Self {
        let (job, fault) = row.stored.read();
        Self {
            run: row.run,
            job: Arc::new(job),
            options: row.options,
            is_resumed: row.is_resumed,
            has_requests: row.has_requests,
            fault,
            made: Instant::now(),
            progress: row.progress,
        }
    }
}

/// A row of `jobs`.
#[derive(sqlx::FromRow)]
pub(crate) struct StoredJob {
    batch: String,
    id: String,
    body: Vec<u8>,
}

impl StoredJob {
    /// The job. If it no longer reads as one, what is left of it under its key, and the failure.
    pub fn read(self) -> (Job, Option<Failure>) {
        let Self { batch, id, body } = self;
        let rejection = match Job::stored(&body) {
            Ok(job) => return (job, None),
            Err(rejection) => rejection,
        };
        let message = format!("the stored job cannot be read: {}", rejection.failure.message);
        let remains = Job { batch, id, ..*rejection.remains.unwrap_or_default() };
        (remains, Some(Failure::new(Reason::InvalidJob, message)))
    }
}

/// Gives the worker `$2` those of the jobs `$1` that are free, or that already have its token `$3`,
/// and selects a [`ClaimRow`] for each.
///
/// A job of a batch that is not active goes back to waiting instead, where the feeder leaves it.
const CLAIM: &str = "
    WITH claimed AS (
        UPDATE runs SET due_at = NULL, (stage, worker, token) = (
            SELECT CASE state WHEN 'active' THEN 'running' ELSE 'waiting' END,
                   CASE state WHEN 'active' THEN $2 END, CASE state WHEN 'active' THEN $3 END
            FROM batches WHERE name = runs.batch
        )
        WHERE job = ANY (ARRAY(
            SELECT job FROM runs
            WHERE job = ANY ($1) AND stage NOT IN ('retrying', 'deferred') AND (stage <> 'running' OR token = $3)
            ORDER BY job FOR UPDATE
        ))
        RETURNING *
    )
    SELECT job, token, revision, priority, attempts, crashes, kills, expires_at, j.*, b.budgeted,
           progress, awaits_judge IS NOT NULL AS is_resumed, has_requests, b.no_review,
           b.batch_api AND coalesce(claimed.judge, claimed.profile) IS NULL AS batch_api,
           b.judge, b.profile, claimed.judge AS replay_judge, claimed.profile AS replay_profile
    FROM claimed,
    LATERAL (SELECT batch, id, body, traceparent FROM jobs WHERE job = claimed.job LIMIT 1) AS j,
    LATERAL (
        SELECT judge, profile, budget_usd IS NOT NULL AS budgeted, batch_api, no_review
        FROM batches WHERE name = claimed.batch LIMIT 1
    ) AS b
    WHERE stage = 'running' AND body IS NOT NULL";

impl Store {
    /// Claims those of the jobs that are free. Each of the rest is finished, or held by another
    /// worker, or will be given a new message, so its present one is no longer needed.
    pub async fn claim(&self, jobs: &[JobNo], lease: Lease) -> Result<Vec<Claim>> {
        let query = sqlx::query_as(CLAIM).bind(jobs).bind(lease.worker).bind(lease.token);
        let claimed: Vec<ClaimRow> = query.fetch_all(&self.pool).await?;
        Ok(claimed.into_iter().map(Claim::from).collect())
    }

    /// Says of each run whether its claim holds: not if it was erased, cancelled or taken over.
    pub async fn still_held(&self, runs: &[RunRow]) -> Result<Vec<bool>> {
        let query = sqlx::query_as("SELECT job, token FROM runs WHERE job = ANY ($1)");
        let rows = query.bind(column(runs, |run| run.job)).fetch_all(&self.pool).await?;
        let held: HashSet<(JobNo, Option<i64>)> = rows.into_iter().collect();
        Ok(column(runs, |run| held.contains(&(run.job, run.token))))
    }

    /// Notes that a suspect has begun to run. If it is `alone`, its worker's death would be its doing.
    pub async fn mark_suspect(&self, run: &RunRow, alone: bool) -> Result<()> {
        let query = sqlx::query("UPDATE runs SET alone = $3 WHERE job = $1 AND token = $2");
        query.bind(run.job).bind(run.token).bind(alone).execute(&self.pool).await?;
        Ok(())
    }
}
