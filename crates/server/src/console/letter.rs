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

use super::forms::OperatorForm;
use super::links::{job_link, link, own_page};
use super::page::{ErrorPage, PageResult, render};
use super::query::PageQuery;
use super::session::Viewer;
use super::show::{Count, Dollars, Moment, excerpt};
use crate::App;

/// What became of a letter.
pub trait ClosedLetter {
    /// Such as `discarded`, or `mended`.
    fn how_closed(&self) -> &str;
    /// A link to the job that ran, or was decided, because of it.
    fn resulting_job_link(&self) -> Option<String>;
}

impl ClosedLetter for Letter {
    fn how_closed(&self) -> &str {
        match (self.closed_as.as_deref(), self.state) {
            (Some("edit"), _) => "mended",
            (Some("approve"), _) => "approved",
            (Some("reject"), _) => "rejected",
            (Some("erase"), _) => "erased",
            (None, LetterState::Replayed) => "submitted again",
            (_, state) => state.as_str(),
        }
    }

    fn resulting_job_link(&self) -> Option<String> {
        if let Some(batch) = &self.copy_batch
            && let Some(id) = &self.copy_id
        {
            return Some(job_link(batch, id));
        }
        match (self.job, &self.batch, &self.id) {
            (Some(_), Some(batch), Some(id)) => Some(job_link(batch, id)),
            _ => None,
        }
    }
}

#[derive(Template)]
#[template(path = "letter.html")]
struct LetterPage {
    viewer: Viewer,
    query: LetterQuery,
    letter: Letter,
    /// What came, as text.
    body: Option<String>,
    /// What the editor holds.
    copy: Option<String>,
    calls: Vec<AuditRow>,
    /// Why the copy was not taken.
    complaint: Option<String>,
}

impl LetterPage {
    async fn load(app: &App, viewer: Viewer, query: LetterQuery) -> Result<Self, ErrorPage> {
        let letter = letters::find(&app.store, query.letter).await?;
        let LetterDetail { letter, bytes, calls, .. } = letters::detail(&app.store, letter).await?;
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let body = bytes.map(text);
        let mendable_reasons = [Reason::InvalidJob, Reason::IdConflict];
        let is_editable = viewer.operates()
            && letter.state == LetterState::Open
            && mendable_reasons.contains(&letter.reason);
        let copy = app.store.restated_letter(letter.letter).await?.map(text).or(body.clone());
        Ok(Self {
            viewer,
            query,
            letter,
            body,
            copy: if is_editable { copy } else { None },
            calls,
            complaint: None,
        })
    }

    fn is_too_large(&self) -> bool {
        self.letter.reason == Reason::TooLarge
    }

    fn back(&self) -> &str {
        self.query.from.as_deref().and_then(own_page).unwrap_or("/triage")
    }

    fn link(&self, path: &str, name: &str) -> String {
        link(path, [(name, &*self.letter.letter.to_string()), ("from", self.back())])
    }

    fn job_link(&self) -> Option<String> {
        Some(job_link(self.letter.batch.as_ref()?, self.letter.id.as_ref()?))
    }
}

#[derive(Deserialize)]
pub struct LetterQuery {
    letter: Uuid,
    from: Option<String>,
}

pub async fn show(
    Extension(app): Extension<App>,
    viewer: Viewer,
    PageQuery(query): PageQuery<LetterQuery>,
) -> PageResult {
    Ok(render(&LetterPage::load(&app, viewer, query).await?))
}

#[derive(Deserialize)]
pub struct CopyForm {
    job: String,
}

pub async fn submit_copy(
    Extension(app): Extension<App>,
    PageQuery(query): PageQuery<LetterQuery>,
    OperatorForm(viewer, copy): OperatorForm<CopyForm>,
) -> PageResult {
    let page = LetterPage::load(&app, viewer, query).await?;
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
