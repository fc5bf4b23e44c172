//! One dead letter: what came, what each attempt answered, and a way to send a mended copy.

use askama::Template;
use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use uuid::Uuid;
use veriqueue_model::Reason;
use veriqueue_ops::OpError;
use veriqueue_ops::letters::{self, LetterDetail};
use veriqueue_store::{AuditRow, Letter, LetterState};

use super::job::job_link;
use super::page::{ErrorPage, Page, Query, link, own_page, render};
use super::session::{Operated, Viewer};
use super::show::{Cost, Count, Moment, excerpt};
use crate::App;

/// What became of a letter.
pub trait Closed {
    /// Such as `discarded`, or `mended`.
    fn fate(&self) -> &str;
    /// The job that ran, or was decided, because of it.
    fn sequel(&self) -> Option<String>;
}

impl Closed for Letter {
    fn fate(&self) -> &str {
        match (self.closed_as.as_deref(), self.state) {
            (Some("edit"), _) => "mended",
            (Some("approve"), _) => "approved",
            (Some("reject"), _) => "rejected",
            (Some("erase"), _) => "erased",
            (None, LetterState::Replayed) => "submitted again",
            (_, state) => state.as_str(),
        }
    }

    fn sequel(&self) -> Option<String> {
        let own = self.job.and(self.batch.as_ref().zip(self.id.as_ref()));
        let (batch, id) = self.copy_batch.as_ref().zip(self.copy_id.as_ref()).or(own)?;
        Some(job_link(batch, id))
    }
}

#[derive(Template)]
#[template(path = "letter.html")]
struct LetterPage {
    viewer: Viewer,
    which: Which,
    letter: Letter,
    came: Option<String>,
    /// What the editor holds.
    copy: Option<String>,
    calls: Vec<AuditRow>,
    /// Why the copy was not taken.
    complaint: Option<String>,
}

impl LetterPage {
    async fn load(app: &App, viewer: Viewer, which: Which) -> Result<Self, ErrorPage> {
        let letter = letters::find(&app.store, which.letter).await?;
        let LetterDetail { letter, bytes, calls, .. } = letters::detail(&app.store, letter).await?;
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let came = bytes.map(text);
        let reasons = [Reason::InvalidJob, Reason::IdConflict];
        let is_editable = viewer.operates()
            && letter.state == LetterState::Open
            && reasons.contains(&letter.reason);
        let copy = app.store.restated_letter(letter.letter).await?.map(text).or(came.clone());
        Ok(Self {
            viewer,
            which,
            letter,
            came,
            copy: copy.filter(|_| is_editable),
            calls,
            complaint: None,
        })
    }

    fn is_too_large(&self) -> bool {
        self.letter.reason == Reason::TooLarge
    }

    fn back(&self) -> &str {
        self.which.from.as_deref().and_then(own_page).unwrap_or("/triage")
    }

    fn link(&self, path: &str, name: &str) -> String {
        link(path, [(name, &*self.letter.letter.to_string()), ("from", self.back())])
    }

    fn job_link(&self) -> Option<String> {
        Some(job_link(self.letter.batch.as_ref()?, self.letter.id.as_ref()?))
    }
}

#[derive(Deserialize)]
pub struct Which {
    letter: Uuid,
    from: Option<String>,
}

pub async fn show(
    Extension(app): Extension<App>,
    viewer: Viewer,
    Query(which): Query<Which>,
) -> Page {
    Ok(render(&LetterPage::load(&app, viewer, which).await?))
}

#[derive(Deserialize)]
pub struct Copy {
    job: String,
}

pub async fn submit_copy(
    Extension(app): Extension<App>,
    Query(which): Query<Which>,
    Operated(viewer, copy): Operated<Copy>,
) -> Page {
    let page = LetterPage::load(&app, viewer, which).await?;
    let actor = &page.viewer.token.name;
    match letters::mend(&app.store, &app.engine, &app.reader, &page.letter, &copy.job, actor).await
    {
        Ok(key) => {
            let job_page = link(&job_link(&key.batch, &key.id), [("from", page.back())]);
            Ok(Redirect::to(&job_page).into_response())
        }
        Err(OpError::Invalid(complaint)) => {
            let page = LetterPage { copy: Some(copy.job), complaint: Some(complaint), ..page };
            Ok((StatusCode::BAD_REQUEST, render(&page)).into_response())
        }
        Err(error) => Err(error.into()),
    }
}
