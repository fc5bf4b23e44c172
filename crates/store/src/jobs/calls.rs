//! The audit rows of calls to a judge, and the raw replies beside them.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::Row;
use sqlx::postgres::PgRow;
use uuid::Uuid;
use veriqueue_model::{CacheKey, CallRecord, Job, Tokens};

use crate::columns::{column, label};
use crate::connect::Connection;
use crate::{Claim, JobNo, Result};

/// A call that is to be audited.
#[derive(Debug)]
pub struct CallToAudit {
    pub(crate) job: JobNo,
    pub(crate) token: Option<i64>,
    revision: i32,
    subject: Arc<Job>,
    id: Uuid,
    reservation: Option<Uuid>,
    pub(crate) record: CallRecord,
}

impl CallToAudit {
    /// The true cost takes the place of the reservation in the same transaction.
    pub fn new(claim: &Claim, record: CallRecord, reservation: Option<Uuid>) -> Self {
        Self {
            job: claim.run.job,
            token: claim.run.token,
            revision: claim.run.revision,
            subject: claim.job.clone(),
            id: Uuid::now_v7(),
            reservation,
            record,
        }
    }

    /// A deferred call had its id, and any reservation under it, before it was sent.
    pub fn deferred(claim: &Claim, record: CallRecord, id: Uuid) -> Self {
        Self { id, ..Self::new(claim, record, Some(id)) }
    }
}

/// One audited call. `reply` and `errors` are empty once the job is erased.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AuditRow {
    pub at: DateTime<Utc>,
    /// The run that made it: 1, then higher for each replay.
    pub revision: i32,
    pub generation_id: Option<String>,
    #[serde(flatten)]
    pub record: CallRecord,
}

const ADD: &str = r#"
    WITH made AS (
        SELECT * FROM unnest(
            $1::bigint[], $2::uuid[], $3::text[], $4::text[], $5::text[], $6::integer[], $7::text[],
            $8::integer[], $9::boolean[], $10::text[], $11::text[], $12::text[], $13::text[],
            $14::text[], $15::text[], $16::bigint[], $17::bigint[], $18::bigint[], $19::bigint[],
            $20::bigint[], $21::bigint[], $22::float8[])
    ), audited AS (
        INSERT INTO calls (job, call, batch, id, generation_id, revision, "check", attempt, repair,
                           judge, model, prompt_version, text_sha256, evidence_sha256, result,
                           latency_ms, input_tokens, cached_input_tokens, cache_write_tokens,
                           output_tokens, reasoning_tokens, cost_usd)
        SELECT * FROM made ON CONFLICT DO NOTHING
    ), settled AS (
        DELETE FROM reservations WHERE call = ANY ($23)
    )
    INSERT INTO replies (job, call, cache_key, reply, errors)
    SELECT * FROM unnest($24::bigint[], $25::uuid[], $26::uuid[], $27::bytea[], $28::text[])
    ON CONFLICT DO NOTHING"#;

/// A reply is kept only for an `unfinished` job, so a late one cannot bring erased text back.
pub(crate) async fn add_calls(
    tx: &mut Connection,
    calls: &[&CallToAudit],
    unfinished: impl Fn(JobNo) -> bool,
) -> Result<()> {
    if calls.is_empty() {
        return Ok(());
    }
    let replies: Vec<_> = calls.iter().filter(|call| unfinished(call.job)).collect();
    // A provider may claim any count, and one that overflowed would spoil the batch's sums.
    let tokens = |count: fn(&Tokens) -> u64| {
        column(calls, |call| count(&call.record.tokens).min(u32::MAX.into()) as i64)
    };
    let errors = |record: &CallRecord| {
        (!record.errors.is_empty()).then(|| serde_json::json!(record.errors).to_string())
    };
    sqlx::query(ADD)
        .bind(column(calls, |call| call.job))
        .bind(column(calls, |call| call.id))
        .bind(column(calls, |call| call.subject.batch.as_str()))
        .bind(column(calls, |call| call.subject.id.as_str()))
        .bind(column(calls, |call| call.subject.generation_id.as_deref().map(label)))
        .bind(column(calls, |call| call.revision))
        .bind(column(calls, |call| call.record.check.as_str()))
        .bind(column(calls, |call| call.record.attempt as i32))
        .bind(column(calls, |call| call.record.repair))
        .bind(column(calls, |call| label(&call.record.judge)))
        .bind(column(calls, |call| call.record.model.as_deref().map(label)))
        .bind(column(calls, |call| call.record.prompt_version.as_str()))
        .bind(column(calls, |call| call.record.text_sha256.as_str()))
        .bind(column(calls, |call| call.record.evidence_sha256.as_deref()))
        .bind(column(calls, |call| call.record.result.as_str()))
        .bind(column(calls, |call| i64::from(call.record.latency_ms)))
        .bind(tokens(|tokens| tokens.input))
        .bind(tokens(|tokens| tokens.cached_input))
        .bind(tokens(|tokens| tokens.cache_write))
        .bind(tokens(|tokens| tokens.output))
        .bind(tokens(|tokens| tokens.reasoning))
        .bind(column(calls, |call| call.record.cost_usd))
        .bind(calls.iter().filter_map(|call| call.reservation).collect::<Vec<_>>())
        .bind(column(&replies, |call| call.job))
        .bind(column(&replies, |call| call.id))
        .bind(column(&replies, |call| call.record.cache_key.map(|key| Uuid::from_bytes(key.0))))
        .bind(column(&replies, |call| call.record.reply.as_deref().map(str::as_bytes)))
        .bind(column(&replies, |call| errors(&call.record)))
        .execute(tx)
        .await?;
    Ok(())
}

/// A job's calls, oldest first.
pub(crate) async fn calls_of(connection: &mut Connection, job: JobNo) -> Result<Vec<AuditRow>> {
    let query =
        "SELECT * FROM calls LEFT JOIN replies USING (job, call) WHERE job = $1 ORDER BY call";
    Ok(sqlx::query(query).bind(job).try_map(audit_row).fetch_all(connection).await?)
}

fn audit_row(row: PgRow) -> sqlx::Result<AuditRow> {
    let count = |name| row.try_get::<i64, _>(name).map(|count| count as u64);
    let errors: Option<&str> = row.try_get("errors")?;
    let reply: Option<&[u8]> = row.try_get("reply")?;
    let result = row.try_get::<&str, _>("result")?.parse();
    let record = CallRecord {
        check: row.try_get("check")?,
        attempt: row.try_get::<i32, _>("attempt")? as u32,
        repair: row.try_get("repair")?,
        judge: row.try_get("judge")?,
        model: row.try_get("model")?,
        prompt_version: row.try_get("prompt_version")?,
        text_sha256: row.try_get("text_sha256")?,
        evidence_sha256: row.try_get("evidence_sha256")?,
        result: result.map_err(|error: String| sqlx::Error::Decode(error.into()))?,
        errors: serde_json::from_str(errors.unwrap_or("[]")).map_err(sqlx::Error::decode)?,
        latency_ms: count("latency_ms")? as u32,
        tokens: Tokens {
            input: count("input_tokens")?,
            cached_input: count("cached_input_tokens")?,
            cache_write: count("cache_write_tokens")?,
            output: count("output_tokens")?,
            reasoning: count("reasoning_tokens")?,
        },
        cost_usd: row.try_get("cost_usd")?,
        reply: reply.map(|reply| String::from_utf8_lossy(reply).into()),
        cache_key: row
            .try_get::<Option<Uuid>, _>("cache_key")?
            .map(|key| CacheKey(key.into_bytes())),
    };
    Ok(AuditRow {
        at: row.try_get("at")?,
        revision: row.try_get("revision")?,
        generation_id: row.try_get("generation_id")?,
        record,
    })
}
