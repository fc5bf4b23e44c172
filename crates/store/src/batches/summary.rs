//! What a batch showed.

use std::pin::pin;

use futures::TryStreamExt;
use sqlx::{QueryBuilder, Row as _};
use veriqueue_core::{Job, JobKey};
use veriqueue_summary::{Counter, Row, Summary, Ungroupable};

use crate::jobs::listing::parsed;
use crate::{Result, Store, StoreError};

impl Store {
    /// Reads every report of the batch once.
    pub async fn summary(&self, batch: &str, mut counter: Counter) -> Result<Summary> {
        let unfinished = self.batch(batch).await?.counts.unfinished() as u64;
        let mut query = QueryBuilder::new(
            "SELECT report::text FROM reports WHERE job IN (SELECT job FROM jobs WHERE batch = ",
        );
        query.push_bind(batch).push(")");
        let refused = |error: Ungroupable| StoreError::Invalid(format!("{batch}: {error}"));
        let mut rows = pin!(self.rows(query));
        while let Some(stored) = rows.try_next().await? {
            let row: Row = parsed(stored.get(0))?;
            counter.add(row).map_err(refused)?;
        }
        let mut summary = Summary { unfinished, ..counter.finish(batch).map_err(refused)? };
        for example in &mut summary.worst {
            example.job = self.job_by_key(batch, &example.id).await?;
        }
        for text in summary.draw.iter_mut().flat_map(|draw| &mut draw.texts) {
            text.job = self.job_by_key(batch, &text.id).await?;
        }
        Ok(summary)
    }

    async fn job_by_key(&self, batch: &str, id: &str) -> Result<Option<Job>> {
        match self.job_status(&JobKey::new(batch, id)).await? {
            Some(status) => self.job(status.number).await,
            None => Ok(None),
        }
    }
}
