//! The query that every triage page has, and the links that carry it on.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use veriqueue_store::{Cause, Letter, LetterStates};

use super::links::{link, own_page};
use super::page::ErrorPage;
use super::query::{PageQuery, app_of_request, batch_as_meant, trimmed_name};
use super::show::Moment;
use crate::App;
use crate::request::read_query;
use crate::triage::Selection;

/// The choices of age. A positive number of hours means within that time, and a negative one older.
pub const AGES: [(i16, &str); 6] = [
    (1, "Last hour"),
    (24, "Last day"),
    (168, "Last week"),
    (-1, "Older than an hour"),
    (-24, "Older than a day"),
    (-168, "Older than a week"),
];

/// What a triage page's query holds besides the selection.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Extras {
    /// One of [`AGES`], which stands for a `since` or an `until`.
    #[serde(skip_serializing)]
    pub hours: Option<i16>,
    /// The same, for when a letter was closed.
    #[serde(skip_serializing)]
    pub closed_hours: Option<i16>,
    #[serde(skip_serializing)]
    pub after: Option<Uuid>,
    #[serde(skip_serializing)]
    pub profile: Option<String>,
    #[serde(skip_serializing)]
    pub discarded: Option<i64>,
    /// When the preview was made. What was closed from then on is the action's outcome, however
    /// often its form is sent.
    pub previewed: Option<DateTime<Utc>>,
    /// The filtered page that the operator started from.
    pub from: Option<String>,
}

/// The fields of [`Extras`]. A [`Selection`] would refuse them as unknown.
const EXTRA_NAMES: [&str; 7] =
    ["hours", "closed_hours", "after", "profile", "discarded", "previewed", "from"];

/// Which letters a triage page is about, and where the operator is among the pages.
#[derive(Clone)]
pub struct TriageQuery {
    pub selection: Selection,
    pub extras: Extras,
}

impl FromRequestParts<App> for TriageQuery {
    type Rejection = ErrorPage;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ErrorPage> {
        let PageQuery::<Extras>(extras) = PageQuery::from_request_parts(parts, app).await?;
        let mut selection: Selection = read_query(&parts.uri, |name, value| {
            !value.is_empty() && !EXTRA_NAMES.contains(&name)
        })?;
        selection.batch = batch_as_meant(app_of_request(parts, app), selection.batch).await;
        if let Some(hours) = extras.hours {
            let bound = if hours > 0 { &mut selection.since } else { &mut selection.until };
            *bound = Some(hours_ago(hours));
        }
        if let Some(hours) = extras.closed_hours {
            let bound =
                if hours > 0 { &mut selection.closed_since } else { &mut selection.closed_until };
            *bound = Some(hours_ago(hours));
        }
        selection.closed_by = selection.closed_by.as_deref().and_then(trimmed_name);
        Ok(Self { selection, extras })
    }
}

fn hours_ago(hours: i16) -> DateTime<Utc> {
    Utc::now() - TimeDelta::hours(i64::from(hours).abs())
}

impl TriageQuery {
    pub fn link(&self, path: &str) -> String {
        link(&link(path, &self.selection), &self.extras)
    }

    pub fn back(&self) -> &str {
        self.extras.from.as_deref().and_then(own_page).unwrap_or("/triage")
    }

    pub fn of_cause(&self, cause: &Cause) -> Self {
        let mut narrowed = self.clone();
        narrowed.selection.reason = Some(cause.reason);
        narrowed.selection.cause = Some(cause.cause.clone());
        narrowed
    }

    pub fn closed_letters_link(&self) -> String {
        let selection = Selection { state: Some(LetterStates::Closed), ..self.selection.clone() };
        Self { selection, ..self.clone() }.link("/triage/letters")
    }

    /// The parts of the selection that a form has no field for, and must carry along.
    pub fn hidden_fields(&self, shown: &[&str]) -> Vec<(String, String)> {
        let query = serde_urlencoded::to_string(&self.selection).expect("a selection is flat");
        let mut fields: Vec<(String, String)> =
            serde_urlencoded::from_str(&query).expect("it was just encoded");
        fields.retain(|(name, _)| !shown.contains(&name.as_str()));
        fields
    }

    pub fn letter_link(&self, letter: &Letter) -> String {
        link("/triage/letter", [("letter", &*letter.letter.to_string()), ("from", self.back())])
    }

    /// Its parts, for a person.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let Selection { id, reason, cause, batch, since, until, .. } = self.selection.clone();
        let until = until.filter(|until| Some(*until) != self.extras.previewed);
        let facts = [
            ("Id", id),
            ("Reason", reason.map(|reason| reason.to_string())),
            ("Cause", cause),
            ("Batch", batch),
            ("Died after", since.map(|time| time.stamp())),
            ("Died before", until.map(|time| time.stamp())),
        ];
        facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// Ends the selection at the time of the preview, which it also returns. Confirming then reaches
    /// no letter that the preview did not count.
    pub async fn ending_at_preview(
        mut self,
        app: &App,
    ) -> Result<(Self, DateTime<Utc>), ErrorPage> {
        let previewed = *self.extras.previewed.get_or_insert(app.store.now().await?);
        self.selection.until =
            Some(self.selection.until.map_or(previewed, |until| until.min(previewed)));
        Ok((self, previewed))
    }
}
