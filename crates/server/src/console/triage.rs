//! Dead letters by cause, and the steps of acting on them: preview, confirm, outcome.

use askama::Template;
use axum::Extension;
use axum::extract::FromRequestParts;
use axum::http::Uri;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use veriqueue_model::Reason;
use veriqueue_ops::letters::{Tally, Triage};
use veriqueue_pipeline::Choice;
use veriqueue_store::{Cause, Letter, LetterFilter, LetterStates, ReplayedJobs};

use super::coverage::{Coverage, Obstacles};
use super::letter::Closed;
use super::page::{ErrorPage, Page, Query, forgiving, has_more, link, own_page, render};
use super::session::{Operated, Viewer};
use super::show::{Cost, Count, Moment};
use crate::App;
use crate::request::read_query;
use crate::triage::Selection;

const CAUSES: usize = 100;
const LETTERS: i64 = 50;
const BATCH_NAMES: i64 = 200;
/// Hours: within the last so many, or, if negative, older than that.
const AGES: [(i16, &str); 6] = [
    (1, "Last hour"),
    (24, "Last day"),
    (168, "Last week"),
    (-1, "Older than an hour"),
    (-24, "Older than a day"),
    (-168, "Older than a week"),
];

/// What a triage page's query holds besides the selection.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Extras {
    /// One of [`AGES`], which stands for a `since` or an `until`.
    #[serde(skip_serializing)]
    hours: Option<i16>,
    /// The same, for when a letter was closed.
    #[serde(skip_serializing)]
    closed_hours: Option<i16>,
    #[serde(skip_serializing)]
    after: Option<Uuid>,
    #[serde(skip_serializing)]
    profile: Option<String>,
    #[serde(skip_serializing)]
    discarded: Option<i64>,
    /// When the preview was made. What was closed from then on is the action's outcome, however
    /// often its form is sent.
    previewed: Option<DateTime<Utc>>,
    /// The filtered page that the operator started from.
    from: Option<String>,
}

#[derive(Clone)]
pub struct Selected {
    selection: Selection,
    extras: Extras,
}

impl FromRequestParts<App> for Selected {
    type Rejection = ErrorPage;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ErrorPage> {
        let Query::<Extras>(extras) = Query::from_request_parts(parts, app).await?;
        let extra = ["hours", "closed_hours", "after", "profile", "discarded", "previewed", "from"];
        let mut selection: Selection =
            read_query(&parts.uri, |name, value| !value.is_empty() && !extra.contains(&name))?;
        selection.batch = forgiving(parts.extensions.get().unwrap_or(app), selection.batch).await;
        if let Some(hours) = extras.hours {
            let bound = if hours > 0 { &mut selection.since } else { &mut selection.until };
            *bound = Some(Utc::now() - TimeDelta::hours(i64::from(hours).abs()));
        }
        if let Some(hours) = extras.closed_hours {
            let bound =
                if hours > 0 { &mut selection.closed_since } else { &mut selection.closed_until };
            *bound = Some(Utc::now() - TimeDelta::hours(i64::from(hours).abs()));
        }
        selection.closed_by = selection.closed_by.as_deref().and_then(named);
        Ok(Self { selection, extras })
    }
}

impl Selected {
    fn link(&self, path: &str) -> String {
        link(&link(path, &self.selection), &self.extras)
    }

    fn back(&self) -> &str {
        self.extras.from.as_deref().and_then(own_page).unwrap_or("/triage")
    }

    fn of_cause(&self, cause: &Cause) -> Self {
        let (reason, cause) = (Some(cause.reason), Some(cause.cause.clone()));
        Self { selection: Selection { reason, cause, ..self.selection.clone() }, ..self.clone() }
    }

    fn closed_ones(&self) -> String {
        let selection = Selection { state: Some(LetterStates::Closed), ..self.selection.clone() };
        Self { selection, ..self.clone() }.link("/triage/letters")
    }

    /// The parts of the selection that a form has no field for, and must carry along.
    fn hidden_fields(&self, shown: &[&str]) -> Vec<(String, String)> {
        let query = serde_urlencoded::to_string(&self.selection).expect("a selection is flat");
        let mut fields: Vec<(String, String)> =
            serde_urlencoded::from_str(&query).expect("it was just encoded");
        fields.retain(|(name, _)| !shown.contains(&name.as_str()));
        fields
    }

    fn letter_link(&self, letter: &Letter) -> String {
        link("/triage/letter", [("letter", &*letter.letter.to_string()), ("from", self.back())])
    }

    /// Its parts, for a person.
    fn facts(&self) -> Vec<(&'static str, String)> {
        let Selection { id, reason, cause, batch, since, until, .. } = self.selection.clone();
        let until = until.filter(|until| Some(*until) != self.extras.previewed);
        let facts = [
            ("Id", id),
            ("Reason", reason.map(|it| it.to_string())),
            ("Cause", cause),
            ("Batch", batch),
            ("Died after", since.map(|it| it.stamp())),
            ("Died before", until.map(|it| it.stamp())),
        ];
        facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// Fixes its end, so that confirming reaches no letter that the preview did not count.
    async fn fixed(mut self, app: &App) -> Result<(Self, DateTime<Utc>), ErrorPage> {
        let now = *self.extras.previewed.get_or_insert(app.store.now().await?);
        self.selection.until = Some(self.selection.until.map_or(now, |until| until.min(now)));
        Ok((self, now))
    }
}

#[derive(Template)]
#[template(path = "causes.html")]
struct Causes {
    viewer: Viewer,
    selected: Selected,
    total: i64,
    /// Whatever the filter.
    open: i64,
    causes: Vec<Cause>,
    unlisted: usize,
    batches: Vec<String>,
}

impl Causes {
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
    mut selected: Selected,
) -> Page {
    let filter: Vec<(String, String)> =
        read_query(&uri, |name, value| name != "discarded" && !value.is_empty())?;
    selected.extras.from = Some(link("/triage", filter));
    let count = |causes: &[Cause]| causes.iter().map(|cause| cause.count).sum();
    let mut causes = app.store.letter_causes(&selected.selection.filter()).await?;
    let (total, unlisted) = (count(&causes), causes.len().saturating_sub(CAUSES));
    causes.truncate(CAUSES);
    let open = count(&app.store.letter_causes(&LetterFilter::default()).await?);
    let batches = app.store.batches_with_letters(&LetterFilter::default(), BATCH_NAMES).await?;
    Ok(render(&Causes { viewer, selected, total, open, causes, unlisted, batches }))
}

#[derive(Template)]
#[template(path = "letters.html")]
struct Letters {
    viewer: Viewer,
    selected: Selected,
    total: i64,
    letters: Vec<Letter>,
    later: Option<String>,
}

impl Letters {
    fn are_open(&self) -> bool {
        matches!(self.selected.selection.state, None | Some(LetterStates::Open))
    }

    fn hidden_fields(&self) -> Vec<(String, String)> {
        self.selected.hidden_fields(&["closed_by", "closed_since", "closed_until"])
    }
}

pub async fn letters(Extension(app): Extension<App>, viewer: Viewer, selected: Selected) -> Page {
    let filter = selected.selection.filter();
    let after = selected.extras.after;
    let mut letters = match filter.states {
        LetterStates::Open | LetterStates::Any => {
            app.store.letters(&filter, after, LETTERS + 1).await?
        }
        _ => app.store.closed_letters(&filter, after, LETTERS + 1).await?,
    };
    let total = app.store.count_letters(&filter).await?;
    let later = has_more(&mut letters, LETTERS).then(|| {
        let same_list = link(
            &selected.link("/triage/letters"),
            [("closed_hours", selected.extras.closed_hours)],
        );
        link(&same_list, [("after", letters[letters.len() - 1].letter)])
    });
    Ok(render(&Letters { viewer, selected, total, letters, later }))
}

#[derive(Template)]
#[template(path = "preview.html")]
struct Preview {
    viewer: Viewer,
    selected: Selected,
    verb: &'static str,
    tally: Tally,
    coverage: Coverage,
    obstacles: Obstacles,
    complaint: Option<String>,
}

pub async fn preview_replay(
    Extension(app): Extension<App>,
    viewer: Viewer,
    selected: Selected,
) -> Page {
    let (selected, _) = selected.fixed(&app).await?;
    let choice =
        Choice { judge: None, profile: selected.extras.profile.as_deref().and_then(named) };
    let complaint = app.engine.validate(&choice).err().map(|error| error.to_string());
    let choice = if complaint.is_none() { choice } else { Choice::default() };
    let triage = Triage { dry_run: true, ..selected.selection.triage(&app.store, &viewer.token) };
    let tally = triage.replay(&app.engine, &app.reader, &choice, |_, _| {}).await?;
    let coverage = Coverage::of(&app.store, &selected.selection.filter()).await?;
    let obstacles = match &tally.estimate {
        Some(estimate) if tally.affected > 0 => {
            Obstacles::of_replay(&app.store, &viewer, estimate).await?
        }
        _ => Obstacles::default(),
    };
    Ok(render(&Preview { viewer, selected, verb: "Replay", tally, coverage, obstacles, complaint }))
}

fn named(typed: &str) -> Option<String> {
    Some(typed.trim().to_owned()).filter(|name| !name.is_empty())
}

pub async fn preview_discard(
    Extension(app): Extension<App>,
    viewer: Viewer,
    selected: Selected,
) -> Page {
    let (selected, _) = selected.fixed(&app).await?;
    let triage = Triage { dry_run: true, ..selected.selection.triage(&app.store, &viewer.token) };
    let tally = triage.discard().await?;
    let coverage = Coverage::of(&app.store, &selected.selection.filter()).await?;
    let obstacles = Obstacles::default();
    Ok(render(&Preview {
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
pub struct Confirmation {
    #[serde(default)]
    profile: String,
    /// The button that asks for the estimate under that profile, and replays nothing.
    estimate: Option<String>,
}

pub async fn replay(
    Extension(app): Extension<App>,
    selected: Selected,
    Operated(viewer, Confirmation { profile, estimate }): Operated<Confirmation>,
) -> Page {
    let (selected, _) = selected.fixed(&app).await?;
    let choice = Choice { judge: None, profile: named(&profile) };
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
    selected: Selected,
    Operated(viewer, _): Operated<Confirmation>,
) -> Page {
    let (selected, previewed) = selected.fixed(&app).await?;
    selected.selection.triage(&app.store, &viewer.token).discard().await?;
    let discarded = app.store.count_discarded(&selected.selection.filter(), previewed).await?;
    Ok(Redirect::to(&link(selected.back(), [("discarded", discarded)])).into_response())
}

#[derive(Template)]
#[template(path = "outcome.html")]
struct Outcome {
    viewer: Viewer,
    selected: Selected,
    since: DateTime<Utc>,
    endings: Vec<ReplayedJobs>,
    obstacles: Obstacles,
}

impl Outcome {
    fn count(&self, wanted: &str) -> i64 {
        self.endings.iter().filter(|it| it.ending == wanted).map(|it| it.count).sum()
    }

    fn total(&self) -> i64 {
        self.endings.iter().map(|it| it.count).sum()
    }

    fn new_letters(&self) -> String {
        link("/triage", Selection { since: Some(self.since), ..Selection::default() })
    }
}

pub async fn outcome(Extension(app): Extension<App>, viewer: Viewer, selected: Selected) -> Page {
    let (selected, since) = selected.fixed(&app).await?;
    let endings = app.store.replay_outcome(&selected.selection.filter(), since).await?;
    let obstacles = Obstacles::of_fleet(&app.store, &viewer).await?;
    Ok(render(&Outcome { viewer, selected, since, endings, obstacles }))
}
