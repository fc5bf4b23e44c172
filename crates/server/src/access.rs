//! Who may call what.

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use veriqueue_store::{Role, Token};

use crate::App;
use crate::problem::{Problem, Result};

/// The roles that a route admits.
pub type Roles = &'static [Role];

pub const PUBLIC: Roles = &[];
pub const ANY_ROLE: Roles = Role::ALL;
pub const SUBMIT: Roles = &[Role::Submit, Role::Operate];
pub const READ: Roles = &[Role::Read, Role::Operate];
pub const OPERATE: Roles = &[Role::Operate];

/// A fresh token. The prefix lets a secret scanner know one.
pub fn new_token() -> String {
    format!("vq_{}", new_secret())
}

pub fn new_secret() -> String {
    URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

pub fn describe(roles: Roles) -> String {
    roles.iter().map(|role| role.as_str()).collect::<Vec<_>>().join(" or ")
}

pub fn permit(token: &Token, roles: Roles) -> Result<()> {
    if roles.contains(&token.role) {
        return Ok(());
    }
    let detail = format!("this needs the role {}; the token has {}", describe(roles), token.role);
    Err(Problem::new(StatusCode::FORBIDDEN, detail))
}

/// Lets a request through with its [`Token`] as an extension, before any of its body is read.
pub async fn require_bearer(
    State((app, roles)): State<(App, Roles)>,
    mut request: Request,
) -> Result<Request> {
    let refuse = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
    let authorization = request.headers().get(header::AUTHORIZATION);
    let (_, secret) = authorization
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| {
            refuse("send `Authorization: Bearer TOKEN`; see `veriqueue token create`")
        })?;
    let token = app.store.live_token(secret.trim()).await?;
    let token = token.ok_or_else(|| refuse("the token is unknown or revoked"))?;
    permit(&token, roles)?;
    request.extensions_mut().insert(token);
    Ok(request)
}
