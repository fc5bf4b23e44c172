//! Finds a job by its id in every batch that has it, or else by a part of an id or a `generation_id`.

use askama::Template;
use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use veriqueue_model::{JobKey, MAX_KEY_BYTES};
use veriqueue_store::{JobStatus, Letter, LetterFilter, LetterStates};

use super::job::job_link;
use super::page::{Page, Query, has_more, link, render};
use super::session::Viewer;
use super::show::{Count, Moment, excerpt, worst_finding};
use crate::App;

const MOST: usize = 500;
const MOST_PARTIAL: i64 = 100;

#[derive(Template)]
#[template(path = "search.html")]
struct Found {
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
pub struct Search {
    #[serde(default)]
    id: String,
}

pub async fn find(
    Extension(app): Extension<App>,
    viewer: Viewer,
    Query(search): Query<Search>,
) -> Page {
    let typed = excerpt(&search.id.replace('\0', ""), 3 * MAX_KEY_BYTES);
    let words = typed.trim();
    let mut keys = Vec::new();
    for id in [&*typed, words] {
        keys.extend(
            app.store.batches_with(id).await?.into_iter().map(|batch| JobKey::new(batch, id)),
        );
    }
    // A batch's name and an id may each hold a slash.
    for (at, _) in words.match_indices('/') {
        let (batch, id) = (&words[..at], &words[at + 1..]);
        keys.extend([JobKey::new(batch, id), JobKey::new(batch.trim(), id.trim())]);
    }
    let mut seen = std::collections::HashSet::new();
    keys.retain(|key| seen.insert(key.clone()));
    let (mut jobs, unlisted) = (Vec::new(), keys.len().saturating_sub(MOST));
    for key in keys.into_iter().take(MOST) {
        jobs.extend(app.store.job_status(&key).await?.map(|status| (key, status)));
    }
    let is_partial = jobs.is_empty() && !words.is_empty();
    let mut is_cut_short = false;
    if is_partial {
        let mut keys = app.store.search_jobs(words, MOST_PARTIAL + 1).await?;
        is_cut_short = has_more(&mut keys, MOST_PARTIAL);
        for key in keys {
            jobs.extend(app.store.job_status(&key).await?.map(|status| (key, status)));
        }
    }
    let named =
        LetterFilter { ids: vec![words.into()], states: LetterStates::Any, ..Default::default() };
    let mut letters = app.store.letters(&named, None, MOST as i64).await?;
    letters.retain(|letter| letter.job.is_none() || letter.letter.to_string() == words);
    let batch = app.store.batch(words).await.ok().map(|batch| batch.batch);
    let status = match (&jobs[..], letters.is_empty() && batch.is_none()) {
        // A job that merely resembles the id is listed, so that nobody takes it for the one they meant.
        ([(only, _)], true) if !is_partial => {
            return Ok(Redirect::to(&job_link(&only.batch, &only.id)).into_response());
        }
        ([], true) => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    };
    let found = Found { viewer, words: words.into(), jobs, unlisted, is_cut_short, letters, batch };
    Ok((status, render(&found)).into_response())
}
