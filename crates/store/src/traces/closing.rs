//! Hands out the traces that are due, and replaces each with its job.

use std::time::Duration;

use crate::columns::column;
use crate::connect::Connection;
use crate::jobs::admit::admit_within;
use crate::{Arrival, Result, Store};

/// After this, another server takes up the traces that a stopped one was reading.
const LEASE: Duration = Duration::from_secs(15);
const GROUP_TRACES: i64 = 200;
/// A group ends with the trace that takes it past this size.
const GROUP_BYTES: i64 = 4 << 20;

#[derive(sqlx::FromRow)]
pub struct DueTrace {
    pub batch: String,
    pub trace_id: String,
    /// Whether it has had no new span for the whole time-out.
    pub has_timed_out: bool,
    pub spans: Vec<String>,
}

/// What to do with a trace that has been read.
pub enum TraceOutcome {
    Job(Box<Arrival>),
    /// It has no answer yet, and is read again at its time-out or its next span.
    Wait,
    /// It never got an answer.
    Drop,
}

/// Takes up to `$1` due traces, until they pass `$2` bytes, puts their due time off by `$3`, and
/// selects [`DueTrace`]. `$4` is the time-out in seconds.
const TAKE_DUE: &str = "
    WITH due AS (
        SELECT ctid AS place, bytes, due_at FROM traces WHERE due_at <= now()
        ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED
    ), sized AS (
        SELECT place, sum(bytes) OVER (ORDER BY due_at, place) - bytes AS bytes_before FROM due
    )
    UPDATE traces SET due_at = now() + $3
    WHERE ctid = ANY (ARRAY(SELECT place FROM sized WHERE bytes_before < $2))
    RETURNING batch, trace_id, last_span_at + make_interval(secs => $4) <= now() AS has_timed_out,
              ARRAY(SELECT body FROM spans
                    WHERE spans.batch = traces.batch AND spans.trace_id = traces.trace_id
                    ORDER BY span_id) AS spans";

/// Deletes the traces with the batches `$1` and ids `$2`, and their spans. Those with the batches
/// `$3` and ids `$4` become due `$5` seconds after their last span.
const CLOSE: &str = "
    WITH finished AS (
        SELECT * FROM unnest($1::text[], $2::text[])
    ), spans_deleted AS (
        DELETE FROM spans
        WHERE batch = ANY ($1) AND trace_id = ANY ($2) AND (batch, trace_id) IN (TABLE finished)
    ), traces_deleted AS (
        DELETE FROM traces
        WHERE batch = ANY ($1) AND trace_id = ANY ($2) AND (batch, trace_id) IN (TABLE finished)
    )
    UPDATE traces SET due_at = last_span_at + make_interval(secs => $5)
    WHERE batch = ANY ($3) AND trace_id = ANY ($4)
      AND (batch, trace_id) IN (SELECT * FROM unnest($3::text[], $4::text[]))";

impl Store {
    /// The next group of due traces. Other servers leave them alone for a while.
    pub async fn take_due_traces(&self, timeout: Duration) -> Result<Vec<DueTrace>> {
        let query = sqlx::query_as(TAKE_DUE)
            .persistent(false)
            .bind(GROUP_TRACES)
            .bind(GROUP_BYTES)
            .bind(LEASE)
            .bind(timeout.as_secs_f64());
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Carries out the outcomes, and returns those that were. A trace that has gained a span, or was
    /// erased or closed, since it was read is left as it is.
    ///
    /// A job is added in the transaction that deletes its spans, so no crash loses or repeats it.
    pub async fn close_traces<'a>(
        &self,
        traces: &'a [(DueTrace, TraceOutcome)],
        timeout: Duration,
    ) -> Result<Vec<&'a TraceOutcome>> {
        let mut tx = self.pool.begin().await?;
        let mut arrivals = Vec::new();
        let mut finished = Vec::new();
        let mut waiting = Vec::new();
        let mut carried_out = Vec::new();
        for position in lock_unchanged(&mut tx, traces).await? {
            let (trace, outcome) = &traces[position as usize];
            match outcome {
                TraceOutcome::Job(arrival) => {
                    arrivals.push(&**arrival);
                    finished.push(trace);
                }
                TraceOutcome::Drop => finished.push(trace),
                TraceOutcome::Wait => waiting.push(trace),
            }
            carried_out.push(outcome);
        }
        admit_within(&mut tx, &arrivals).await?;
        sqlx::query(CLOSE)
            .persistent(false)
            .bind(column(&finished, |trace| trace.batch.as_str()))
            .bind(column(&finished, |trace| trace.trace_id.as_str()))
            .bind(column(&waiting, |trace| trace.batch.as_str()))
            .bind(column(&waiting, |trace| trace.trace_id.as_str()))
            .bind(timeout.as_secs_f64())
            .execute(&mut *tx)
            .await?;
        tx.commit().await?;
        Ok(carried_out)
    }
}

/// Locks the traces that still have just the spans that were read, and gives their positions.
async fn lock_unchanged(
    tx: &mut Connection,
    traces: &[(DueTrace, TraceOutcome)],
) -> Result<Vec<i64>> {
    let size = |trace: &DueTrace| trace.spans.iter().map(String::len).sum::<usize>() as i64;
    let query = sqlx::query_scalar(
        "SELECT position - 1 FROM traces
         JOIN unnest($1::text[], $2::text[], $3::bigint[]) WITH ORDINALITY
              AS read (batch, trace_id, bytes, position) USING (batch, trace_id, bytes)
         WHERE traces.batch = ANY ($1) AND traces.trace_id = ANY ($2) AND due_at IS NOT NULL
         ORDER BY traces.batch, traces.trace_id FOR UPDATE OF traces",
    )
    .persistent(false)
    .bind(column(traces, |(trace, _)| trace.batch.as_str()))
    .bind(column(traces, |(trace, _)| trace.trace_id.as_str()))
    .bind(column(traces, |(trace, _)| size(trace)));
    Ok(query.fetch_all(tx).await?)
}
