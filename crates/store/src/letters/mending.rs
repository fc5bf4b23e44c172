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
const TAKEN: &str = "the batch already has this id";

/// An open letter that this transaction has locked.
#[derive(sqlx::FromRow)]
struct Open {
    /// The job that it ended.
    job: Option<JobNo>,
    id: Option<String>,
    body: Option<Vec<u8>>,
    restated: Option<Vec<u8>>,
    /// What could be read of that job.
    remains: Option<Vec<u8>>,
    is_cancelled: bool,
}

impl Store {
    /// A letter that was a row of a file, as a message. If the row could not be restated, this is
    /// what could be read of it, marked as unsure.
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
        Ok(reader.mended(bytes, read_with.as_deref()).map(|mut mended| {
            mended.job.batch = batch.unwrap_or(mended.job.batch);
            mended
        }))
    }

    /// Runs a mended row as the next revision of the letter's own job, or as a new job if it has
    /// none, and closes the letter. Or else changes nothing. Returns the job's id.
    pub async fn mend(&self, letter: Uuid, mended: Mended, actor: &str) -> Result<String> {
        self.replace(letter, mended, actor, EDIT).await
    }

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
        let open = Open::lock(&mut tx, letter, &job.batch).await?;
        if let Some((own, id)) = open.job.zip(open.id.as_ref()) {
            if !has_id {
                job.id.clone_from(id);
            } else if job.id != *id {
                open.rename(&mut tx, own, &job).await?;
            }
        }
        if action == EDIT {
            open.expect_its_text(&job)?;
        }

        let arrival = Arrival::new(job.to_json(), Ok(job.clone()));
        let number = match open.job {
            Some(own) => take_over(&mut tx, own, &job, &arrival, true).await?.then_some(own),
            None => admit_new(&mut tx, &arrival).await?,
        };
        let number = number.ok_or_else(|| refusal(format!("{TAKEN}; give the copy another")))?;
        let close = sqlx::query(
            "WITH closed AS (
                 UPDATE dead_letters SET copy = $4, state = 'replayed', closed_at = now(),
                        id = CASE WHEN job IS NULL THEN id ELSE $5 END
                 WHERE letter = $1 RETURNING letter, copy, batch
             )
             INSERT INTO actions (actor, action, letter, job, batch) SELECT $2, $3, letter, copy, $6 FROM closed",
        );
        let close = close.bind(letter).bind(label(actor)).bind(action).bind(number);
        close.bind(&job.id).bind(&job.batch).execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(job.id)
    }
}

impl Open {
    async fn lock(tx: &mut Connection, letter: Uuid, batch: &str) -> Result<Self> {
        lock_letters(tx, &[letter]).await?;
        // The letter keeps what came, which its job is about to lose.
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
            return Err(refusal(format!("{TAKEN}, for another job")));
        } else if self.id != self.body.as_deref().map(id_of_bytes) {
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

    /// The producer holds the text that it sent, and would serve that on the word of the copy's event.
    fn expect_its_text(&self, job: &Job) -> Result<()> {
        let remains = self.remains.as_deref().and_then(stored_job).unwrap_or_default();
        let is_same = match remains.text.trim() {
            "" => [&self.body, &self.restated]
                .into_iter()
                .flatten()
                .any(|row| holds_text(row, &job.text)),
            _ => job.text == remains.text,
        };
        if !is_same {
            return Err(refusal(
                "its text is not the one that was sent; submit another text as a new job",
            ));
        } else if remains.has_retrieval() && !job.has_retrieval() {
            return Err(refusal("it has lost its evidence, and could pass for that reason"));
        }
        Ok(())
    }
}

fn refusal(why: impl Into<String>) -> StoreError {
    StoreError::Conflict(why.into())
}
