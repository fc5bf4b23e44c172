//! The blind queue. Its pages show no verdict and no finding, and link to no page that does for the
//! same text, since either would sway the reader.

use askama::Template;
use axum::Extension;
use axum::response::{IntoResponse, Redirect};
use serde::{Deserialize, Serialize};
use veriqueue_model::{Origin, SourceKind};
use veriqueue_store::{BlindText, DrawStatus, StoreError};
use veriqueue_summary::TrueRate;
use veriqueue_summary::words::range;

use super::forms::{NoFields, ReviewerForm};
use super::links::link;
use super::page::{PageResult, render};
use super::query::PageQuery;
use super::session::Viewer;
use super::show::{Count, Moment};
use crate::App;

const DRAWS: i64 = 50;
const BATCHES_NAMED: usize = 3;
const QUEUE: &str = "/spot-check/text";

fn batch_names(draw: &DrawStatus) -> String {
    let named = draw.batches[..draw.batches.len().min(BATCHES_NAMED)].join(", ");
    match draw.batches.len().saturating_sub(BATCHES_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

#[derive(Template)]
#[template(path = "spot_checks.html")]
struct DrawsPage {
    viewer: Viewer,
    draws: Vec<DrawStatus>,
}

impl DrawsPage {
    /// The key J starts the newest draw that has texts waiting.
    fn has_key(&self, draw: &DrawStatus) -> bool {
        let newest_waiting = self.draws.iter().find(|other| other.waiting > 0);
        newest_waiting.is_some_and(|newest| newest.draw == draw.draw)
    }
}

pub async fn list(Extension(app): Extension<App>, viewer: Viewer) -> PageResult {
    Ok(render(&DrawsPage { viewer, draws: app.store.draws(DRAWS).await? }))
}

/// What became of the text on the page before.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LabelOutcome {
    Faulty,
    Right,
    /// Somebody else labelled it first.
    Taken,
    /// Its label was taken back, so it is shown again.
    Undone,
}

/// A place in a draw's queue.
#[derive(Serialize, Deserialize)]
pub struct DrawPosition {
    draw: String,
    /// The ticket of the text on the page before.
    after: Option<String>,
    outcome: Option<LabelOutcome>,
}

#[derive(Template)]
#[template(path = "spot_check.html")]
struct LabellingPage {
    viewer: Viewer,
    place: DrawPosition,
    draw: DrawStatus,
    faulty: Option<TrueRate>,
    /// `None` once every text has a label.
    text: Option<BlindText>,
}

impl LabellingPage {
    fn link(&self, path: &str, name: &str, ticket: &str) -> String {
        link(path, [("draw", self.draw.draw.as_str()), (name, ticket)])
    }

    /// Where the interval starts and how wide it is, in percentage points.
    fn interval(&self) -> (f64, f64) {
        let Some(TrueRate { estimate, .. }) = self.faulty else { return (0.0, 100.0) };
        (100.0 * estimate.low, 100.0 * (estimate.high - estimate.low))
    }
}

pub async fn show(
    Extension(app): Extension<App>,
    viewer: Viewer,
    PageQuery(place): PageQuery<DrawPosition>,
) -> PageResult {
    let draw = app.store.draw(&place.draw).await?;
    let session = viewer.reviewer().map(|reviewer| reviewer.session).unwrap_or_default();
    let mut text = None;
    if let Some(LabelOutcome::Undone) = place.outcome
        && let Some(ticket) = &place.after
    {
        text = app.store.text_of(ticket).await?;
    }
    if text.is_none() {
        text = app.store.next_to_label(&draw.draw, &session, place.after.as_deref()).await?;
    }
    let faulty = app.store.spot_check_of_draw(&draw.draw).await?.faulty;
    Ok(render(&LabellingPage { viewer, place, draw, faulty, text }))
}

#[derive(Deserialize)]
pub struct TicketQuery {
    draw: String,
    ticket: String,
}

impl TicketQuery {
    fn redirect_to_queue(self, outcome: LabelOutcome) -> PageResult {
        let place =
            DrawPosition { draw: self.draw, after: Some(self.ticket), outcome: Some(outcome) };
        Ok(Redirect::to(&link(QUEUE, place)).into_response())
    }
}

#[derive(Deserialize)]
pub struct LabelForm {
    faulty: bool,
}

pub async fn label(
    Extension(app): Extension<App>,
    PageQuery(query): PageQuery<TicketQuery>,
    ReviewerForm(viewer, answer): ReviewerForm<LabelForm>,
) -> PageResult {
    let outcome =
        match app.store.label_text(&query.ticket, Some(answer.faulty), &viewer.token.name).await {
            Ok(()) if answer.faulty => LabelOutcome::Faulty,
            Ok(()) => LabelOutcome::Right,
            Err(StoreError::Conflict(_)) => LabelOutcome::Taken,
            Err(error) => return Err(error.into()),
        };
    query.redirect_to_queue(outcome)
}

pub async fn undo(
    Extension(app): Extension<App>,
    PageQuery(query): PageQuery<TicketQuery>,
    ReviewerForm(viewer, NoFields {}): ReviewerForm<NoFields>,
) -> PageResult {
    app.store.label_text(&query.ticket, None, &viewer.token.name).await?;
    query.redirect_to_queue(LabelOutcome::Undone)
}
