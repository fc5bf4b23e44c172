//! The reply cache: a request that was answered validly is not paid for twice.

use uuid::Uuid;
use veriqueue_core::CacheKey;

use crate::columns::column;
use crate::{Result, Store};

impl Store {
    /// A valid reply to each request that has had one, in the same order.
    pub async fn recall(&self, keys: &[CacheKey]) -> Result<Vec<Option<String>>> {
        let replies: Vec<Option<Vec<u8>>> = sqlx::query_scalar(
            "SELECT (SELECT reply FROM replies WHERE cache_key = wanted LIMIT 1)
             FROM unnest($1::uuid[]) AS wanted",
        )
        .bind(column(keys, |key| Uuid::from_bytes(key.0)))
        .fetch_all(&self.pool)
        .await?;
        Ok(replies.into_iter().map(|reply| String::from_utf8(reply?).ok()).collect())
    }
}
