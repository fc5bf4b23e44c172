//! Putting an edited copy in the place of what came.

use uuid::Uuid;
use veriqueue_input::UNSURE;

use crate::columns::{label, stored_job};
use crate::jobs::admit::admit_copy;
use crate::jobs::locks::lock_letters;
use crate::{Arrival, JobNo, Result, Store, StoreError};

impl Store {
    /// A letter that was a row of a file, as a message. Version 0.1 kept only what it could read.
    pub async fn restated_letter(&self, letter: Uuid) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_as(
            "SELECT restated, CASE WHEN position('{' IN substr(dead_letters.body, 1, 8)) = 0 THEN jobs.body END
             FROM dead_letters LEFT JOIN jobs USING (job) WHERE letter = $1",
        );
        let found: Option<(_, Option<Vec<u8>>)> =
            query.bind(letter).fetch_optional(&self.pool).await?;
        let (restated, remains): (Option<Vec<u8>>, _) = found.unwrap_or_default();
        Ok(restated.or_else(|| {
            let mut remains = stored_job(&remains?)?;
            remains.ignored.insert(UNSURE[0].into(), UNSURE[1].into());
            Some(remains.to_json())
        }))
    }

    /// Queues a valid `copy` and closes the open letter, or else changes nothing. Under the id of the
    /// letter's own job, the copy is that job's next revision.
    pub async fn mend(&self, letter: Uuid, copy: &Arrival, actor: &str) -> Result<()> {
        let refuse = |why: &str| Err(StoreError::Conflict(why.into()));
        let batch = copy.job().map(|job| &*job.batch);
        self.permit([batch].into_iter()).await?;
        let mut tx = self.pool.begin().await?;
        lock_letters(&mut tx, &[letter]).await?;
        // The letter keeps what came, which its job is about to lose.
        let found = sqlx::query_as(
            "UPDATE dead_letters SET body = coalesce(body, (SELECT body FROM jobs WHERE job = dead_letters.job))
             WHERE letter = $1 AND state = 'open'
             RETURNING job, EXISTS (SELECT FROM batches WHERE name = $2 AND state = 'cancelled')",
        );
        let found: Option<(Option<JobNo>, bool)> =
            found.bind(letter).bind(batch).fetch_optional(&mut *tx).await?;
        let own = match found {
            None => return refuse("the letter has been closed"),
            Some((_, true)) => return refuse("its batch is cancelled; run `batch resume` first"),
            Some((own, false)) => own,
        };
        let Some(copy) = admit_copy(&mut tx, copy, own).await? else {
            return refuse("the batch already has this id; give the copy another");
        };
        let close = sqlx::query(
            "WITH closed AS (
                 UPDATE dead_letters SET copy = $3, state = 'replayed', closed_at = now()
                 WHERE letter = $1 RETURNING letter, job, batch
             )
             INSERT INTO actions (actor, action, letter, job, batch) SELECT $2, 'edit', * FROM closed",
        );
        close.bind(letter).bind(label(actor)).bind(copy).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }
}
