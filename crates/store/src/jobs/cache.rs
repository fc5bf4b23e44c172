//! The reply cache: a request that was answered validly is not paid for twice.

use uuid::Uuid;
use veriqueue_model::{CacheKey, CallRecord};

use crate::columns::column;
use crate::connect::like_patterns;
use crate::jobs::calls::calls_of;
use crate::{Result, RunRow, Store};

impl Store {
    /// The valid replies that a run had before it was handed back.
    pub async fn earlier_replies(&self, run: &RunRow) -> Result<Vec<CallRecord>> {
        let calls = calls_of(&mut *self.pool.acquire().await?, run.job).await?;
        let own = calls.into_iter().filter(|call| call.revision == run.revision);
        Ok(own.map(|call| call.record).filter(|record| record.cache_key.is_some()).collect())
    }

    /// A valid reply to each request that has had one, in the same order. Each request names its batch.
    ///
    /// A free reply shows that somebody sent the same text before. So it is used only if every token
    /// that can see the asking batch can also see the batch that it came from.
    pub async fn recall(&self, requests: &[(String, CacheKey)]) -> Result<Vec<Option<String>>> {
        let replies: Vec<Option<Vec<u8>>> = sqlx::query_scalar(concat!(
            "WITH teams AS MATERIALIZED (
                 SELECT DISTINCT ",
            like_patterns!("batches"),
            " AS patterns
                 FROM tokens WHERE batches IS NOT NULL AND revoked_at IS NULL
             )
             SELECT (
                 SELECT reply FROM replies WHERE cache_key = wanted.key AND NOT EXISTS (
                     SELECT FROM teams WHERE wanted.batch LIKE ANY (patterns)
                        AND ((SELECT batch FROM jobs WHERE job = replies.job) LIKE ANY (patterns)) IS NOT TRUE
                     OFFSET 0
                 ) LIMIT 1
             )
             FROM unnest($1::text[], $2::uuid[]) AS wanted (batch, key)",
        ))
        .bind(column(requests, |(batch, _)| batch.as_str()))
        .bind(column(requests, |(_, key)| Uuid::from_bytes(key.0)))
        .fetch_all(&self.pool)
        .await?;
        Ok(replies.into_iter().map(|reply| String::from_utf8(reply?).ok()).collect())
    }
}
