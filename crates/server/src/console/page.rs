//! What every page shares: rendering, failing, and reading its query.

use askama::Template;
use axum::Extension;
use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use veriqueue_store::JobFilter;

use crate::App;
use crate::problem::Problem;
use crate::request::read_query;

pub type Page = Result<Response, ErrorPage>;

pub fn render(template: &impl Template) -> Response {
    Html(template.render().expect("no template calls anything that can fail")).into_response()
}

/// A link to `path` with `query` encoded.
pub fn link(path: &str, query: impl Serialize) -> String {
    let query = serde_urlencoded::to_string(query).expect("a query is flat");
    match (query.is_empty(), path.contains('?')) {
        (true, _) => path.into(),
        (false, has_query) => format!("{path}{}{query}", if has_query { '&' } else { '?' }),
    }
}

/// `path` if it is a page of this site, so that no link or redirect can lead to another.
pub fn own_page(path: &str) -> Option<&str> {
    let is_own = path.starts_with('/')
        && !path[1..].starts_with(['/', '\\'])
        && path.bytes().all(|byte| byte.is_ascii_graphic());
    is_own.then_some(path)
}

/// The page that a link or a form was on.
pub fn referring_page(headers: &HeaderMap) -> Option<String> {
    let page: Uri = headers.get(header::REFERER)?.to_str().ok()?.parse().ok()?;
    own_page(page.path_and_query()?.as_str()).map(Into::into)
}

/// Cuts a listing that was read one item too long, and says whether there was more.
pub fn has_more<T>(items: &mut Vec<T>, shown: i64) -> bool {
    items.drain((shown as usize).min(items.len())..).next().is_some()
}

/// The batch of that very name, or else the name without the spaces that pasting adds.
pub async fn forgiving(app: &App, batch: Option<String>) -> Option<String> {
    let batch = batch?;
    let is_exact = batch == batch.trim() || app.store.batch(&batch).await.is_ok();
    if is_exact { Some(batch) } else { Some(batch.trim().to_owned()).filter(|it| !it.is_empty()) }
}

#[derive(Clone, Template)]
#[template(path = "error.html")]
pub struct ErrorPage {
    problem: Box<Problem>,
    back: Option<String>,
    /// For a failure of the database: what became of the form that was sent.
    consequence: Option<&'static str>,
}

const UNCHANGED: &str = "Nothing was stored. Go back, and send it again in a moment.";
const UNCERTAIN: &str = "It may or may not have been stored. Go back to see: if the page does not \
                         show it, send it again.";
const DECIDED: &str = "Your decision was stored. Only the page after it could not be shown.";

pub fn no_such_page() -> Response {
    ErrorPage::from(Problem::new(StatusCode::NOT_FOUND, "There is no such page.")).into_response()
}

/// Gives an error's page a link to the page that led to it, and says what became of a form.
pub async fn offer_a_way_back(request: Request, next: Next) -> Response {
    let back = referring_page(request.headers());
    let follows_decision = read_query::<Vec<(String, String)>>(request.uri(), |name, _| {
        matches!(name, "decided" | "decided_id")
    });
    let consequence = if !request.method().is_safe() {
        Some(UNCERTAIN)
    } else if follows_decision.is_ok_and(|found| !found.is_empty()) {
        Some(DECIDED)
    } else {
        None
    };
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<ErrorPage>() {
        Some(page) => {
            let consequence = page.consequence.or(consequence);
            ErrorPage { back, consequence, ..page }.into_response()
        }
        None => response,
    }
}

impl ErrorPage {
    /// For an error that came before the form's work began.
    pub fn before_any_change(self) -> Self {
        Self { consequence: Some(UNCHANGED), ..self }
    }

    pub fn forbidden(detail: &str) -> Self {
        Problem::new(StatusCode::FORBIDDEN, detail).into()
    }
}

impl<E: Into<Problem>> From<E> for ErrorPage {
    fn from(error: E) -> Self {
        Self { problem: Box::new(error.into()), back: None, consequence: None }
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        (self.problem.status(), Extension(self.clone()), render(&self)).into_response()
    }
}

/// The query, less the fields that a form left empty.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = ErrorPage;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, ErrorPage> {
        Ok(Self(read_query(&parts.uri, |_, value| !value.is_empty())?))
    }
}

/// The parts of a query that choose jobs.
pub struct Filtered(pub JobFilter);

impl Filtered {
    pub fn read(uri: &Uri) -> Result<JobFilter, ErrorPage> {
        let filters =
            |name: &str| matches!(name, "batch" | "verdict" | "check" | "severity" | "decision");
        Ok(read_query(uri, |name, value| filters(name) && !value.is_empty())?)
    }
}

impl FromRequestParts<App> for Filtered {
    type Rejection = ErrorPage;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ErrorPage> {
        let (filter, app) = (Self::read(&parts.uri)?, parts.extensions.get().unwrap_or(app));
        Ok(Self(JobFilter { batch: forgiving(app, filter.batch).await, ..filter }))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_consoles_own_pages_are_led_to() {
        assert_eq!(super::own_page("/job?batch=a&id=%2F"), Some("/job?batch=a&id=%2F"));
        for other in ["", "//a.invalid", "/\\a.invalid", "/\t/a.invalid", "https://a.invalid/"] {
            assert_eq!(super::own_page(other), None);
        }
    }
}
