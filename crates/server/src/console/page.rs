//! What every page shares: rendering, failing, and reading its query.

use askama::Template;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{Html, IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::App;
use crate::problem::Problem;
use crate::request::read_query;

pub type Page = Result<Response, ErrorPage>;

pub fn render(template: &impl Template) -> Response {
    Html(template.render().expect("no template calls anything that can fail")).into_response()
}

/// A link to `path` with `query` encoded.
pub fn link(path: &str, query: impl Serialize) -> String {
    format!("{path}?{}", serde_urlencoded::to_string(query).expect("a query is flat"))
}

#[derive(Template)]
#[template(path = "error.html")]
pub struct ErrorPage {
    problem: Problem,
}

impl ErrorPage {
    pub fn forbidden(detail: &str) -> Self {
        Problem::new(StatusCode::FORBIDDEN, detail).into()
    }
}

impl<E: Into<Problem>> From<E> for ErrorPage {
    fn from(error: E) -> Self {
        Self { problem: error.into() }
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        (self.problem.status(), render(&self)).into_response()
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
