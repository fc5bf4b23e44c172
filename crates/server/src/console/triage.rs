//! The lists of dead letters: by cause, and one by one.

use askama::Template;
use axum::Extension;
use axum::http::Uri;
use veriqueue_model::Reason;
use veriqueue_store::{Cause, Letter, LetterFilter, LetterStates};

use super::letter::ClosedLetter;
use super::links::link;
use super::page::{PageResult, cut_to_page, render};
use super::session::Viewer;
use super::show::{Count, Moment};
use super::triage_query::{AGES, TriageQuery};
use crate::App;
use crate::request::read_query;

const CAUSES: usize = 100;
const LETTERS: i64 = 50;
const BATCH_NAMES: i64 = 200;

#[derive(Template)]
#[template(path = "causes.html")]
struct CausesPage {
    viewer: Viewer,
    selected: TriageQuery,
    total: i64,
    /// All the open letters, whatever the filter.
    open: i64,
    causes: Vec<Cause>,
    unlisted: usize,
    batches: Vec<String>,
}

impl CausesPage {
    fn hidden_fields(&self) -> Vec<(String, String)> {
        match self.selected.extras.hours {
            Some(_) => self.selected.hidden_fields(&["reason", "batch", "since", "until"]),
            None => self.selected.hidden_fields(&["reason", "batch"]),
        }
    }
}

pub async fn causes(
    Extension(app): Extension<App>,
    viewer: Viewer,
    uri: Uri,
    mut selected: TriageQuery,
) -> PageResult {
    let filter: Vec<(String, String)> =
        read_query(&uri, |name, value| name != "discarded" && !value.is_empty())?;
    selected.extras.from = Some(link("/triage", filter));
    let count = |causes: &[Cause]| causes.iter().map(|cause| cause.count).sum();
    let mut causes = app.store.letter_causes(&selected.selection.filter()).await?;
    let total = count(&causes);
    let unlisted = causes.len().saturating_sub(CAUSES);
    causes.truncate(CAUSES);
    let open = count(&app.store.letter_causes(&LetterFilter::default()).await?);
    let batches = app.store.batches_with_letters(&LetterFilter::default(), BATCH_NAMES).await?;
    Ok(render(&CausesPage { viewer, selected, total, open, causes, unlisted, batches }))
}

#[derive(Template)]
#[template(path = "letters.html")]
struct LettersPage {
    viewer: Viewer,
    selected: TriageQuery,
    total: i64,
    letters: Vec<Letter>,
    later: Option<String>,
}

impl LettersPage {
    fn are_open(&self) -> bool {
        matches!(self.selected.selection.state, None | Some(LetterStates::Open))
    }

    fn hidden_fields(&self) -> Vec<(String, String)> {
        self.selected.hidden_fields(&["closed_by", "closed_since", "closed_until"])
    }
}

pub async fn letters(
    Extension(app): Extension<App>,
    viewer: Viewer,
    selected: TriageQuery,
) -> PageResult {
    let filter = selected.selection.filter();
    let after = selected.extras.after;
    let mut letters = match filter.states {
        LetterStates::Open | LetterStates::Any => {
            app.store.letters(&filter, after, LETTERS + 1).await?
        }
        _ => app.store.closed_letters(&filter, after, LETTERS + 1).await?,
    };
    let total = app.store.count_letters(&filter).await?;
    let later = cut_to_page(&mut letters, LETTERS).then(|| {
        let same_list = link(
            &selected.link("/triage/letters"),
            [("closed_hours", selected.extras.closed_hours)],
        );
        link(&same_list, [("after", letters[letters.len() - 1].letter)])
    });
    Ok(render(&LettersPage { viewer, selected, total, letters, later }))
}
