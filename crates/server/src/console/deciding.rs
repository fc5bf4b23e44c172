//! The forms of a job's page. Each names the revision that was on screen.

use axum::Extension;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use veriqueue_model::Decision;
use veriqueue_store::Ruling;

use super::job::{Previous, Which};
use super::page::{ErrorPage, Page, Query, link};
use super::session::Reviewed;
use crate::App;

#[derive(Deserialize)]
pub struct Deciding {
    decision: Decision,
    note: String,
    revision: i32,
}

pub async fn decide(
    Extension(app): Extension<App>,
    Query(which): Query<Which>,
    Reviewed(viewer, Deciding { decision, note, revision }): Reviewed<Deciding>,
) -> Page {
    let which = which.completed(&app).await.map_err(ErrorPage::before_any_change)?;
    let job = which.status(&app).await.map_err(ErrorPage::before_any_change)?.number;
    let actor = &viewer.token.name;
    let ruling = Ruling { decision, actor, note: Some(&note), revision: Some(revision) };
    if let Err(refusal) = app.store.decide(&which.key(), &ruling).await {
        // The same form may have been sent twice.
        let standing = app.store.decision(job).await?;
        let is_repeat = standing.is_some_and(|it| {
            (it.decision, &it.actor, it.note.unwrap_or_default().trim())
                == (decision, actor, note.trim())
        });
        if !is_repeat {
            return Err(refusal.into());
        }
    }
    let onward = match which.next(job) {
        Some(next) => {
            link(&next, Previous { decided_batch: Some(which.batch), decided_id: Some(which.id) })
        }
        None => link(&which.link("/job"), [("decided", true)]),
    };
    Ok(Redirect::to(&onward).into_response())
}

#[derive(Deserialize)]
pub struct Undoing {
    revision: i32,
}

pub async fn undo(
    Extension(app): Extension<App>,
    Query(which): Query<Which>,
    Reviewed(viewer, Undoing { revision }): Reviewed<Undoing>,
) -> Page {
    app.store.undo(&which.key(), Some(revision), &viewer.token.name).await?;
    Ok(Redirect::to(&link(&which.link("/job"), [("undone", true)])).into_response())
}

#[derive(Deserialize)]
pub struct Marking {
    /// From 1, as on the page.
    number: usize,
    right: Option<bool>,
    revision: i32,
}

pub async fn mark(
    Extension(app): Extension<App>,
    Query(which): Query<Which>,
    Reviewed(viewer, Marking { number, right, revision }): Reviewed<Marking>,
) -> Page {
    let finding = number.wrapping_sub(1);
    app.store.mark(&which.key(), finding, right, Some(revision), &viewer.token.name).await?;
    Ok(Redirect::to(&format!("{}#finding-{number}", which.link("/job"))).into_response())
}
