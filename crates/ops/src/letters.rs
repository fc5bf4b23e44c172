//! Dead letters: looking at one, mending one, and replaying or discarding many.

mod mending;
mod preview;
mod triage;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
pub use mending::mend;
pub use preview::Preview;
use schemars::JsonSchema;
use serde::Serialize;
pub use triage::{Pages, Tally, Triage};
use uuid::Uuid;
use veriqueue_store::{AuditRow, Letter, LetterFilter, LetterStates, Store, StoreError};

use crate::{OpError, Result};

#[derive(Serialize, JsonSchema)]
pub struct LetterDetail {
    #[serde(flatten)]
    pub letter: Letter,
    /// What came, if it is UTF-8 and not erased.
    pub body: Option<String>,
    /// What came, if it is not UTF-8.
    body_base64: Option<String>,
    pub calls: Vec<AuditRow>,
    /// What came, whatever it is.
    #[serde(skip)]
    pub bytes: Option<Vec<u8>>,
}

/// One letter by its own id, open or closed.
pub async fn find(store: &Store, letter: Uuid) -> Result<Letter> {
    let any = LetterFilter { states: LetterStates::Any, ..LetterFilter::default() };
    find_among(store, &any, &letter.to_string()).await
}

/// The newest of the filter's letters that has this id, or whose job has.
pub async fn find_among(store: &Store, filter: &LetterFilter, id: &str) -> Result<Letter> {
    let with_id = LetterFilter { ids: vec![id.into()], ..filter.clone() };
    let mut letters = store.letters(&with_id, None, i64::MAX).await?;
    let shown_id = id.escape_debug();
    let Some(newest) = letters.pop() else {
        let open = if filter.states == LetterStates::Open { "open " } else { "" };
        return Err(StoreError::NotFound(format!("{open}dead letter `{shown_id}`")).into());
    };
    if letters.iter().any(|other| other.batch != newest.batch) {
        let problem = format!("several batches have a dead letter for `{shown_id}`; give --batch");
        return Err(OpError::Invalid(problem));
    }
    Ok(newest)
}

/// Adds what came, and the calls of the letter's job.
pub async fn detail(store: &Store, letter: Letter) -> Result<LetterDetail> {
    let bytes = store.letter_body(letter.letter).await?;
    let calls = match letter.job {
        Some(job) => store.trail(job).await?.calls,
        None => Vec::new(),
    };
    let body = bytes.clone().and_then(|bytes| String::from_utf8(bytes).ok());
    let body_base64 = match (&body, &bytes) {
        (None, Some(bytes)) => Some(BASE64_STANDARD.encode(bytes)),
        _ => None,
    };
    Ok(LetterDetail { letter, body, body_base64, calls, bytes })
}
