//! Stores the spans of one request.

use std::collections::HashMap;
use std::time::Duration;

use veriqueue_input::SpanHeader;

use crate::columns::{column, label};
use crate::connect::Connection;
use crate::{Result, Store};

pub struct NewSpan {
    pub header: SpanHeader,
    pub json: String,
}

/// How spans are taken in.
#[derive(Debug, Clone, Copy)]
pub struct SpanPolicy {
    /// How long after its last span a trace is due, once its root has come.
    pub settle: Duration,
    /// The same, without its root.
    pub timeout: Duration,
    /// A trace that is larger takes no more spans.
    pub trace_bytes: usize,
    pub may_open_traces: bool,
}

/// What became of the spans of one request.
#[derive(Debug, Clone, Copy, Default)]
pub struct SpanCounts {
    pub stored: u64,
    /// Their trace is open, and has them already.
    pub repeated: u64,
    /// Their trace is a job already, or was erased.
    pub late: u64,
    pub too_large: u64,
    /// They would have opened a trace, which the policy forbade.
    pub no_room: u64,
}

#[derive(sqlx::FromRow)]
struct LockedTrace {
    trace_id: String,
    bytes: i64,
    is_erased: bool,
}

impl Store {
    /// Calling again with the same spans is safe.
    pub async fn add_spans(
        &self,
        batch: &str,
        spans: &[NewSpan],
        policy: SpanPolicy,
    ) -> Result<SpanCounts> {
        self.permit([Some(batch)].into_iter()).await?;
        let mut trace_ids = column(spans, |span| span.header.trace_id.as_str());
        trace_ids.sort_unstable();
        trace_ids.dedup();

        let mut tx = self.pool.begin().await?;
        let traces = lock_traces(&mut tx, batch, &trace_ids, policy).await?;
        // Asked after the locks are held, so that it sees a job that was being made meanwhile.
        let job_ids = known_jobs(&mut tx, batch, &trace_ids).await?;

        let mut counts = SpanCounts::default();
        let mut wanted = Vec::new();
        for span in spans {
            let trace_id = &span.header.trace_id;
            match traces.get(trace_id) {
                _ if job_ids.binary_search(trace_id).is_ok() => counts.late += 1,
                Some(trace) if trace.is_erased => counts.late += 1,
                Some(trace) if trace.bytes as usize > policy.trace_bytes => counts.too_large += 1,
                Some(_) => wanted.push(span),
                None => counts.no_room += 1,
            }
        }
        counts.stored = insert(&mut tx, batch, &wanted, policy).await?;
        counts.repeated = wanted.len() as u64 - counts.stored;
        tx.commit().await?;
        Ok(counts)
    }

    /// How many traces wait for more spans, or for their jobs.
    pub async fn open_traces(&self) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT count(*) FROM traces WHERE due_at IS NOT NULL");
        Ok(query.persistent(false).fetch_one(&self.pool).await?)
    }
}

/// Locks the traces that are open, and opens the others if the policy allows.
async fn lock_traces(
    tx: &mut Connection,
    batch: &str,
    trace_ids: &[&str],
    policy: SpanPolicy,
) -> Result<HashMap<String, LockedTrace>> {
    // The update changes nothing. It is there to lock and return a row that exists already.
    let query = sqlx::query_as(
        r#"INSERT INTO traces (batch, trace_id, due_at)
           SELECT $1, id, now() + make_interval(secs => $3) FROM unnest($2::text[]) AS id
           WHERE $4 OR EXISTS (SELECT FROM traces WHERE batch = $1 AND trace_id = id)
           ORDER BY id COLLATE "C"
           ON CONFLICT (batch, trace_id) DO UPDATE SET bytes = traces.bytes
           RETURNING trace_id, bytes, due_at IS NULL AS is_erased"#,
    )
    .persistent(false)
    .bind(batch)
    .bind(trace_ids)
    .bind(policy.timeout.as_secs_f64())
    .bind(policy.may_open_traces);
    let traces: Vec<LockedTrace> = query.fetch_all(tx).await?;
    Ok(traces.into_iter().map(|trace| (trace.trace_id.clone(), trace)).collect())
}

/// The traces that are jobs already, in order. Any row that was just opened for one is taken back.
async fn known_jobs(tx: &mut Connection, batch: &str, trace_ids: &[&str]) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "WITH known AS (
             SELECT job.id FROM unnest($2::text[]) AS wanted,
             LATERAL (SELECT id FROM jobs WHERE batch = $1 AND id = wanted LIMIT 1) AS job
         ), taken_back AS (
             DELETE FROM traces
             WHERE batch = $1 AND trace_id = ANY (ARRAY(TABLE known)) AND bytes = 0 AND due_at IS NOT NULL
         )
         SELECT id FROM known ORDER BY id",
    );
    Ok(query.persistent(false).bind(batch).bind(trace_ids).fetch_all(tx).await?)
}

/// Adds the spans `$2` to `$5` to the batch `$1`, and counts those that were new. `grown` makes
/// each trace that gained one due in `$7` seconds if it has its root, and otherwise in `$8`. `$6`
/// is the traces whose root is among these spans.
const INSERT_SPANS: &str = "
    WITH stored AS (
        INSERT INTO spans (batch, trace_id, span_id, owner, body)
        SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[])
        ON CONFLICT DO NOTHING
        RETURNING trace_id, octet_length(body) AS size
    ), added AS (
        SELECT trace_id AS id, sum(size) AS size, trace_id = ANY ($6::text[]) AS is_rooted
        FROM stored GROUP BY trace_id
    ), grown AS (
        UPDATE traces
        SET bytes = bytes + size, has_root = has_root OR is_rooted, last_span_at = now(),
            due_at = now() + make_interval(secs => CASE WHEN has_root OR is_rooted THEN $7 ELSE $8 END)
        FROM added WHERE batch = $1 AND trace_id = id AND trace_id = ANY ($2)
    )
    SELECT count(*) FROM stored";

/// Returns how many were new. Only a new span puts its trace's due time off.
async fn insert(
    tx: &mut Connection,
    batch: &str,
    spans: &[&NewSpan],
    policy: SpanPolicy,
) -> Result<u64> {
    let roots = spans.iter().filter(|span| span.header.is_root);
    let rooted_traces: Vec<_> = roots.map(|span| span.header.trace_id.as_str()).collect();
    let query = sqlx::query_scalar(INSERT_SPANS)
        .persistent(false)
        .bind(batch)
        .bind(column(spans, |span| span.header.trace_id.as_str()))
        .bind(column(spans, |span| span.header.span_id.as_str()))
        .bind(column(spans, |span| span.header.owner.as_deref().map(label)))
        .bind(column(spans, |span| span.json.as_str()))
        .bind(rooted_traces)
        .bind(policy.settle.as_secs_f64())
        .bind(policy.timeout.as_secs_f64());
    let stored: i64 = query.fetch_one(tx).await?;
    Ok(stored as u64)
}
