//! The list of batches: how far each has come, and pausing or resuming it.

use askama::Template;
use axum::Extension;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use veriqueue_ops::batches;
use veriqueue_store::{BatchState, BatchStatus, Resumption};

use super::page::{Page, Query, has_more, link, referring_page, render};
use super::session::{Operated, Viewer};
use super::show::{Cost, Count, Moment, span};
use crate::App;

const BATCHES: i64 = 50;

/// One part of a bar, in percent of its length.
pub struct Segment {
    pub label: &'static str,
    pub jobs: u64,
    pub start: f64,
    pub width: f64,
}

/// `jobs` are those that passed, were warned of, held for review, blocked, died and were cancelled.
pub fn segments(jobs: [u64; 6], total: u64) -> Vec<Segment> {
    let (labels, mut end) = (["pass", "warn", "review", "block", "dead", "cancelled"], 0.0);
    let segments =
        labels.into_iter().zip(jobs).filter(|(_, jobs)| *jobs > 0).map(|(label, jobs)| {
            let (start, width) = (end, 100.0 * jobs as f64 / total as f64);
            end += width;
            Segment { label, jobs, start, width }
        });
    segments.collect()
}

/// A batch as a row of a table.
pub trait BatchRow {
    fn link(&self) -> String;
    fn segments(&self) -> Vec<Segment>;
    fn standing(&self) -> String;
    /// The button that it has, if any: its label and where it posts.
    fn steering(&self) -> Option<(&'static str, String)>;
    fn is_out_of_budget(&self) -> bool;
}

impl BatchRow for BatchStatus {
    fn link(&self) -> String {
        link("/batch", [("batch", &self.batch)])
    }

    fn segments(&self) -> Vec<Segment> {
        let it = self.counts;
        let jobs = [it.pass, it.warn, it.review, it.block, it.dead, it.cancelled];
        segments(jobs.map(|jobs| jobs as u64), it.total as u64)
    }

    fn standing(&self) -> String {
        match (&self.pause_reason, &self.held, self.at_provider_since, self.seconds_left) {
            _ if self.state == BatchState::Cancelled => "cancelled".into(),
            (Some(reason), ..) => format!("paused: {reason}"),
            (_, Some(lack), ..) => format!("held: {lack}"),
            (.., Some(since), _) => {
                let problem =
                    self.provider_problem.as_ref().map_or(String::new(), |it| format!(": {it}"));
                format!("{} at the provider since {}{problem}", self.at_provider, since.stamp())
            }
            (.., Some(seconds)) => format!("{} left", span(seconds)),
            _ if self.counts.unfinished() > 0 => "waiting".into(),
            _ => if self.sealed && self.awaited == 0 { "done" } else { "open" }.into(),
        }
    }

    fn steering(&self) -> Option<(&'static str, String)> {
        let (label, action) = match self.state {
            BatchState::Active if self.counts.unfinished() > 0 => ("Pause", "pause"),
            BatchState::Paused => ("Resume", "resume"),
            _ => return None,
        };
        Some((label, link(&self.link(), [("action", action)])))
    }

    fn is_out_of_budget(&self) -> bool {
        self.pause_reason.as_deref() == Some("budget")
    }
}

#[derive(Template)]
#[template(path = "batches.html")]
struct Batches {
    viewer: Viewer,
    name: String,
    batches: Vec<BatchStatus>,
    more: Option<String>,
}

#[derive(Deserialize)]
pub struct Place {
    #[serde(default)]
    name: String,
    #[serde(default)]
    skip: u32,
}

pub async fn list(
    Extension(app): Extension<App>,
    viewer: Viewer,
    Query(place): Query<Place>,
) -> Page {
    let (name, skip) = (place.name.trim().to_owned(), i64::from(place.skip));
    let mut batches = app.store.busiest_batches(&name, skip, BATCHES + 1).await?;
    let more = has_more(&mut batches, BATCHES)
        .then(|| link("/batches", [("name", &name), ("skip", &(skip + BATCHES).to_string())]));
    Ok(render(&Batches { viewer, name, batches, more }))
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Steering {
    Pause { batch: String },
    Resume { batch: String },
}

#[derive(Deserialize)]
pub struct Budget {
    budget_usd: Option<f64>,
}

pub async fn steer(
    Extension(app): Extension<App>,
    Query(steering): Query<Steering>,
    headers: HeaderMap,
    Operated(viewer, Budget { budget_usd }): Operated<Budget>,
) -> Page {
    match steering {
        Steering::Pause { batch } => app.store.pause_batch(&batch, &viewer.token.name).await?,
        Steering::Resume { batch } => {
            let how = Resumption { budget_usd, only_if_it_can_go_on: true, ..Default::default() };
            batches::resume(&app.store, &app.engine, &batch, how, &viewer.token.name).await?
        }
    }
    Ok(Redirect::to(&referring_page(&headers).unwrap_or("/".into())).into_response())
}
