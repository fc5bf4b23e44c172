//! Finds a job by its id in every batch that has it, or else by a part of an id or a `generation_id`.

use std::collections::HashSet;

use askama::Template;
use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use veriqueue_model::{JobKey, MAX_KEY_BYTES};
use veriqueue_store::{JobStatus, Letter, LetterFilter, LetterStates, Store, StoreError};

use super::links::{job_link, link};
use super::page::{PageResult, cut_to_page, render};
use super::query::PageQuery;
use super::session::Viewer;
use super::show::{Count, Moment, excerpt, worst_finding};
use crate::App;

const MOST: usize = 500;
const MOST_PARTIAL: i64 = 100;

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    viewer: Viewer,
    words: String,
    jobs: Vec<(JobKey, JobStatus)>,
    unlisted: usize,
    /// More jobs hold these words than are listed.
    is_cut_short: bool,
    /// Messages that came under the id and did not become its job.
    letters: Vec<Letter>,
    batch: Option<String>,
}

#[derive(Deserialize)]
pub struct SearchQuery {
    #[serde(default)]
    id: String,
}

pub async fn find(
    Extension(app): Extension<App>,
    viewer: Viewer,
    PageQuery(search): PageQuery<SearchQuery>,
) -> PageResult {
    // There is room for a batch, an id, and what is pasted around them.
    let typed = excerpt(&search.id.replace('\0', ""), 3 * MAX_KEY_BYTES);
    let words = typed.trim();
    let mut exact = exact_keys(&app.store, &typed).await?;
    let unlisted = exact.len().saturating_sub(MOST);
    exact.truncate(MOST);
    let mut jobs = existing_jobs(&app.store, exact).await?;
    let is_partial = jobs.is_empty() && !words.is_empty();
    let mut is_cut_short = false;
    if is_partial {
        let mut similar = app.store.search_jobs(words, MOST_PARTIAL + 1).await?;
        is_cut_short = cut_to_page(&mut similar, MOST_PARTIAL);
        jobs = existing_jobs(&app.store, similar).await?;
    }
    let named =
        LetterFilter { ids: vec![words.into()], states: LetterStates::Any, ..Default::default() };
    let mut letters = app.store.letters(&named, None, MOST as i64).await?;
    letters.retain(|letter| letter.job.is_none() || letter.letter.to_string() == words);
    let batch = app.store.batch(words).await.ok().map(|batch| batch.batch);
    let found_nothing_else = letters.is_empty() && batch.is_none();
    let status = match &jobs[..] {
        // A job that merely resembles the id is listed, so that nobody takes it for the one they meant.
        [(only, _)] if found_nothing_else && !is_partial => {
            return Ok(Redirect::to(&job_link(&only.batch, &only.id)).into_response());
        }
        [] if found_nothing_else => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    };
    let found =
        SearchPage { viewer, words: words.into(), jobs, unlisted, is_cut_short, letters, batch };
    Ok((status, render(&found)).into_response())
}

/// Every key that `typed` could be: as an id in any batch, or as a batch, a slash and an id.
async fn exact_keys(store: &Store, typed: &str) -> Result<Vec<JobKey>, StoreError> {
    let words = typed.trim();
    let mut keys = Vec::new();
    for id in [typed, words] {
        for batch in store.batches_with(id).await? {
            keys.push(JobKey::new(batch, id));
        }
    }
    // A batch's name and an id may each hold a slash.
    for (slash, _) in words.match_indices('/') {
        let batch = &words[..slash];
        let id = &words[slash + 1..];
        keys.push(JobKey::new(batch, id));
        keys.push(JobKey::new(batch.trim(), id.trim()));
    }
    let mut seen = HashSet::new();
    keys.retain(|key| seen.insert(key.clone()));
    Ok(keys)
}

async fn existing_jobs(
    store: &Store,
    keys: Vec<JobKey>,
) -> Result<Vec<(JobKey, JobStatus)>, StoreError> {
    let mut jobs = Vec::new();
    for key in keys {
        if let Some(status) = store.job_status(&key).await? {
            jobs.push((key, status));
        }
    }
    Ok(jobs)
}
