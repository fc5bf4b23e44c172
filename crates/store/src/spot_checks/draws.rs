//! Keeping a draw, and handing out its texts.

use chrono::{DateTime, Utc};
use veriqueue_model::Job;
use veriqueue_summary::Draw;

use crate::columns::{column, stored_job};
use crate::{Result, Store, StoreError};

/// How far the labelling of a draw has come.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct DrawStatus {
    pub draw: String,
    pub batches: Vec<String>,
    pub created_at: DateTime<Utc>,
    pub labelled: i64,
    /// The texts with no label, but for those that were erased.
    pub waiting: i64,
}

/// A drawn text, with nothing that would give its verdict away.
pub struct BlindText {
    /// The name by which a label refers to the text.
    pub ticket: String,
    pub job: Job,
}

/// Selects [`DrawStatus`] for the draw `$1`, or with null for the newest `$2` draws.
const STATUSES: &str = "
    SELECT chosen.*, labelled, waiting FROM (
        SELECT draw, array_agg(batch ORDER BY batch) AS batches, min(created_at) AS created_at
        FROM draws WHERE $1::text IS NULL OR draw = $1 GROUP BY draw ORDER BY 3 DESC LIMIT $2
    ) AS chosen, LATERAL (
        SELECT count(is_faulty) AS labelled,
               count(*) FILTER (WHERE is_faulty IS NULL AND (
                   SELECT body IS NOT NULL FROM jobs WHERE job = drawn_texts.job)) AS waiting
        FROM drawn_texts WHERE draw = chosen.draw
    ) AS texts
    ORDER BY created_at DESC";

pub(super) fn no_draw(name: &str) -> StoreError {
    StoreError::NotFound(format!("spot check `{}`", name.escape_debug()))
}

impl Store {
    /// Keeping the same draw again changes nothing. A text keeps the label that it got in another
    /// draw from the same jobs.
    pub async fn add_draw(&self, draw: &Draw) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        sqlx::query(
            "INSERT INTO draws (draw, batch, ended_by) SELECT $1, * FROM unnest($2::text[], $3::timestamptz[])
             ON CONFLICT DO NOTHING",
        )
        .bind(&draw.name)
        .bind(Vec::from_iter(draw.ended_by.keys().cloned()))
        .bind(Vec::from_iter(draw.ended_by.values().copied()))
        .execute(&mut *tx)
        .await?;
        sqlx::query(
            "INSERT INTO drawn_texts
             SELECT drawn.ticket, draws.draw, jobs.job, jobs.batch, draws.ended_by, is_faulty, labelled_by
             FROM unnest($2::text[], $3::text[], $4::text[]) AS drawn (ticket, batch, id)
             JOIN jobs ON jobs.batch = drawn.batch AND jobs.id = drawn.id
             JOIN draws ON draws.draw = $1 AND draws.batch = drawn.batch
             LEFT JOIN LATERAL (
                 SELECT is_faulty, labelled_by FROM drawn_texts
                 WHERE job = jobs.job AND ended_by = draws.ended_by LIMIT 1
             ) AS earlier ON true
             ON CONFLICT DO NOTHING",
        )
        .bind(&draw.name)
        .bind(column(&draw.texts, |text| text.ticket.as_str()))
        .bind(column(&draw.texts, |text| text.batch.as_str()))
        .bind(column(&draw.texts, |text| text.id.as_str()))
        .execute(&mut *tx)
        .await?;
        Ok(tx.commit().await?)
    }

    /// The newest first.
    pub async fn draws(&self, most: i64) -> Result<Vec<DrawStatus>> {
        Ok(sqlx::query_as(STATUSES).bind(None::<&str>).bind(most).fetch_all(&self.pool).await?)
    }

    pub async fn draw(&self, name: &str) -> Result<DrawStatus> {
        let found = sqlx::query_as(STATUSES).bind(name).bind(1_i64).fetch_optional(&self.pool);
        found.await?.ok_or_else(|| no_draw(name))
    }

    /// The waiting text that follows the ticket `after`, going round at the end. Each `session` has
    /// a random order of its own, so that two people seldom read the same text.
    pub async fn next_to_label(
        &self,
        draw: &str,
        session: &str,
        after: Option<&str>,
    ) -> Result<Option<BlindText>> {
        let query = sqlx::query_scalar(
            "SELECT ticket FROM drawn_texts
             WHERE draw = $1 AND is_faulty IS NULL
               AND (SELECT body IS NOT NULL FROM jobs WHERE job = drawn_texts.job)
             ORDER BY hashtext($2 || ticket) <= hashtext($2 || $3), hashtext($2 || ticket) LIMIT 1",
        );
        let query = query.bind(draw).bind(session).bind(after);
        let Some(ticket): Option<String> = query.fetch_optional(&self.pool).await? else {
            return Ok(None);
        };
        self.text_of(&ticket).await
    }

    /// `None` if it was erased or pruned.
    pub async fn text_of(&self, ticket: &str) -> Result<Option<BlindText>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM drawn_texts JOIN jobs USING (job) WHERE ticket = $1 AND body IS NOT NULL",
        );
        let body: Option<Vec<u8>> = query.bind(ticket).fetch_optional(&self.pool).await?;
        let job = body.and_then(|body| stored_job(&body));
        Ok(job.map(|job| BlindText { ticket: ticket.into(), job }))
    }

    /// Deletes the draws whose batch or texts have all been pruned.
    pub(crate) async fn prune_draws(&self) -> Result<()> {
        let query = sqlx::query(
            "DELETE FROM draws WHERE NOT EXISTS (SELECT FROM batches WHERE name = draws.batch)
                                  OR NOT EXISTS (SELECT FROM drawn_texts WHERE draw = draws.draw)",
        );
        query.execute(&self.pool).await?;
        Ok(())
    }
}
