//! Closing dead letters: running their jobs again, or letting them go.

use std::collections::HashMap;

use sqlx::Row;
use sqlx::postgres::PgRow;
use uuid::Uuid;
use veriqueue_input::{Reader, inflate};
use veriqueue_model::Reason;

use crate::columns::{column, label};
use crate::connect::{Connection, wake};
use crate::jobs::locks::lock_letters;
use crate::{Admission, Arrival, Letter, LetterState, Result, Store, StoreError, Wakeup};

// Why a letter cannot be replayed.
const ERASED: &str = "its text was erased";
const ID_TAKEN: &str = "its id belongs to another text; submit it under a new id";
const INVALID: &str = "it is not a valid job; mend it and submit it again";

/// How to replay.
#[derive(Debug, Clone, Default)]
pub struct Replay {
    /// These win over the batch's own.
    pub judge: Option<String>,
    pub profile: Option<String>,
    /// A message that was too large is read again by this.
    pub reader: Reader,
    /// Only say what would happen.
    pub dry_run: bool,
}

/// Whether a letter was replayed, or why it could not be.
pub type Replayed = Result<(), String>;

impl Store {
    /// Runs each letter's job again as its next revision, with no `expires_at`. Answers in order.
    pub async fn replay(
        &self,
        letters: &[Letter],
        how: &Replay,
        actor: &str,
    ) -> Result<Vec<Replayed>> {
        let ids = column(letters, |letter| letter.letter);
        let mut tx = self.pool.begin().await?;
        lock_letters(&mut tx, &ids).await?;
        let jobs = dead_jobs(&mut tx, &ids).await?;
        let mut answers: HashMap<Uuid, Replayed> = HashMap::new();
        let mut runnable = Vec::new();
        for DeadJob { letter, is_valid, is_erased, is_cancelled } in jobs {
            if is_erased {
                answers.insert(letter, Err(ERASED.into()));
            } else if is_cancelled {
                answers.insert(letter, Err("its batch is cancelled; resume that first".into()));
            } else if is_valid {
                answers.insert(letter, Ok(()));
                runnable.push(letter);
            }
        }
        if !how.dry_run {
            rerun(&mut tx, &runnable, how).await?;
            close(&mut tx, &runnable, LetterState::Replayed, actor, how.note()).await?;
        }
        tx.commit().await?;

        let mut replayed = Vec::with_capacity(letters.len());
        for letter in letters {
            replayed.push(match answers.remove(&letter.letter) {
                Some(answer) => answer,
                None => self.read_again(letter, how, actor).await?,
            });
        }
        Ok(replayed)
    }

    /// Replays a message that could not be read as a job, if it can be under the present limits.
    async fn read_again(&self, letter: &Letter, how: &Replay, actor: &str) -> Result<Replayed> {
        let body = self.letter_body(letter.letter).await?;
        if letter.state != LetterState::Open {
            return cannot("it is already closed");
        }
        let Some(body) = body else { return cannot(ERASED) };
        if letter.reason == Reason::IdConflict {
            return cannot(ID_TAKEN);
        }
        if letter.reason == Reason::TooLarge && letter.job.is_some() {
            return self.replay_large_row(letter, &body, how, actor).await;
        }
        // This may be a row of a file. Read without its columns' mapping, it could lose its
        // evidence and then pass.
        if letter.id.is_some() {
            return cannot(INVALID);
        }
        let body = inflate(&body, how.reader.limits.job_bytes).unwrap_or(body);
        let Ok(mut job) = how.reader.message(&body) else { return cannot(INVALID) };
        if how.judge.is_some() {
            return cannot("it has yet to become a job; replay it without naming a judge");
        }
        if how.dry_run {
            return Ok(Ok(()));
        }
        job.profile = how.profile.clone().or(job.profile);
        job.expires_at = None;
        let mut arrival = Arrival::new(body, Ok(job));
        arrival.place = letter.place.clone();
        arrival.repeated = true;
        match self.admit(&[&arrival], None).await?.pop() {
            Some(Admission::Queued(copy) | Admission::Known(copy, _)) => {
                let mut connection = self.pool.acquire().await?;
                let tie = sqlx::query("UPDATE dead_letters SET copy = $2 WHERE letter = $1");
                tie.bind(letter.letter).bind(copy).execute(&mut *connection).await?;
                let state = LetterState::Replayed;
                close(&mut connection, &[letter.letter], state, actor, how.note()).await?;
                Ok(Ok(()))
            }
            Some(Admission::Erased) => cannot(ERASED),
            _ => cannot(ID_TAKEN),
        }
    }

    /// Runs a row that was too large, if all of it was kept and it now fits.
    async fn replay_large_row(
        &self,
        letter: &Letter,
        body: &[u8],
        how: &Replay,
        actor: &str,
    ) -> Result<Replayed> {
        let mut mended = match self.read_mended(letter.letter, &how.reader, body).await? {
            Ok(mended) => mended,
            Err(rejection) if rejection.failure.reason == Reason::TooLarge => {
                return cannot("it is still too large; raise limits.job_bytes");
            }
            Err(_) => {
                return cannot("it cannot be read from what was kept; submit it again");
            }
        };
        if how.judge.is_some() || how.profile.is_some() {
            return cannot("it has yet to become a job; replay it without a judge or profile");
        }
        if how.dry_run {
            return Ok(Ok(()));
        }
        mended.job.expires_at = None;
        match self.replace(letter.letter, mended, actor, "replay").await {
            Ok(_) => Ok(Ok(())),
            Err(StoreError::Conflict(why)) => cannot(&why),
            Err(error) => Err(error),
        }
    }

    /// Closes the letters that are open, and leaves their jobs dead. Returns how many.
    pub async fn discard(&self, letters: &[Uuid], actor: &str) -> Result<u64> {
        let mut tx = self.pool.begin().await?;
        lock_letters(&mut tx, letters).await?;
        let closed = close(&mut tx, letters, LetterState::Discarded, actor, None).await?;
        tx.commit().await?;
        Ok(closed)
    }
}

impl Replay {
    /// What the replay changes, for the audit.
    fn note(&self) -> Option<String> {
        let mut changes = Vec::new();
        if let Some(judge) = &self.judge {
            changes.push(format!("judge {judge}"));
        }
        if let Some(profile) = &self.profile {
            changes.push(format!("profile {profile}"));
        }
        if changes.is_empty() { None } else { Some(changes.join(", ")) }
    }
}

/// The job that an open letter ended.
struct DeadJob {
    letter: Uuid,
    is_valid: bool,
    is_erased: bool,
    /// Whether its batch is cancelled.
    is_cancelled: bool,
}

async fn dead_jobs(tx: &mut Connection, letters: &[Uuid]) -> Result<Vec<DeadJob>> {
    let query = sqlx::query(
        "SELECT letter, jobs.valid, jobs.body IS NULL, batches.state = 'cancelled'
         FROM dead_letters JOIN jobs USING (job) JOIN batches ON name = jobs.batch
         WHERE letter = ANY ($1) AND dead_letters.state = 'open'",
    );
    let read = |row: PgRow| {
        Ok(DeadJob {
            letter: row.try_get(0)?,
            is_valid: row.try_get(1)?,
            is_erased: row.try_get(2)?,
            is_cancelled: row.try_get(3)?,
        })
    };
    Ok(query.bind(letters).try_map(read).fetch_all(tx).await?)
}

/// The answer for a letter that cannot be replayed, which is no error of the store's.
fn cannot(why: &str) -> Result<Replayed> {
    Ok(Err(why.into()))
}

/// Replaces the report of each letter's job with a waiting run of the next revision.
async fn rerun(tx: &mut Connection, letters: &[Uuid], how: &Replay) -> Result<()> {
    sqlx::query(
        "WITH old AS (
             DELETE FROM reports
             WHERE job = ANY (ARRAY(SELECT job FROM dead_letters WHERE letter = ANY ($1)))
             RETURNING job, revision
         )
         INSERT INTO runs (job, batch, priority, stage, revision, judge, profile)
         SELECT job, batch, priority, 'waiting', revision + 1, $2, $3
         FROM old JOIN jobs USING (job)",
    )
    .bind(letters)
    .bind(&how.judge)
    .bind(&how.profile)
    .execute(&mut *tx)
    .await?;
    wake(tx, Wakeup::Jobs).await
}

/// Closes and audits those of the letters that are open. Returns how many.
async fn close(
    connection: &mut Connection,
    letters: &[Uuid],
    state: LetterState,
    actor: &str,
    note: Option<String>,
) -> Result<u64> {
    let action = if state == LetterState::Replayed { "replay" } else { "discard" };
    let query = sqlx::query(
        "WITH closed AS (
             UPDATE dead_letters SET state = $2, closed_at = now()
             WHERE letter = ANY ($1) AND state = 'open' RETURNING letter, job, batch
         )
         INSERT INTO actions (actor, action, note, letter, job, batch) SELECT $3, $4, $5, * FROM closed",
    );
    let query = query.bind(letters).bind(state.as_str()).bind(label(actor)).bind(action).bind(note);
    Ok(query.execute(connection).await?.rows_affected())
}
