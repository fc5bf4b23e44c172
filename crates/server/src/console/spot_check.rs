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

use super::page::{Page, Query, link, render};
use super::session::{NoFields, Reviewed, Viewer};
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
struct Draws {
    viewer: Viewer,
    draws: Vec<DrawStatus>,
}

impl Draws {
    /// The key J starts the newest draw that has texts waiting.
    fn has_key(&self, draw: &DrawStatus) -> bool {
        self.draws.iter().find(|it| it.waiting > 0).is_some_and(|it| it.draw == draw.draw)
    }
}

pub async fn list(Extension(app): Extension<App>, viewer: Viewer) -> Page {
    Ok(render(&Draws { viewer, draws: app.store.draws(DRAWS).await? }))
}

/// What became of the text on the page before.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Faulty,
    Right,
    /// Somebody else labelled it first.
    Taken,
    /// Its label was taken back, so it is shown again.
    Undone,
}

/// A place in a draw's queue.
#[derive(Serialize, Deserialize)]
pub struct Place {
    draw: String,
    /// The ticket of the text on the page before.
    after: Option<String>,
    outcome: Option<Outcome>,
}

#[derive(Template)]
#[template(path = "spot_check.html")]
struct Queue {
    viewer: Viewer,
    place: Place,
    draw: DrawStatus,
    faulty: Option<TrueRate>,
    /// `None` once every text has a label.
    text: Option<BlindText>,
}

impl Queue {
    fn link(&self, path: &str, name: &str, ticket: &str) -> String {
        link(path, [("draw", self.draw.draw.as_str()), (name, ticket)])
    }

    /// Where the interval starts and how wide it is, in percentage points.
    fn interval(&self) -> (f64, f64) {
        let points = |rate: TrueRate| {
            (100.0 * rate.estimate.low, 100.0 * (rate.estimate.high - rate.estimate.low))
        };
        self.faulty.map_or((0.0, 100.0), points)
    }
}

pub async fn show(
    Extension(app): Extension<App>,
    viewer: Viewer,
    Query(place): Query<Place>,
) -> Page {
    let draw = app.store.draw(&place.draw).await?;
    let session = viewer.reviewer().map(|reviewer| reviewer.session).unwrap_or_default();
    let mut text = None;
    if let (Some(Outcome::Undone), Some(ticket)) = (place.outcome, &place.after) {
        text = app.store.text_of(ticket).await?;
    }
    if text.is_none() {
        text = app.store.next_to_label(&draw.draw, &session, place.after.as_deref()).await?;
    }
    let faulty = app.store.spot_check_of_draw(&draw.draw).await?.faulty;
    Ok(render(&Queue { viewer, place, draw, faulty, text }))
}

#[derive(Deserialize)]
pub struct Which {
    draw: String,
    ticket: String,
}

impl Which {
    fn go_on(self, outcome: Outcome) -> Page {
        let place = Place { draw: self.draw, after: Some(self.ticket), outcome: Some(outcome) };
        Ok(Redirect::to(&link(QUEUE, place)).into_response())
    }
}

#[derive(Deserialize)]
pub struct Answer {
    faulty: bool,
}

pub async fn label(
    Extension(app): Extension<App>,
    Query(which): Query<Which>,
    Reviewed(viewer, answer): Reviewed<Answer>,
) -> Page {
    let outcome =
        match app.store.label_text(&which.ticket, Some(answer.faulty), &viewer.token.name).await {
            Ok(()) if answer.faulty => Outcome::Faulty,
            Ok(()) => Outcome::Right,
            Err(StoreError::Conflict(_)) => Outcome::Taken,
            Err(error) => return Err(error.into()),
        };
    which.go_on(outcome)
}

pub async fn undo(
    Extension(app): Extension<App>,
    Query(which): Query<Which>,
    Reviewed(viewer, NoFields {}): Reviewed<NoFields>,
) -> Page {
    app.store.label_text(&which.ticket, None, &viewer.token.name).await?;
    which.go_on(Outcome::Undone)
}
