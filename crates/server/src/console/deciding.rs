//! The forms of a job's page. Each names the revision that was on screen.

use axum::Extension;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use veriqueue_model::Decision;
use veriqueue_store::Ruling;

use super::forms::ReviewerForm;
use super::job::{JobRef, PreviousJob};
use super::links::link;
use super::page::{ErrorPage, PageResult};
use super::query::PageQuery;
use crate::App;

#[derive(Deserialize)]
pub struct DecisionForm {
    decision: Decision,
    note: String,
    revision: i32,
}

pub async fn decide(
    Extension(app): Extension<App>,
    PageQuery(job_ref): PageQuery<JobRef>,
    ReviewerForm(viewer, DecisionForm { decision, note, revision }): ReviewerForm<DecisionForm>,
) -> PageResult {
    let job_ref = job_ref.with_batch_filled_in(&app).await.map_err(ErrorPage::before_any_change)?;
    let job = job_ref.status(&app).await.map_err(ErrorPage::before_any_change)?.number;
    let actor = &viewer.token.name;
    let ruling = Ruling { decision, actor, note: Some(&note), revision: Some(revision) };
    if let Err(refusal) = app.store.decide(&job_ref.key(), &ruling).await {
        // The same form may have been sent twice.
        let is_repeat = app.store.decision(job).await?.is_some_and(|current| {
            let has_same_note = current.note.unwrap_or_default().trim() == note.trim();
            current.decision == decision && current.actor == *actor && has_same_note
        });
        if !is_repeat {
            return Err(refusal.into());
        }
    }
    let onward = match job_ref.next(job) {
        Some(next) => link(
            &next,
            PreviousJob { decided_batch: Some(job_ref.batch), decided_id: Some(job_ref.id) },
        ),
        None => link(&job_ref.link("/job"), [("decided", true)]),
    };
    Ok(Redirect::to(&onward).into_response())
}

#[derive(Deserialize)]
pub struct UndoForm {
    revision: i32,
}

pub async fn undo(
    Extension(app): Extension<App>,
    PageQuery(job_ref): PageQuery<JobRef>,
    ReviewerForm(viewer, UndoForm { revision }): ReviewerForm<UndoForm>,
) -> PageResult {
    app.store.undo(&job_ref.key(), Some(revision), &viewer.token.name).await?;
    Ok(Redirect::to(&link(&job_ref.link("/job"), [("undone", true)])).into_response())
}

#[derive(Deserialize)]
pub struct MarkForm {
    /// From 1, as on the page.
    number: usize,
    right: Option<bool>,
    revision: i32,
}

pub async fn mark(
    Extension(app): Extension<App>,
    PageQuery(job_ref): PageQuery<JobRef>,
    ReviewerForm(viewer, MarkForm { number, right, revision }): ReviewerForm<MarkForm>,
) -> PageResult {
    // The number 0 wraps to an index that no finding has, and the store refuses it.
    let finding = number.wrapping_sub(1);
    app.store.mark(&job_ref.key(), finding, right, Some(revision), &viewer.token.name).await?;
    Ok(Redirect::to(&format!("{}#finding-{number}", job_ref.link("/job"))).into_response())
}
