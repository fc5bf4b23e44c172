//! Putting a mended row in the place of what came.

use uuid::Uuid;
use veriqueue_input::{Mended, Reader, UNSURE, holds_text, id_of_bytes};
use veriqueue_model::{Job, Rejection};

use crate::columns::{label, stored_job};
use crate::connect::Connection;
use crate::jobs::admit::{admit_new, take_over};
use crate::jobs::locks::lock_letters;
use crate::{Arrival, JobNo, Result, Store, StoreError};

const EDIT: &str = "edit";
const ID_TAKEN: &str = "the batch already has this id";

/// An open letter that this transaction has locked.
#[derive(sqlx::FromRow)]
struct OpenLetter {
    /// The job that it ended.
    job: Option<JobNo>,
    id: Option<String>,
    body: Option<Vec<u8>>,
    restated: Option<Vec<u8>>,
    /// What could be read of that job.
    remains: Option<Vec<u8>>,
    is_cancelled: bool,
}

/// Closes the letter `$1`, whose mended copy is the job `$4` with the id `$5` in the batch `$6`. It
/// is audited as the action `$3` of the actor `$2`.
const CLOSE_AS_REPLAYED: &str = "
    WITH closed AS (
        UPDATE dead_letters SET copy = $4, state = 'replayed', closed_at = now(),
               id = CASE WHEN job IS NULL THEN id ELSE $5 END
        WHERE letter = $1 RETURNING letter, copy, batch
    )
    INSERT INTO actions (actor, action, letter, job, batch) SELECT $2, $3, letter, copy, $6 FROM closed";

impl Store {
    /// A letter that was a row of a file, as a message. If the row could not be restated, this is
    /// what could be read of it, marked as unsure.
    pub async fn restated_letter(&self, letter: Uuid) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_as(
            "SELECT restated, CASE WHEN position('{' IN substr(dead_letters.body, 1, 8)) = 0 THEN jobs.body END
             FROM dead_letters LEFT JOIN jobs USING (job) WHERE letter = $1",
        );
        let (restated, remains): (Option<Vec<u8>>, Option<Vec<u8>>) =
            query.bind(letter).fetch_optional(&self.pool).await?.unwrap_or_default();
        if restated.is_some() {
            return Ok(restated);
        }
        let Some(mut job) = remains.as_deref().and_then(stored_job) else { return Ok(None) };
        let [name, warning] = UNSURE;
        job.ignored.insert(name.into(), warning.into());
        Ok(Some(job.to_json()))
    }

    /// Reads `bytes` as the rest of the letter's file or request was read, into the letter's batch.
    pub async fn read_mended(
        &self,
        letter: Uuid,
        reader: &Reader,
        bytes: &[u8],
    ) -> Result<Result<Mended, Rejection>> {
        let query = sqlx::query_as("SELECT read_with, batch FROM dead_letters WHERE letter = $1");
        let (read_with, batch): (Option<String>, Option<String>) =
            query.bind(letter).fetch_optional(&self.pool).await?.unwrap_or_default();
        let mut read = reader.mended(bytes, read_with.as_deref());
        if let Ok(mended) = &mut read
            && let Some(batch) = batch
        {
            mended.job.batch = batch;
        }
        Ok(read)
    }

    /// Runs a mended row as the next revision of the letter's own job, or as a new job if it has
    /// none, and closes the letter. Or else changes nothing. Returns the job's id.
    pub async fn mend(&self, letter: Uuid, mended: Mended, actor: &str) -> Result<String> {
        self.replace(letter, mended, actor, EDIT).await
    }

    /// Does the work of [`Self::mend`], and of replaying a row that was too large. `action` says
    /// which, for the audit.
    pub(super) async fn replace(
        &self,
        letter: Uuid,
        mended: Mended,
        actor: &str,
        action: &str,
    ) -> Result<String> {
        let Mended { mut job, has_id } = mended;
        self.permit([Some(&*job.batch)].into_iter()).await?;
        let mut tx = self.pool.begin().await?;
        let open = OpenLetter::lock(&mut tx, letter, &job.batch).await?;
        if let Some(own) = open.job
            && let Some(id) = &open.id
        {
            if !has_id {
                job.id.clone_from(id);
            } else if job.id != *id {
                open.rename(&mut tx, own, &job).await?;
            }
        }
        if action == EDIT {
            open.ensure_same_text(&job)?;
        }

        let arrival = Arrival::new(job.to_json(), Ok(job.clone()));
        let number = match open.job {
            Some(own) => {
                let even_if_valid = true;
                let is_replaced = take_over(&mut tx, own, &job, &arrival, even_if_valid).await?;
                is_replaced.then_some(own)
            }
            None => admit_new(&mut tx, &arrival).await?,
        };
        let number = number.ok_or_else(|| refusal(format!("{ID_TAKEN}; give the copy another")))?;
        sqlx::query(CLOSE_AS_REPLAYED)
            .bind(letter)
            .bind(label(actor))
            .bind(action)
            .bind(number)
            .bind(&job.id)
            .bind(&job.batch)
            .execute(&mut *tx)
            .await?;
        tx.commit().await?;
        Ok(job.id)
    }
}

impl OpenLetter {
    async fn lock(tx: &mut Connection, letter: Uuid, batch: &str) -> Result<Self> {
        lock_letters(tx, &[letter]).await?;
        // The job's body is about to be replaced, so the letter keeps a copy if it has none.
        let query = sqlx::query_as::<_, Self>(
            "UPDATE dead_letters SET body = coalesce(body, (SELECT body FROM jobs WHERE job = dead_letters.job))
             WHERE letter = $1 AND state = 'open'
             RETURNING job, id, body, restated, (SELECT body FROM jobs WHERE job = dead_letters.job) AS remains,
                       EXISTS (SELECT FROM batches WHERE name = $2 AND state = 'cancelled') AS is_cancelled",
        );
        match query.bind(letter).bind(batch).fetch_optional(tx).await? {
            None => Err(refusal("the letter has been closed")),
            Some(open) if open.is_cancelled => {
                Err(refusal("its batch is cancelled; run `batch resume` first"))
            }
            Some(open) => Ok(open),
        }
    }

    /// A row whose id could not be read died under a hash of its bytes. Its job now takes the real id.
    async fn rename(&self, tx: &mut Connection, own: JobNo, job: &Job) -> Result<()> {
        let is_taken =
            sqlx::query_scalar("SELECT EXISTS (SELECT FROM jobs WHERE batch = $1 AND id = $2)");
        if is_taken.bind(&job.batch).bind(&job.id).fetch_one(&mut *tx).await? {
            return Err(refusal(format!("{ID_TAKEN}, for another job")));
        }
        if self.id != self.body.as_deref().map(id_of_bytes) {
            let id = self.id.as_deref().unwrap_or_default();
            return Err(refusal(format!("it replaces the job {id:?}, and must keep that id")));
        }
        let rename = sqlx::query(
            "WITH renamed AS (UPDATE jobs SET id = $2 WHERE job = $1)
             SELECT remember_revision(batch, $3, revision) FROM reports WHERE job = $1",
        );
        rename.bind(own).bind(&job.id).bind(&self.id).execute(tx).await?;
        Ok(())
    }

    /// Refuses a copy with another text, or without its evidence. The producer holds the text that
    /// it sent, and would serve that if the copy passed.
    fn ensure_same_text(&self, job: &Job) -> Result<()> {
        let remains = self.remains.as_deref().and_then(stored_job).unwrap_or_default();
        let is_same = if remains.text.trim().is_empty() {
            // No text could be read, so it must be somewhere in what came.
            let mut rows = self.body.iter().chain(&self.restated);
            rows.any(|row| holds_text(row, &job.text))
        } else {
            job.text == remains.text
        };
        if !is_same {
            return Err(refusal(
                "its text is not the one that was sent; submit another text as a new job",
            ));
        }
        if remains.has_retrieval() && !job.has_retrieval() {
            return Err(refusal("it has lost its evidence, and could pass for that reason"));
        }
        Ok(())
    }
}

fn refusal(why: impl Into<String>) -> StoreError {
    StoreError::Conflict(why.into())
}
