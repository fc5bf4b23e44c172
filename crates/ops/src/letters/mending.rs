//! Running a person's corrected copy of a bad row.

use veriqueue_input::{Reader, UNSURE};
use veriqueue_model::{JobKey, Reason};
use veriqueue_pipeline::{Choice, Engine};
use veriqueue_store::{Letter, Store, StoreError};

use crate::{OpError, Result};

/// Queues `copy` in the place of the letter's row, and returns its key. The letter keeps what came.
/// [`OpError::Invalid`] says what the copy's editor must change.
pub async fn mend(
    store: &Store,
    engine: &Engine,
    reader: &Reader,
    letter: &Letter,
    copy: &str,
    actor: &str,
) -> Result<JobKey> {
    if letter.reason == Reason::TooLarge {
        return Err(OpError::invalid("a shortened job could pass for what it has lost"));
    }
    let read = store.read_mended(letter.letter, reader, copy.as_bytes()).await?;
    let mended = read.map_err(|rejection| OpError::Invalid(rejection.failure.message))?;
    let job = &mended.job;
    // A letter may not record the `--map` that named its evidence, which would then go unread.
    if let Some(name) = &job.unread_sources {
        let problem = format!("{name:?} would be ignored; rename it to \"evidence\" or remove it");
        return Err(OpError::Invalid(problem));
    }
    let [marker, advice] = UNSURE;
    if job.ignored.contains_key(marker) {
        return Err(OpError::Invalid(format!("it still has {marker:?}. {advice}")));
    }
    engine.validate(&Choice { judge: None, profile: job.profile.clone() })?;

    let batch = job.batch.clone();
    match store.mend(letter.letter, mended, actor).await {
        Ok(id) => Ok(JobKey::new(batch, id)),
        Err(StoreError::Conflict(why)) => Err(OpError::Invalid(why)),
        Err(error) => Err(error.into()),
    }
}
