//! Dead letters. The query selects them, for a listing and for an action alike.

use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Deserialize;
use uuid::Uuid;
use veriqueue_ops::letters::{self, LetterDetail, Tally, Triage};
use veriqueue_pipeline::Choice;
use veriqueue_store::{Cause, Letter, Token};

use super::extract::{JsonBody, Listing, Page, PathParams, QueryParams};
use crate::App;
use crate::problem::{Problem, Result};
use crate::triage::Selection;

pub async fn list(
    Extension(app): Extension<App>,
    listing: Listing<Selection>,
) -> Result<Json<Page<Letter>>> {
    let filter = listing.filter.filter();
    let letters = app.store.letters(&filter, Some(listing.after()?), listing.limit).await?;
    Ok(listing.page(letters, |letter| letter.letter.to_string()))
}

pub async fn summary(
    Extension(app): Extension<App>,
    listing: Listing<Selection>,
) -> Result<Json<Page<Cause>>> {
    let causes = app.store.letter_causes(&listing.filter.filter()).await?;
    let start: usize = listing.after()?;
    let causes = causes.into_iter().skip(start).take(listing.limit as usize).collect();
    Ok(listing.page(causes, |_| (start + listing.limit as usize).to_string()))
}

#[derive(Deserialize, JsonSchema)]
pub struct LetterPath {
    letter: Uuid,
}

pub async fn show(
    Extension(app): Extension<App>,
    PathParams(path): PathParams<LetterPath>,
) -> Result<Json<LetterDetail>> {
    let letter = letters::find(&app.store, path.letter).await?;
    Ok(Json(letters::detail(&app.store, letter).await?))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LetterAction {
    /// Needed when the query has no filter.
    all: bool,
    /// Only count, and for a replay estimate the cost.
    dry_run: bool,
    /// Act on no more than this many, oldest first.
    limit: Option<u64>,
    /// For a replay, in place of the batch's.
    judge: Option<String>,
    /// For a replay, in place of the batch's.
    profile: Option<String>,
}

impl LetterAction {
    fn triage<'a>(&self, app: &'a App, selection: &Selection, by: &'a Token) -> Result<Triage<'a>> {
        if !self.all && *selection == Selection::default() {
            return Err(Problem::bad_request(
                r#"put a filter in the query, or send {"all": true}"#,
            ));
        }
        Ok(Triage { limit: self.limit, dry_run: self.dry_run, ..selection.triage(&app.store, by) })
    }
}

pub async fn replay(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    QueryParams(selection): QueryParams<Selection>,
    JsonBody(action): JsonBody<LetterAction>,
) -> Result<Json<Tally>> {
    let triage = action.triage(&app, &selection, &token)?;
    let choice = Choice { judge: action.judge, profile: action.profile };
    Ok(Json(triage.replay(&app.engine, &app.reader, &choice, |_, _| {}).await?))
}

pub async fn discard(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    QueryParams(selection): QueryParams<Selection>,
    JsonBody(action): JsonBody<LetterAction>,
) -> Result<Json<Tally>> {
    Ok(Json(action.triage(&app, &selection, &token)?.discard().await?))
}
