//! The steps of replaying or discarding dead letters: preview, confirm, outcome.

use askama::Template;
use axum::Extension;
use axum::response::{IntoResponse, Redirect};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use veriqueue_ops::letters::{Tally, Triage};
use veriqueue_pipeline::Choice;
use veriqueue_store::ReplayedJobs;

use super::coverage::{Coverage, Obstacles};
use super::forms::OperatorForm;
use super::links::link;
use super::page::{PageResult, render};
use super::query::trimmed_name;
use super::session::Viewer;
use super::show::{Count, Dollars, Moment};
use super::triage_query::TriageQuery;
use crate::App;
use crate::triage::Selection;

#[derive(Template)]
#[template(path = "preview.html")]
struct PreviewPage {
    viewer: Viewer,
    selected: TriageQuery,
    verb: &'static str,
    tally: Tally,
    coverage: Coverage,
    obstacles: Obstacles,
    complaint: Option<String>,
}

pub async fn preview_replay(
    Extension(app): Extension<App>,
    viewer: Viewer,
    selected: TriageQuery,
) -> PageResult {
    let (selected, _) = selected.ending_at_preview(&app).await?;
    let asked =
        Choice { judge: None, profile: selected.extras.profile.as_deref().and_then(trimmed_name) };
    let complaint = app.engine.validate(&asked).err().map(|error| error.to_string());
    let choice = if complaint.is_none() { asked } else { Choice::default() };
    let triage = Triage { dry_run: true, ..selected.selection.triage(&app.store, &viewer.token) };
    let tally = triage.replay(&app.engine, &app.reader, &choice, |_, _| {}).await?;
    let coverage = Coverage::of(&app.store, &selected.selection.filter()).await?;
    let obstacles = match &tally.estimate {
        Some(estimate) if tally.affected > 0 => {
            Obstacles::of_replay(&app.store, &viewer, estimate).await?
        }
        _ => Obstacles::default(),
    };
    Ok(render(&PreviewPage {
        viewer,
        selected,
        verb: "Replay",
        tally,
        coverage,
        obstacles,
        complaint,
    }))
}

pub async fn preview_discard(
    Extension(app): Extension<App>,
    viewer: Viewer,
    selected: TriageQuery,
) -> PageResult {
    let (selected, _) = selected.ending_at_preview(&app).await?;
    let triage = Triage { dry_run: true, ..selected.selection.triage(&app.store, &viewer.token) };
    let tally = triage.discard().await?;
    let coverage = Coverage::of(&app.store, &selected.selection.filter()).await?;
    let obstacles = Obstacles::default();
    Ok(render(&PreviewPage {
        viewer,
        selected,
        verb: "Discard",
        tally,
        coverage,
        obstacles,
        complaint: None,
    }))
}

#[derive(Deserialize)]
pub struct ConfirmationForm {
    #[serde(default)]
    profile: String,
    /// The button that asks for the estimate under that profile, and replays nothing.
    estimate: Option<String>,
}

pub async fn replay(
    Extension(app): Extension<App>,
    selected: TriageQuery,
    OperatorForm(viewer, ConfirmationForm { profile, estimate }): OperatorForm<ConfirmationForm>,
) -> PageResult {
    let (selected, _) = selected.ending_at_preview(&app).await?;
    let choice = Choice { judge: None, profile: trimmed_name(&profile) };
    if estimate.is_some() || app.engine.validate(&choice).is_err() {
        let preview = link(&selected.link("/triage/replay"), [("profile", profile)]);
        return Ok(Redirect::to(&preview).into_response());
    }
    let triage = selected.selection.triage(&app.store, &viewer.token);
    triage.replay(&app.engine, &app.reader, &choice, |_, _| {}).await?;
    Ok(Redirect::to(&selected.link("/triage/outcome")).into_response())
}

pub async fn discard(
    Extension(app): Extension<App>,
    selected: TriageQuery,
    OperatorForm(viewer, _): OperatorForm<ConfirmationForm>,
) -> PageResult {
    let (selected, previewed) = selected.ending_at_preview(&app).await?;
    selected.selection.triage(&app.store, &viewer.token).discard().await?;
    let discarded = app.store.count_discarded(&selected.selection.filter(), previewed).await?;
    Ok(Redirect::to(&link(selected.back(), [("discarded", discarded)])).into_response())
}

#[derive(Template)]
#[template(path = "outcome.html")]
struct OutcomePage {
    viewer: Viewer,
    selected: TriageQuery,
    since: DateTime<Utc>,
    endings: Vec<ReplayedJobs>,
    obstacles: Obstacles,
}

impl OutcomePage {
    fn count(&self, wanted: &str) -> i64 {
        self.endings.iter().filter(|jobs| jobs.ending == wanted).map(|jobs| jobs.count).sum()
    }

    fn total(&self) -> i64 {
        self.endings.iter().map(|jobs| jobs.count).sum()
    }

    fn new_letters(&self) -> String {
        link("/triage", Selection { since: Some(self.since), ..Selection::default() })
    }
}

pub async fn outcome(
    Extension(app): Extension<App>,
    viewer: Viewer,
    selected: TriageQuery,
) -> PageResult {
    let (selected, since) = selected.ending_at_preview(&app).await?;
    let endings = app.store.replay_outcome(&selected.selection.filter(), since).await?;
    let obstacles = Obstacles::of_fleet(&app.store, &viewer).await?;
    Ok(render(&OutcomePage { viewer, selected, since, endings, obstacles }))
}
