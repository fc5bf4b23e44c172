//! Signing in with a token, and reading the forms that a signed-in person sends.

use std::time::Duration;

use askama::Template;
use axum::Extension;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use veriqueue_model::sha256_hex;
use veriqueue_store::{Reviewer, Token};

use super::page::{ErrorPage, Page, own_page, referring_page, render};
use crate::App;
use crate::access::{DECIDE, OPERATE, READ, Roles, permit};
use crate::problem::Problem;
use crate::request::read_body;

const COOKIE: &str = "veriqueue_session";
const SESSION: Duration = Duration::from_secs(12 * 60 * 60);
const SMALL_FORM_BYTES: usize = 64 << 10;
const LAPSED: &str = "Your sign-in had lapsed, so nothing was changed. Sign in to go back to your \
                      page with what you typed, and send it again.";

/// Whoever is signed in.
#[derive(Clone)]
pub struct Viewer {
    pub token: Token,
    session: String,
}

impl Viewer {
    pub fn operates(&self) -> bool {
        OPERATE.contains(&self.token.role)
    }

    pub fn decides(&self) -> bool {
        DECIDE.contains(&self.token.role)
    }

    pub fn reviewer(&self) -> Option<Reviewer<'_>> {
        let session = sha256_hex(format!("reviewer:{}", self.session));
        self.decides().then(|| Reviewer { session, actor: &self.token.name })
    }

    /// A confined token is shown nothing of the workers, alerts and trends, which all teams share.
    pub fn sees_the_fleet(&self) -> bool {
        self.token.batches.is_none()
    }
}

/// Lets a request in by its session, or else asks for a token.
pub async fn require_session(
    State(app): State<App>,
    mut request: Request,
) -> Result<Request, Response> {
    let (back, complaint) = match request.method().is_safe() {
        true => (request.uri().to_string(), None),
        false => (referring_page(request.headers()).unwrap_or_default(), Some(LAPSED)),
    };
    let ask = || SignIn::page(back.clone(), complaint);
    let session = session_in(request.headers()).ok_or_else(ask)?;
    let token = app.gate.session_token(&session).await;
    let is_form = !request.method().is_safe();
    let failed = |error| {
        let page = ErrorPage::from(error);
        if is_form { page.before_any_change() } else { page }.into_response()
    };
    let token = token.map_err(failed)?.ok_or_else(ask)?;
    request.extensions_mut().insert(Viewer { token: token.clone(), session });
    app.gate.let_in(&mut request, &app, token);
    Ok(request)
}

fn session_in(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().flat_map(|line| line.to_str());
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    Some(cookies.find(|cookie| cookie.name() == COOKIE)?.value().into())
}

impl FromRequestParts<App> for Viewer {
    type Rejection = ErrorPage;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, ErrorPage> {
        parts.extensions.get().cloned().ok_or_else(|| ErrorPage::forbidden("Sign in first."))
    }
}

/// A form that an operator sent from one of the console's pages.
pub struct Operated<T>(pub Viewer, pub T);

/// The same, from anybody who may decide.
pub struct Reviewed<T>(pub Viewer, pub T);

impl<T: DeserializeOwned> FromRequest<App> for Operated<T> {
    type Rejection = ErrorPage;

    async fn from_request(request: Request, app: &App) -> Result<Self, ErrorPage> {
        sent_by(OPERATE, request, app).await.map(|(viewer, form)| Self(viewer, form))
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Reviewed<T> {
    type Rejection = ErrorPage;

    async fn from_request(request: Request, app: &App) -> Result<Self, ErrorPage> {
        sent_by(DECIDE, request, app).await.map(|(viewer, form)| Self(viewer, form))
    }
}

async fn sent_by<T: DeserializeOwned>(
    roles: Roles,
    request: Request,
    app: &App,
) -> Result<(Viewer, T), ErrorPage> {
    let (mut parts, body) = request.into_parts();
    let viewer = Viewer::from_request_parts(&mut parts, app).await?;
    permit(&viewer.token, roles)?;
    // Encoding an edited job as a form can triple it.
    let limit = app.reader.limits.job_bytes.saturating_mul(3).saturating_add(SMALL_FORM_BYTES);
    let form = read_form(Request::from_parts(parts, body), limit).await?;
    Ok((viewer, form))
}

async fn read_form<T: DeserializeOwned>(request: Request, limit: usize) -> Result<T, Problem> {
    let body = read_body(request, limit).await?;
    serde_urlencoded::from_bytes(&body).map_err(Problem::bad_request)
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    back: String,
    complaint: Option<&'static str>,
}

impl SignIn {
    fn page(back: String, complaint: Option<&'static str>) -> Response {
        let challenge = [(header::WWW_AUTHENTICATE, "Cookie")];
        (StatusCode::UNAUTHORIZED, challenge, render(&Self { back, complaint })).into_response()
    }
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
    #[serde(default)]
    back: String,
}

pub async fn sign_in(State(app): State<App>, headers: HeaderMap, request: Request) -> Page {
    let Credentials { token, back } = read_form(request, SMALL_FORM_BYTES).await?;
    let Some(token) = app.gate.token(&token).await? else {
        return Ok(SignIn::page(back, Some("That token is unknown or revoked.")));
    };
    permit(&token, READ)?;
    let session = app.gate.start_session(&token, SESSION).await?;
    Ok((cookie(&headers, &session, SESSION), Redirect::to(own_page(&back).unwrap_or("/")))
        .into_response())
}

#[derive(Deserialize)]
pub struct NoFields {}

pub async fn sign_out(Extension(app): Extension<App>, viewer: Viewer, headers: HeaderMap) -> Page {
    if let Some(reviewer) = viewer.reviewer() {
        app.store.stop_viewing(&reviewer).await?;
    }
    app.gate.end_session(&viewer.session).await?;
    Ok((cookie(&headers, "", Duration::ZERO), Redirect::to("/")).into_response())
}

fn cookie(request: &HeaderMap, value: &str, lasts: Duration) -> [(header::HeaderName, String); 1] {
    let over_tls = request.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let cookie = Cookie::build((COOKIE, value))
        .path("/")
        .max_age(cookie::time::Duration::seconds(lasts.as_secs() as i64))
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(over_tls);
    [(header::SET_COOKIE, cookie.to_string())]
}
