//! What `erase` and `prune` do to traces that are not jobs yet.

use crate::columns::{column, label};
use crate::connect::Connection;
use crate::{ErasureSubject, Prune, Result, Store};

/// The batch and the id.
type TraceKey = (String, String);

impl Store {
    /// Deletes the spans of the subject's open traces, and returns how many traces those were.
    /// Each leaves a tombstone, or its remaining spans would make a job that names no owner.
    ///
    /// Call this before looking for jobs: a trace that is being closed is then found as its job.
    pub(crate) async fn erase_traces(
        &self,
        subject: ErasureSubject<'_>,
        actor: &str,
        dry_run: bool,
    ) -> Result<i64> {
        let query = match subject {
            ErasureSubject::Letters(_) => return Ok(0),
            ErasureSubject::Owner(owner) => sqlx::query_as(
                "SELECT batch, trace_id FROM traces
                 WHERE (batch, trace_id) IN (SELECT batch, trace_id FROM spans WHERE owner = $1)
                 ORDER BY batch, trace_id FOR UPDATE",
            )
            .bind(label(owner)),
            ErasureSubject::Id { id, batch } => sqlx::query_as(
                "SELECT batch, trace_id FROM traces
                 WHERE trace_id = $1 AND ($2::text IS NULL OR batch = $2) AND due_at IS NOT NULL
                 ORDER BY batch, trace_id FOR UPDATE",
            )
            .bind(id)
            .bind(batch),
        };
        let mut tx = self.pool.begin().await?;
        let traces: Vec<TraceKey> = query.fetch_all(&mut *tx).await?;
        if !dry_run {
            delete_spans(&mut tx, &traces).await?;
            sqlx::query(
                "WITH tombstones AS (
                     UPDATE traces SET due_at = NULL, bytes = 0
                     WHERE (batch, trace_id) IN (SELECT * FROM unnest($1::text[], $2::text[]))
                     RETURNING batch
                 )
                 INSERT INTO actions (actor, action, batch) SELECT $3, 'erase', batch FROM tombstones",
            )
            .bind(column(&traces, |(batch, _)| batch.as_str()))
            .bind(column(&traces, |(_, trace_id)| trace_id.as_str()))
            .bind(label(actor))
            .execute(&mut *tx)
            .await?;
        }
        tx.commit().await?;
        Ok(traces.len() as i64)
    }

    /// Deletes the old traces that no server has closed, and returns how many. One that had a span
    /// within a day stays whatever the cut-off, as an unfinished job does.
    pub(crate) async fn prune_traces(&self, how: Prune<'_>) -> Result<i64> {
        let mut tx = self.pool.begin().await?;
        let old = sqlx::query_as(
            "SELECT batch, trace_id FROM traces
             WHERE last_span_at < least($1, now() - interval '1 day') AND due_at IS NOT NULL
               AND ($2::text IS NULL OR batch = $2)
             ORDER BY batch, trace_id FOR UPDATE",
        );
        let traces: Vec<TraceKey> =
            old.bind(how.before).bind(how.batch).fetch_all(&mut *tx).await?;
        if !how.dry_run {
            delete_spans(&mut tx, &traces).await?;
            sqlx::query(
                "DELETE FROM traces
                 WHERE (batch, trace_id) IN (SELECT * FROM unnest($1::text[], $2::text[]))",
            )
            .bind(column(&traces, |(batch, _)| batch.as_str()))
            .bind(column(&traces, |(_, trace_id)| trace_id.as_str()))
            .execute(&mut *tx)
            .await?;
        }
        tx.commit().await?;
        Ok(traces.len() as i64)
    }
}

async fn delete_spans(tx: &mut Connection, traces: &[TraceKey]) -> Result<()> {
    let query = sqlx::query(
        "DELETE FROM spans WHERE (batch, trace_id) IN (SELECT * FROM unnest($1::text[], $2::text[]))",
    )
    .bind(column(traces, |(batch, _)| batch.as_str()))
    .bind(column(traces, |(_, trace_id)| trace_id.as_str()));
    query.execute(tx).await?;
    Ok(())
}
