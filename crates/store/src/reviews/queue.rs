//! The jobs that wait for a person, and who is looking at which.

use chrono::{DateTime, Utc};
use futures::{Stream, TryStreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, Postgres, QueryBuilder};
use veriqueue_model::{JobKey, Report, string_enum};

use crate::columns::label;
use crate::jobs::locks::lock_jobs;
use crate::{JobFilter, JobNo, Result, Store};

const JOBS_AT_ONCE: i64 = 1000;

string_enum! {
    /// Why a job waits for a person: its verdict, or a spot check of what passed.
    ReviewReason { Flagged, Sampled }
}

string_enum! {
    /// Which waiting jobs come first: the oldest, or those with the highest risk. A job with no risk
    /// comes after those that have one.
    ReviewOrder { Oldest, Risk }
}

/// The jobs that come after or before a given one in the queue's order.
#[derive(Clone, Copy)]
enum Side {
    After,
    Before,
}

impl ReviewOrder {
    /// The columns of `reports` that it sorts by, which an index has too.
    fn columns(self) -> &'static str {
        match self {
            Self::Oldest => "job",
            Self::Risk => "-risk_in(report), job",
        }
    }

    /// Adds a condition for the jobs on one side of a job. 0 comes before them all.
    fn narrow(self, query: &mut QueryBuilder<Postgres>, side: Side, job: JobNo) {
        let operator = match side {
            Side::After => ">",
            Side::Before => "<",
        };
        query.push(format!(" AND ({}) {operator} (", self.columns()));
        if self == Self::Risk {
            query.push("coalesce((SELECT -risk_in(report) FROM reports WHERE job = ");
            query.push_bind(job).push("), '-infinity'), ");
        }
        query.push_bind(job).push(")");
    }
}

/// A job in the review queue.
#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct ReviewItem {
    #[serde(skip)]
    pub job: JobNo,
    #[sqlx(try_from = "String")]
    pub why: ReviewReason,
    pub ended_at: DateTime<Utc>,
    #[serde(flatten)]
    #[sqlx(json)]
    pub report: Report,
}

/// One browser that works through the queue.
pub struct Reviewer<'a> {
    /// No secret; it only tells apart two who share a token.
    pub session: String,
    pub actor: &'a str,
}

/// Jobs that left the queue together, with no decision.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Closing {
    pub closed: u64,
    pub at: DateTime<Utc>,
}

fn select_waiting(columns: &'static str, filter: &JobFilter) -> QueryBuilder<Postgres> {
    let mut query =
        QueryBuilder::new(format!("SELECT {columns} FROM reports WHERE review IS NOT NULL"));
    filter.narrow(&mut query);
    query
}

/// Takes the jobs `$1` out of the queue, audited at the time `$2` as the actor `$3`. Each action's
/// note keeps why its job was waiting, for [`REOPEN`].
const CLOSE: &str = "
    WITH open AS (SELECT job, batch, review FROM reports WHERE job = ANY ($1) AND review IS NOT NULL),
    closed AS (UPDATE reports SET review = NULL WHERE job = ANY (ARRAY(SELECT job FROM open)))
    INSERT INTO actions (at, actor, action, job, batch, note) SELECT $2, $3, 'close', * FROM open";

/// Puts back those of the jobs `$1` that were closed at `$2` and are undecided, audited as the
/// actor `$3`. An erased job's action has no note, so it stays out.
const REOPEN: &str = "
    WITH reopened AS (
        UPDATE reports SET review = note FROM actions
        WHERE reports.job = ANY ($1) AND actions.job = reports.job AND action = 'close' AND at = $2
          AND note IS NOT NULL AND review IS NULL
          AND NOT EXISTS (SELECT FROM decisions WHERE job = reports.job AND revision = reports.revision)
        RETURNING reports.job, reports.batch
    )
    INSERT INTO actions (actor, action, job, batch) SELECT $3, 'reopen', * FROM reopened";

impl Store {
    /// Up to `most` of the waiting jobs, after the one given; 0 is the start.
    pub fn review_queue<'a>(
        &'a self,
        filter: &JobFilter,
        order: ReviewOrder,
        after: JobNo,
        most: i64,
    ) -> impl Stream<Item = Result<ReviewItem>> + use<'a> {
        let mut query = select_waiting("job, review AS why, ended_at, report", filter);
        order.narrow(&mut query, Side::After, after);
        query.push(format!(" ORDER BY {} LIMIT ", order.columns())).push_bind(most);
        self.stream_rows(query).and_then(async |row| Ok(ReviewItem::from_row(&row)?))
    }

    pub async fn review_queue_length(&self, filter: &JobFilter) -> Result<i64> {
        Ok(select_waiting("count(*)", filter).build_query_scalar().fetch_one(&self.pool).await?)
    }

    /// The waiting job that follows `after` and that nobody else has open, going round at the end of
    /// the queue. With a reviewer, it is then theirs.
    pub async fn next_to_review(
        &self,
        filter: &JobFilter,
        order: ReviewOrder,
        after: JobNo,
        reviewer: Option<&Reviewer<'_>>,
    ) -> Result<Option<JobKey>> {
        for side in [Side::After, Side::Before] {
            loop {
                let mut query = select_waiting(
                    "job, batch, (SELECT id FROM jobs WHERE job = reports.job)",
                    filter,
                );
                order.narrow(&mut query, side, after);
                query.push(
                    " AND job NOT IN (SELECT job FROM viewings WHERE until > now() AND session <> ",
                );
                query.push_bind(reviewer.map(|reviewer| &reviewer.session));
                query.push(format!(") ORDER BY {} LIMIT 1", order.columns()));
                let next: Option<(JobNo, String, String)> =
                    query.build_query_as().fetch_optional(&self.pool).await?;
                let Some((job, batch, id)) = next else { break };
                // Somebody else may have opened it since it was selected.
                let other_viewer = match reviewer {
                    Some(reviewer) => self.view(job, reviewer).await?,
                    None => None,
                };
                if other_viewer.is_none() {
                    return Ok(Some(JobKey { batch, id }));
                }
            }
        }
        Ok(None)
    }

    /// Who else has one of the filter's waiting jobs open.
    pub async fn other_reviewers(
        &self,
        filter: &JobFilter,
        reviewer: &Reviewer<'_>,
    ) -> Result<Vec<String>> {
        let mut query = QueryBuilder::new(
            "SELECT DISTINCT viewings.actor FROM viewings, LATERAL (
                 SELECT FROM reports WHERE job = viewings.job AND review IS NOT NULL",
        );
        filter.narrow(&mut query);
        query.push(") AS waiting WHERE until > now() AND session <> ").push_bind(&reviewer.session);
        query.push(" ORDER BY 1");
        Ok(query.build_query_scalar().fetch_all(&self.pool).await?)
    }

    /// Lets others be given the job that this reviewer had open.
    pub async fn stop_viewing(&self, reviewer: &Reviewer<'_>) -> Result<()> {
        let query = sqlx::query("DELETE FROM viewings WHERE session = $1");
        query.bind(&reviewer.session).execute(&self.pool).await?;
        Ok(())
    }

    /// Notes that the reviewer has this job open and no other, or else says who has.
    pub async fn view(&self, job: JobNo, reviewer: &Reviewer<'_>) -> Result<Option<String>> {
        let leave = sqlx::query(
            "DELETE FROM viewings WHERE job = ANY (ARRAY(
                 SELECT job FROM viewings WHERE until <= now() OR (session = $2 AND job <> $1)
                 FOR UPDATE SKIP LOCKED
             ))",
        );
        leave.bind(job).bind(&reviewer.session).execute(&self.pool).await?;
        let take = sqlx::query_scalar(
            "INSERT INTO viewings VALUES ($1, $2, $3, now() + interval '10 minutes')
             ON CONFLICT (job) DO UPDATE
             SET until = CASE viewings.session WHEN $2 THEN excluded.until ELSE viewings.until END
             RETURNING CASE WHEN session <> $2 THEN actor END",
        );
        Ok(take
            .bind(job)
            .bind(&reviewer.session)
            .bind(label(reviewer.actor))
            .fetch_one(&self.pool)
            .await?)
    }

    /// Takes the filter's jobs that had ended by `until`, or `only` some of them, out of the queue.
    /// Their reports stay as they are, so nothing is served because of it.
    pub async fn close_reviews(
        &self,
        filter: &JobFilter,
        only: Option<&[JobNo]>,
        until: DateTime<Utc>,
        actor: &str,
    ) -> Result<Closing> {
        let mut closing = Closing { closed: 0, at: self.now().await? };
        let mut after: JobNo = 0;
        loop {
            let mut query = select_waiting("job", filter);
            query.push(" AND job > ").push_bind(after).push(" AND ended_at <= ").push_bind(until);
            if let Some(jobs) = only {
                query.push(" AND job = ANY (").push_bind(jobs).push(")");
            }
            query.push(" ORDER BY job LIMIT ").push_bind(JOBS_AT_ONCE);
            let jobs: Vec<JobNo> = query.build_query_scalar().fetch_all(&self.pool).await?;
            let Some(&last) = jobs.last() else { return Ok(closing) };
            let mut tx = self.pool.begin().await?;
            lock_jobs(&mut tx, &jobs).await?;
            let close = sqlx::query(CLOSE);
            let closed =
                close.bind(jobs).bind(closing.at).bind(label(actor)).execute(&mut *tx).await?;
            tx.commit().await?;
            closing.closed += closed.rows_affected();
            after = last;
        }
    }

    /// Puts back those jobs of the closing at `at` that nobody has decided or erased since.
    pub async fn reopen_reviews(&self, at: DateTime<Utc>, actor: &str) -> Result<()> {
        let query = sqlx::query_scalar(
            "SELECT job FROM actions WHERE action = 'close' AND at = $1 ORDER BY job",
        );
        let jobs: Vec<JobNo> = query.bind(at).fetch_all(&self.pool).await?;
        for jobs in jobs.chunks(JOBS_AT_ONCE as usize) {
            let mut tx = self.pool.begin().await?;
            lock_jobs(&mut tx, jobs).await?;
            let reopen = sqlx::query(REOPEN);
            reopen.bind(jobs).bind(at).bind(label(actor)).execute(&mut *tx).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}
