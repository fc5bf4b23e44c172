//! API tokens and console sessions. Only a hash of each secret is stored.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;
use uuid::Uuid;
use veriqueue_model::{sha256_hex, string_enum};

use crate::columns::label;
use crate::{Result, Store, StoreError};

string_enum! {
    /// What a token may do.
    Role { Submit, Read, Review, Operate }
}

#[derive(Debug, Clone, Serialize, sqlx::FromRow)]
pub struct Token {
    pub id: Uuid,
    /// The audit records this as the actor.
    pub name: String,
    #[sqlx(try_from = "String")]
    pub role: Role,
    /// The patterns of the batches that it is confined to; with none, it reaches every batch.
    pub batches: Option<Vec<String>>,
    pub created_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
}

impl Store {
    /// Secrets are long and random, so a fast hash protects them as well as a slow one would.
    pub async fn add_token(
        &self,
        secret: &str,
        role: Role,
        name: Option<&str>,
        batches: Option<&[String]>,
    ) -> Result<Token> {
        let id = Uuid::new_v4();
        let name = match name {
            Some(name) => label(name),
            None => format!("{role}-{:08x}", id.as_fields().0),
        };
        let query = sqlx::query_as(
            "INSERT INTO tokens (id, name, role, sha256, batches) VALUES ($1, $2, $3, $4, $5) RETURNING *",
        );
        let query = query.bind(id).bind(name).bind(role.as_str());
        let query = query.bind(sha256_hex(secret)).bind(batches);
        Ok(query.fetch_one(&self.pool).await?)
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        Ok(sqlx::query_as("SELECT * FROM tokens ORDER BY created_at").fetch_all(&self.pool).await?)
    }

    /// Revokes the live tokens with this id, name or secret, and so ends their sessions.
    pub async fn revoke_tokens(&self, which: &str) -> Result<Vec<Token>> {
        let query = sqlx::query_as(
            "UPDATE tokens SET revoked_at = now()
             WHERE revoked_at IS NULL AND (id::text = $1 OR name = $1 OR sha256 = $2) RETURNING *",
        );
        let revoked = query.bind(which).bind(sha256_hex(which)).fetch_all(&self.pool).await?;
        if revoked.is_empty() {
            return Err(StoreError::NotFound("live token with that id, name or secret".into()));
        }
        Ok(revoked)
    }

    pub async fn live_token(&self, secret: &str) -> Result<Option<Token>> {
        let query = sqlx::query_as("SELECT * FROM tokens WHERE sha256 = $1 AND revoked_at IS NULL");
        Ok(query.bind(sha256_hex(secret)).fetch_optional(&self.pool).await?)
    }

    pub async fn start_session(&self, secret: &str, token: &Token, lasts: Duration) -> Result<()> {
        let query = sqlx::query(
            "WITH expired AS (DELETE FROM sessions WHERE expires_at < now())
             INSERT INTO sessions (sha256, token, expires_at) VALUES ($1, $2, now() + $3)",
        );
        let hash = sha256_hex(secret);
        query.bind(hash).bind(token.id).bind(lasts).execute(&self.pool).await?;
        Ok(())
    }

    /// The token behind a session, while both are live.
    pub async fn session_token(&self, secret: &str) -> Result<Option<Token>> {
        let query = sqlx::query_as(
            "SELECT tokens.* FROM sessions JOIN tokens ON id = token
             WHERE sessions.sha256 = $1 AND expires_at > now() AND revoked_at IS NULL",
        );
        Ok(query.bind(sha256_hex(secret)).fetch_optional(&self.pool).await?)
    }

    pub async fn end_session(&self, secret: &str) -> Result<()> {
        let query = sqlx::query("DELETE FROM sessions WHERE sha256 = $1").bind(sha256_hex(secret));
        query.execute(&self.pool).await?;
        Ok(())
    }
}
