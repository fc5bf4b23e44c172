//! Choosing dead letters by a query, for the API and the console alike.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use veriqueue_model::Reason;
use veriqueue_ops::letters::Triage;
use veriqueue_store::{LetterFilter, LetterStates, Store, Token};

/// Which dead letters are meant; each part narrows it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// A letter's own id, or its job's.
    pub id: Option<String>,
    pub reason: Option<Reason>,
    /// As the summary gives it.
    pub cause: Option<String>,
    pub batch: Option<String>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
    /// For a listing; by default, the open ones.
    pub state: Option<LetterStates>,
    /// For a listing of closed letters: who closed them, and when.
    pub closed_by: Option<String>,
    pub closed_since: Option<DateTime<Utc>>,
    pub closed_until: Option<DateTime<Utc>>,
}

impl Selection {
    pub fn filter(&self) -> LetterFilter {
        LetterFilter {
            ids: self.id.iter().cloned().collect(),
            job: None,
            reason: self.reason,
            cause: self.cause.clone(),
            batch: self.batch.clone(),
            since: self.since,
            until: self.until,
            states: self.state.unwrap_or_default(),
            closed_by: self.closed_by.clone(),
            closed_since: self.closed_since,
            closed_until: self.closed_until,
        }
    }

    /// An action on all of these letters.
    pub fn triage<'a>(&self, store: &'a Store, by: &'a Token) -> Triage<'a> {
        Triage { store, filter: self.filter(), limit: None, dry_run: false, actor: &by.name }
    }
}
