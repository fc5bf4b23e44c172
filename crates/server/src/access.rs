//! Who may call what.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use veriqueue_store::{Role, Store, Token};

use crate::App;
use crate::problem::{Problem, Result};

/// The roles that a route admits.
pub type Roles = &'static [Role];

pub const PUBLIC: Roles = &[];
pub const ANY_ROLE: Roles = Role::ALL;
pub const SUBMIT: Roles = &[Role::Submit, Role::Operate];
pub const READ: Roles = &[Role::Read, Role::Review, Role::Operate];
pub const DECIDE: Roles = &[Role::Review, Role::Operate];
pub const OPERATE: Roles = &[Role::Operate];

/// Checks tokens and sessions. It alone holds the store that reaches every batch.
pub struct Authenticator(Store);

impl Authenticator {
    pub fn new(store: Store) -> Self {
        Self(store)
    }

    /// Gives the request its [`Token`], and an [`App`] that reaches only that token's batches.
    pub fn let_in(&self, request: &mut Request, app: &App, token: Token) {
        let store = match &token.batches {
            Some(batches) => self.0.confined_to(batches),
            None => self.0.clone(),
        };
        request.extensions_mut().insert(App { store, shared: app.shared.clone() });
        request.extensions_mut().insert(token);
    }

    pub async fn token(&self, secret: &str) -> Result<Option<Token>> {
        Ok(self.0.live_token(secret.trim()).await?)
    }

    pub async fn session_token(&self, session: &str) -> Result<Option<Token>> {
        Ok(self.0.session_token(session).await?)
    }

    pub async fn start_session(&self, token: &Token, lifetime: Duration) -> Result<String> {
        let session = new_secret();
        self.0.start_session(&session, token, lifetime).await?;
        Ok(session)
    }

    pub async fn end_session(&self, session: &str) -> Result<()> {
        Ok(self.0.end_session(session).await?)
    }

    pub async fn ping(&self) -> Result<String> {
        Ok(self.0.ping().await?)
    }
}

/// A fresh token. The prefix lets a secret scanner recognise it.
pub fn new_token() -> String {
    format!("vq_{}", new_secret())
}

fn new_secret() -> String {
    URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

/// Such as `submit or operate`.
pub fn describe(roles: Roles) -> String {
    roles.iter().map(|role| role.as_str()).collect::<Vec<_>>().join(" or ")
}

/// Refuses a token that has none of the roles.
pub fn permit(token: &Token, roles: Roles) -> Result<()> {
    if roles.contains(&token.role) {
        return Ok(());
    }
    let detail = format!("this needs the role {}; the token has {}", describe(roles), token.role);
    Err(Problem::new(StatusCode::FORBIDDEN, detail))
}

/// Lets a request in by its bearer token, before any of its body is read.
pub async fn require_bearer(
    State((app, roles)): State<(App, Roles)>,
    mut request: Request,
) -> Result<Request> {
    let refuse = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
    let Some(secret) = bearer_secret(request.headers()) else {
        return Err(refuse("send `Authorization: Bearer TOKEN`; see `veriqueue token create`"));
    };
    let Some(token) = app.authenticator.token(secret).await? else {
        return Err(refuse("the token is unknown or revoked"));
    };
    permit(&token, roles)?;
    app.authenticator.let_in(&mut request, &app, token);
    Ok(request)
}

fn bearer_secret(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, secret) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(secret)
}
