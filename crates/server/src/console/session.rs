//! Signing in with a token, and knowing who is signed in.

use std::time::Duration;

use askama::Template;
use axum::Extension;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use serde::Deserialize;
use veriqueue_model::sha256_hex;
use veriqueue_store::{Reviewer, Token};

use super::links::{own_page, referring_page};
use super::page::{ErrorPage, PageResult, render};
use crate::App;
use crate::access::{DECIDE, OPERATE, READ, permit};
use crate::request::{parse_form, read_body};

const COOKIE: &str = "veriqueue_session";
const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
pub const SMALL_FORM_BYTES: usize = 64 << 10;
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
    let is_form = !request.method().is_safe();
    let Some(session) = session_in(request.headers()) else {
        return Err(ask_to_sign_in(&request));
    };
    let token = match app.authenticator.session_token(&session).await {
        Ok(Some(token)) => token,
        Ok(None) => return Err(ask_to_sign_in(&request)),
        Err(error) if is_form => {
            return Err(ErrorPage::from(error).before_any_change().into_response());
        }
        Err(error) => return Err(ErrorPage::from(error).into_response()),
    };
    request.extensions_mut().insert(Viewer { token: token.clone(), session });
    app.authenticator.let_in(&mut request, &app, token);
    Ok(request)
}

/// The sign-in page, which leads back to the page that was asked for, or that held the form.
fn ask_to_sign_in(request: &Request) -> Response {
    if request.method().is_safe() {
        SignIn::page(request.uri().to_string(), None)
    } else {
        SignIn::page(referring_page(request.headers()).unwrap_or_default(), Some(LAPSED))
    }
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

pub async fn sign_in(State(app): State<App>, headers: HeaderMap, request: Request) -> PageResult {
    let body = read_body(request, SMALL_FORM_BYTES).await?;
    let Credentials { token: secret, back } = parse_form(&body)?;
    let Some(token) = app.authenticator.token(&secret).await? else {
        return Ok(SignIn::page(back, Some("That token is unknown or revoked.")));
    };
    permit(&token, READ)?;
    let session = app.authenticator.start_session(&token, SESSION_LIFETIME).await?;
    let set_cookie = cookie(&headers, &session, SESSION_LIFETIME);
    Ok((set_cookie, Redirect::to(own_page(&back).unwrap_or("/"))).into_response())
}

pub async fn sign_out(
    Extension(app): Extension<App>,
    viewer: Viewer,
    headers: HeaderMap,
) -> PageResult {
    if let Some(reviewer) = viewer.reviewer() {
        app.store.stop_viewing(&reviewer).await?;
    }
    app.authenticator.end_session(&viewer.session).await?;
    Ok((cookie(&headers, "", Duration::ZERO), Redirect::to("/")).into_response())
}

fn cookie(
    request: &HeaderMap,
    value: &str,
    lifetime: Duration,
) -> [(header::HeaderName, String); 1] {
    let over_tls = request.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let cookie = Cookie::build((COOKIE, value))
        .path("/")
        .max_age(cookie::time::Duration::seconds(lifetime.as_secs() as i64))
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(over_tls);
    [(header::SET_COOKIE, cookie.to_string())]
}
