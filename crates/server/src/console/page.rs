//! What every page shares: rendering it, or a page that says why it failed.

use askama::Template;
use axum::Extension;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};

use super::links::referring_page;
use crate::problem::Problem;
use crate::request::read_query;

pub type PageResult = Result<Response, ErrorPage>;

pub fn render(template: &impl Template) -> Response {
    Html(template.render().expect("no template calls anything that can fail")).into_response()
}

/// Cuts a listing that was read one item too long, and says whether there was more.
pub fn cut_to_page<T>(items: &mut Vec<T>, shown: i64) -> bool {
    let has_more = items.len() > shown as usize;
    items.truncate(shown as usize);
    has_more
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
    let decision_marks = read_query::<Vec<(String, String)>>(request.uri(), |name, _| {
        matches!(name, "decided" | "decided_id")
    });
    let consequence = if !request.method().is_safe() {
        Some(UNCERTAIN)
    } else if decision_marks.is_ok_and(|found| !found.is_empty()) {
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
