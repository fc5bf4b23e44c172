//! How far the batches have come. A status reads no more than a few thousand rows.

use std::collections::BTreeMap;
use std::ops::Range;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_model::string_enum;

use crate::columns::{column, is_zero};
use crate::connect::Connection;
use crate::{JobNo, Result, Store, StoreError};

string_enum! {
    /// Whether a batch's jobs are being started.
    BatchState { Active, Paused, Cancelled }
}

string_enum! {
    /// A batch's state, or `done` once it is sealed and all of its jobs have ended.
    Phase { Active, Paused, Cancelled, Done }
}

/// Jobs by state, and the done ones by verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Counts {
    pub total: i64,
    pub queued: i64,
    pub running: i64,
    pub retrying: i64,
    pub done: i64,
    pub dead: i64,
    pub cancelled: i64,
    pub pass: i64,
    pub warn: i64,
    pub review: i64,
    pub block: i64,
}

impl Counts {
    pub fn unfinished(&self) -> i64 {
        self.queued + self.running + self.retrying
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct BatchStatus {
    pub batch: String,
    #[sqlx(try_from = "String")]
    pub state: BatchState,
    #[sqlx(try_from = "String")]
    pub phase: Phase,
    /// `operator`, `budget` or `no_price`.
    pub pause_reason: Option<String>,
    /// What a worker's settings lack for its jobs, which wait for a worker that has it.
    pub held: Option<String>,
    pub sealed: bool,
    /// How many more jobs its seal has promised.
    pub awaited: i64,
    pub judge: Option<String>,
    pub profile: Option<String>,
    /// Whether its calls go through the provider's batch interface.
    pub batch_api: bool,
    /// Whether its jobs stay out of the review queue.
    pub no_review: bool,
    /// How many of the queued jobs wait for the provider, and since when the first has.
    pub at_provider: i64,
    pub at_provider_since: Option<DateTime<Utc>>,
    /// How many of the provider's own batches hold its texts.
    pub provider_batches: i64,
    /// Why the provider has lately not taken or shown a batch.
    pub provider_problem: Option<String>,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub counts: Counts,
    /// On how many jobs each check has run to the end.
    #[sqlx(json)]
    pub checked: BTreeMap<String, i64>,
    pub calls: i64,
    pub input_tokens: i64,
    pub output_tokens: i64,
    /// Null when a call was made to a model with no known price.
    pub cost_usd: Option<f64>,
    pub budget_usd: Option<f64>,
    /// What stays set aside from the budget for calls that never came back, as in a crash.
    pub reserved_usd: f64,
    /// Over the fleet's last 5,000 endings, at most five minutes, and no earlier than the last pause.
    pub jobs_per_second: f64,
    pub seconds_left: Option<f64>,
    pub created_at: DateTime<Utc>,
}

/// What the whole fleet has yet to do, leaving out messages that no worker has taken yet.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Backlog {
    /// The unfinished jobs of active batches, but for those that wait for a provider.
    pub jobs: i64,
    /// The unfinished jobs of paused batches.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub paused_jobs: i64,
    /// The age of the oldest event that the broker has not confirmed.
    pub outbox_lag_seconds: f64,
    /// The events that a bound queue has refused, as a full one does. They are sent again.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub refused_events: i64,
}

/// The columns of [`Counts`], from rows of `bucket` and `amount`.
macro_rules! count_columns {
    () => {
        "coalesce(sum(amount) FILTER (WHERE bucket LIKE '%.%'
             OR bucket IN ('pass', 'warn', 'review', 'block', 'dead', 'cancelled')), 0)::bigint AS total,
         coalesce(sum(amount) FILTER (WHERE bucket LIKE 'waiting.%' OR bucket LIKE 'sent.%' OR bucket LIKE 'deferred.%'), 0)::bigint AS queued,
         coalesce(sum(amount) FILTER (WHERE bucket LIKE 'running.%'), 0)::bigint AS running,
         coalesce(sum(amount) FILTER (WHERE bucket LIKE 'retrying.%'), 0)::bigint AS retrying,
         coalesce(sum(amount) FILTER (WHERE bucket IN ('pass', 'warn', 'review', 'block')), 0)::bigint AS done,
         coalesce(sum(amount) FILTER (WHERE bucket = 'dead'), 0)::bigint AS dead,
         coalesce(sum(amount) FILTER (WHERE bucket = 'cancelled'), 0)::bigint AS cancelled,
         coalesce(sum(amount) FILTER (WHERE bucket = 'pass'), 0)::bigint AS pass,
         coalesce(sum(amount) FILTER (WHERE bucket = 'warn'), 0)::bigint AS warn,
         coalesce(sum(amount) FILTER (WHERE bucket = 'review'), 0)::bigint AS review,
         coalesce(sum(amount) FILTER (WHERE bucket = 'block'), 0)::bigint AS block"
    };
}

/// Selects [`BatchStatus`] for up to `$3` batches whose names come after `$1`, or from `$1` on if
/// `$2`.
///
/// - `sums` turns each batch's buckets into columns. An empty bucket is added, so that a batch with
///   no counts has a row too.
/// - `rates` is how fast each batch's jobs ended among the `recent` events, since the batch or a
///   judge was last resumed.
/// - `motion` says whether the batch is at work, and how many promised jobs have yet to come.
const STATUSES: &str = concat!(
    "WITH chosen AS (
         SELECT * FROM batches WHERE name >= $1 AND (name > $1 OR $2) ORDER BY name LIMIT $3
     ), sums AS (
         SELECT batch, ",
    count_columns!(),
    ",
             coalesce(jsonb_object_agg(substr(bucket, 9), amount::bigint)
                      FILTER (WHERE bucket LIKE 'checked:%' AND amount > 0), '{}') AS checked,
             coalesce(sum(amount) FILTER (WHERE bucket LIKE 'deferred.%'), 0)::bigint AS at_provider,
             coalesce(sum(amount) FILTER (WHERE bucket = 'calls'), 0)::bigint AS calls,
             coalesce(sum(amount) FILTER (WHERE bucket = 'input_tokens'), 0)::bigint AS input_tokens,
             coalesce(sum(amount) FILTER (WHERE bucket = 'output_tokens'), 0)::bigint AS output_tokens,
             CASE WHEN count(*) FILTER (WHERE bucket = 'unpriced_calls') = 0
                  THEN coalesce(sum(amount) FILTER (WHERE bucket = 'cost_usd'), 0)::float8 END AS cost_usd
         FROM (
             SELECT batch, bucket, sum(amount) AS amount FROM counts
             WHERE batch = ANY (ARRAY(SELECT name FROM chosen)) GROUP BY batch, bucket
             UNION ALL SELECT name, '', 0 FROM chosen
         ) AS amounts
         GROUP BY batch
     ), recent AS (
         SELECT batch, at, routing_key FROM events WHERE event > (SELECT last_event()) - 5000
         ORDER BY event DESC LIMIT 5000
     ), rates AS (
         SELECT batch, count(*) / greatest(extract(epoch FROM now() - min(at)), 1)::float8 AS rate
         FROM recent JOIN chosen ON name = batch
         WHERE routing_key LIKE 'job.%' AND at > greatest(now() - interval '5 minutes', resumed_at,
             (SELECT max(at) FROM recent WHERE routing_key = 'alert.judge_resumed'))
         GROUP BY batch
     )
     SELECT chosen.*, sums.*, CASE WHEN going AND lack_until > now() THEN lack END AS held, awaited,
            CASE WHEN state <> 'paused' AND sealed AND queued + running + retrying + cancelled + awaited = 0
                 THEN 'done' ELSE state END AS phase,
            (SELECT coalesce(sum(usd), 0) FROM reservations WHERE batch = name AND budget_usd IS NOT NULL
               AND NOT is_deferred AND NOT is_alive(worker)) AS reserved_usd,
            (SELECT min(deferred_at) FROM runs WHERE batch = name AND at_provider > 0) AS at_provider_since,
            (SELECT count(*) FROM shipments WHERE batch = name) AS provider_batches,
            (SELECT max(problem) FROM batch_pollers WHERE at_provider > 0 AND problem_until > now() AND (
                 EXISTS (SELECT FROM shipments WHERE judge = batch_pollers.judge AND batch = name) OR EXISTS (
                     SELECT FROM requests
                     WHERE judge = batch_pollers.judge AND batch = name AND shipment IS NULL AND status IS NULL OFFSET 0
             ))) AS provider_problem,
            CASE WHEN going THEN coalesce(rate, 0) ELSE 0 END AS jobs_per_second,
            CASE WHEN going AND at_provider = 0 THEN (queued + running + retrying) / rate END AS seconds_left
     FROM chosen JOIN sums ON sums.batch = name LEFT JOIN rates USING (batch),
     LATERAL (SELECT state = 'active' AND queued + running + retrying > 0 AS going,
                     greatest(expected - total, 0) AS awaited) AS motion
     ORDER BY name"
);

pub(crate) async fn status_of(connection: &mut Connection, name: &str) -> Result<BatchStatus> {
    let query = sqlx::query_as(STATUSES).bind(name).bind(true).bind(1_i64);
    let found: Option<BatchStatus> = query.fetch_optional(connection).await?;
    match found {
        Some(status) if status.batch == name => Ok(status),
        _ => Err(StoreError::no_batch(name)),
    }
}

/// Selects [`Backlog`].
const BACKLOG: &str = "
    WITH unfinished AS (
        SELECT amount, (SELECT state FROM batches WHERE name = batch) AS state
        FROM counts
        WHERE bucket IN ('waiting.bulk', 'sent.bulk', 'running.bulk', 'retrying.bulk',
                         'waiting.interactive', 'sent.interactive', 'running.interactive',
                         'retrying.interactive')
    )
    SELECT (SELECT coalesce(sum(amount), 0)::bigint FROM unfinished WHERE state = 'active') AS jobs,
           (SELECT coalesce(sum(amount), 0)::bigint FROM unfinished WHERE state = 'paused') AS paused_jobs,
           coalesce((SELECT extract(epoch FROM now() - at)::float8 FROM events
                     WHERE event = (SELECT min(event) FROM outbox)), 0) AS outbox_lag_seconds,
           (SELECT count(*) FROM outbox WHERE refused_key IS NOT NULL) AS refused_events";

impl Store {
    pub async fn batch(&self, name: &str) -> Result<BatchStatus> {
        status_of(&mut *self.pool.acquire().await?, name).await
    }

    /// Up to `most` batches by name, after the one named; `""` is the start.
    pub async fn batches(&self, after: &str, most: i64) -> Result<Vec<BatchStatus>> {
        Ok(sqlx::query_as(STATUSES)
            .bind(after)
            .bind(false)
            .bind(most)
            .fetch_all(&self.pool)
            .await?)
    }

    pub async fn backlog(&self) -> Result<Backlog> {
        let query = sqlx::query_as(BACKLOG);
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// Counts the jobs in these ranges. It reads each job, since `counts` knows only whole batches.
    pub async fn count_jobs(&self, jobs: &[Range<JobNo>]) -> Result<Counts> {
        let query = sqlx::query_as(concat!(
            "SELECT ",
            count_columns!(),
            " FROM unnest($1::bigint[], $2::bigint[]) AS span (low, high), LATERAL (
                 SELECT stage || '.', count(*) FROM runs
                 WHERE job >= low AND job < high GROUP BY 1
                 UNION ALL
                 SELECT CASE state WHEN 'done' THEN verdict ELSE state END, count(*) FROM reports
                 WHERE job >= low AND job < high GROUP BY 1
             ) AS found (bucket, amount)"
        ));
        let query = query.bind(column(jobs, |span| span.start)).bind(column(jobs, |span| span.end));
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// On how many of the jobs in these ranges each check ran to the end.
    pub async fn count_checks(&self, jobs: &[Range<JobNo>]) -> Result<BTreeMap<String, i64>> {
        let query = sqlx::query_as(
            "SELECT name, count(*) FROM unnest($1::bigint[], $2::bigint[]) AS span (low, high)
             JOIN reports ON job >= low AND job < high, unnest(checked) AS name
             GROUP BY name",
        );
        let query = query.bind(column(jobs, |span| span.start)).bind(column(jobs, |span| span.end));
        Ok(query.fetch_all(&self.pool).await?.into_iter().collect())
    }

    /// Whether any of these jobs is unfinished in a batch that is not paused.
    pub async fn any_under_way(&self, jobs: &[Range<JobNo>]) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (
                 SELECT FROM unnest($1::bigint[], $2::bigint[]) AS span (low, high), LATERAL (
                     SELECT FROM runs WHERE job >= low AND job < high AND (stage = 'running'
                         OR batch NOT IN (SELECT name FROM batches WHERE state = 'paused'))
                     ORDER BY job DESC LIMIT 1
                 ) AS found
             )",
        );
        let query = query.bind(column(jobs, |span| span.start)).bind(column(jobs, |span| span.end));
        Ok(query.fetch_one(&self.pool).await?)
    }
}
