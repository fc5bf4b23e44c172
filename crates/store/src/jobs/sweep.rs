//! The upkeep that any worker may do at any time: each duty is safe beside another's.

use veriqueue_model::verdict::Fate;
use veriqueue_model::{Failure, Report};

use crate::jobs::ending::end_unfinished;
use crate::{JobNo, Result, RunRow, Store};

/// A job's body is read to end it, so few are ended at a time.
const ENDED_AT_ONCE: i64 = 200;
/// Jobs' bodies are read together until they pass this size.
pub(crate) const BYTES_AT_ONCE: i64 = 16 << 20;

/// Puts the running jobs of dead workers back to waiting, and forgets those workers' outages.
///
/// Each job counts a crash, except a suspect (`$1` crashes) that had not begun to run. One that ran
/// alone counts a kill too.
const RESCUE: &str = "
    WITH forgotten AS (
        DELETE FROM workers WHERE lease_until < now() - interval '1 hour'
    ), moot AS (
        DELETE FROM outages
        WHERE worker NOT IN (SELECT worker FROM workers WHERE lease_until > now())
    )
    UPDATE runs SET stage = 'waiting', worker = NULL, token = NULL, alone = NULL,
                    crashes = crashes + (crashes < $1 OR alone IS NOT NULL)::integer,
                    kills = kills + (alone IS TRUE)::integer
    WHERE job = ANY (ARRAY(
        SELECT job FROM runs WHERE stage = 'running'
        AND worker NOT IN (SELECT worker FROM workers WHERE lease_until > now())
        FOR UPDATE SKIP LOCKED
    ))";

/// Selects up to `$1` unfinished jobs of cancelled batches. `counts` says which stages and
/// priorities to look in, so that `runs` is read only by its index.
const CANCELLED_JOBS: &str = "
    SELECT job FROM (SELECT DISTINCT bucket, batch FROM counts WHERE bucket = ANY (ARRAY(
             SELECT stage || '.' || priority
             FROM unnest('{waiting,sent,running,retrying,deferred}'::text[]) AS stage,
                  unnest('{bulk,interactive}'::text[]) AS priority
         )) AND (SELECT state = 'cancelled' FROM batches WHERE name = batch)) AS lanes,
    LATERAL (
        SELECT job FROM runs
        WHERE stage = split_part(bucket, '.', 1) AND priority = split_part(bucket, '.', 2)
          AND batch = lanes.batch LIMIT $1
    ) AS lane
    LIMIT $1";

/// Adds every tally to its total, and selects the batches in which a total came to zero.
const FOLD_TALLIES: &str = "
    WITH moved AS (DELETE FROM tallies RETURNING *), folded AS (
        INSERT INTO totals SELECT bucket, batch, sum(amount) FROM moved GROUP BY 1, 2
        ON CONFLICT (bucket, batch) DO UPDATE SET amount = totals.amount + excluded.amount
        RETURNING *
    )
    SELECT DISTINCT batch FROM folded WHERE amount = 0";

impl Store {
    /// Takes back the jobs of workers whose lease has run out, and returns how many.
    pub async fn rescue(&self) -> Result<u64> {
        let query = sqlx::query(RESCUE).bind(RunRow::CRASHES_TO_SUSPECT);
        Ok(query.execute(&self.pool).await?.rows_affected())
    }

    /// Lets the retries that are due be fed. Returns how many.
    pub async fn start_due_retries(&self) -> Result<u64> {
        let query = sqlx::query(
            "UPDATE runs SET stage = 'waiting', due_at = NULL
             WHERE job = ANY (ARRAY(
                 SELECT job FROM runs WHERE stage = 'retrying' AND due_at <= now()
                 FOR UPDATE SKIP LOCKED
             ))",
        );
        Ok(query.execute(&self.pool).await?.rows_affected())
    }

    /// Ends some of the jobs that are past `expires_at`; a running one is left to its worker.
    pub async fn end_expired(&self, failure: &Failure) -> Result<Vec<Report>> {
        let expired =
            "SELECT job FROM runs WHERE expires_at <= now() AND stage <> 'running' LIMIT $1";
        self.end_some(expired, &Fate::Dead(failure.clone())).await
    }

    /// Ends some of the unfinished jobs of cancelled batches.
    pub async fn end_cancelled(&self) -> Result<Vec<Report>> {
        self.end_some(CANCELLED_JOBS, &Fate::Cancelled).await
    }

    /// Ends some of the jobs that the statement `choice` selects. Its `$1` is how many to select.
    async fn end_some(&self, choice: &'static str, fate: &Fate) -> Result<Vec<Report>> {
        let chosen = sqlx::query_scalar(choice).bind(ENDED_AT_ONCE);
        let jobs: Vec<JobNo> = chosen.fetch_all(&self.pool).await?;
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let fitting = self.first_jobs_that_fit(&jobs).await?;
        self.end(&fitting, fate).await
    }

    /// The lowest-numbered of the jobs, as many as have bodies that may be read at once.
    pub(crate) async fn first_jobs_that_fit(&self, jobs: &[JobNo]) -> Result<Vec<JobNo>> {
        let fitting = sqlx::query_scalar(
            "SELECT job FROM (
                 SELECT job, sum(octet_length(body)) OVER (ORDER BY job) - octet_length(body) AS before
                 FROM jobs WHERE job = ANY ($1)
             ) AS sizes WHERE coalesce(before, 0) < $2 ORDER BY job",
        );
        Ok(fitting.bind(jobs).bind(BYTES_AT_ONCE).fetch_all(&self.pool).await?)
    }

    /// Ends those of the jobs that are unfinished, whoever holds them.
    async fn end(&self, jobs: &[JobNo], fate: &Fate) -> Result<Vec<Report>> {
        let mut tx = self.pool.begin().await?;
        let reports = end_unfinished(&mut tx, jobs, fate, std::convert::identity).await?;
        tx.commit().await?;
        Ok(reports)
    }

    /// Moves the tallies into the totals, which keeps `counts` quick to read.
    pub async fn fold_tallies(&self) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let try_lock = "SELECT pg_try_advisory_xact_lock('totals'::regclass::oid::bigint)";
        if sqlx::query_scalar(try_lock).fetch_one(&mut *tx).await? {
            let emptied: Vec<String> = sqlx::query_scalar(FOLD_TALLIES).fetch_all(&mut *tx).await?;
            if !emptied.is_empty() {
                let forget =
                    sqlx::query("DELETE FROM totals WHERE batch = ANY ($1) AND amount = 0");
                forget.bind(emptied).execute(&mut *tx).await?;
            }
        }
        Ok(tx.commit().await?)
    }

    /// Frees the room of the tallies and outbox rows that are gone. Every count and every relay
    /// reads past them, and autovacuum comes only once a minute.
    pub async fn vacuum_queues(&self) -> Result<()> {
        sqlx::raw_sql("VACUUM (SKIP_LOCKED) tallies, outbox, done_candidates, spending")
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
