//! Writing dead letters.

use serde_json::json;
use uuid::Uuid;
use veriqueue_model::{Failure, Job, Reason, sha256_hex};

use crate::columns::{column, label};
use crate::connect::Connection;
use crate::{JobNo, Result};

/// A bad message as it came.
#[derive(Debug)]
pub(crate) struct Original {
    /// The queue, or the file and line.
    pub place: Option<String>,
    pub body: Vec<u8>,
    /// The same as a JSON message.
    pub restated: Option<Vec<u8>>,
    /// The reader's settings, with which a mended copy is read.
    pub read_with: Option<String>,
    /// For a copy that a recheck made, the job that it was first copied from.
    pub origin: Option<JobNo>,
}

#[derive(Debug)]
pub(crate) struct NewLetter {
    pub letter: Uuid,
    pub job: Option<JobNo>,
    pub batch: Option<String>,
    pub id: Option<String>,
    pub owner: Option<String>,
    pub failure: Failure,
    pub original: Option<Original>,
}

impl NewLetter {
    /// `ended` is the stored job that died, if any, and `job` is what could be read of the message.
    pub fn new(letter: Uuid, ended: Option<JobNo>, job: Option<&Job>, failure: Failure) -> Self {
        Self {
            letter,
            job: ended,
            batch: job.map(|job| job.batch.clone()),
            id: job.map(|job| job.id.clone()),
            owner: job.and_then(|job| job.owner.as_deref().map(label)),
            failure,
            original: None,
        }
    }

    /// What the queue of notices is told: no text, and no message that might quote some.
    pub fn notice(&self) -> String {
        let Self { letter, batch, id, failure, .. } = self;
        json!({ "dead_letter": letter, "batch": batch, "id": id, "reason": failure.reason })
            .to_string()
    }

    fn place(&self) -> Option<&str> {
        self.original.as_ref()?.place.as_deref()
    }

    /// The message that letters are grouped by. A bad message's error names places and sizes, which
    /// would put each in a group of its own, so those are taken out.
    fn cause(&self) -> String {
        let message = &self.failure.message;
        if self.original.is_none() && self.failure.reason != Reason::TooLarge {
            return label(message);
        }
        let message = self.place().and_then(|place| message.strip_prefix(place)).unwrap_or(message);
        let words = message.trim_start_matches([':', ' ']).split(' ');
        let cause = words.map(mask_number).collect::<Vec<_>>().join(" ");
        // This number is a name, and the same in every message.
        label(&cause.replace("RFC N ", "RFC 3339 "))
    }
}

/// Puts `N` for a word that is a number, and keeps the punctuation after it.
fn mask_number(word: &str) -> String {
    let digits = word.trim_end_matches([',', ';', ':', ')']);
    if digits.parse::<u64>().is_err() {
        return word.into();
    }
    format!("N{}", &word[digits.len()..])
}

pub(crate) async fn add_letters(tx: &mut Connection, letters: &[&NewLetter]) -> Result<()> {
    if letters.is_empty() {
        return Ok(());
    }
    let bodies =
        column(letters, |letter| letter.original.as_ref().map(|original| &original.body[..]));
    sqlx::query(
        "INSERT INTO dead_letters
             (letter, job, batch, id, owner, reason, message, cause, place, body, body_sha256, restated,
              read_with, origin)
         SELECT * FROM unnest($1::uuid[], $2::bigint[], $3::text[], $4::text[], $5::text[],
             $6::text[], $7::text[], $8::text[], $9::text[], $10::bytea[], $11::text[], $12::bytea[],
             $13::text[], $14::bigint[])",
    )
    .bind(column(letters, |letter| letter.letter))
    .bind(column(letters, |letter| letter.job))
    .bind(column(letters, |letter| letter.batch.as_deref()))
    .bind(column(letters, |letter| letter.id.as_deref()))
    .bind(column(letters, |letter| letter.owner.as_deref()))
    .bind(column(letters, |letter| letter.failure.reason.as_str()))
    .bind(column(letters, |letter| label(&letter.failure.message)))
    .bind(column(letters, |letter| letter.cause()))
    .bind(column(letters, |letter| letter.place().map(label)))
    .bind(&bodies)
    .bind(column(&bodies, |body| body.map(sha256_hex)))
    .bind(column(letters, |letter| letter.original.as_ref()?.restated.as_deref()))
    .bind(column(letters, |letter| letter.original.as_ref()?.read_with.as_deref()))
    .bind(column(letters, |letter| letter.original.as_ref()?.origin))
    .execute(tx)
    .await?;
    Ok(())
}
