//! Reading a form, once its sender is found to have the role for it.

use axum::extract::{FromRequest, FromRequestParts, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::page::ErrorPage;
use super::session::{SMALL_FORM_BYTES, Viewer};
use crate::App;
use crate::access::{DECIDE, OPERATE, Roles, permit};
use crate::request::{parse_form, read_body};

#[derive(Deserialize)]
pub struct NoFields {}

/// A form that an operator sent from one of the console's pages.
pub struct OperatorForm<T>(pub Viewer, pub T);

/// The same, from anybody who may decide.
pub struct ReviewerForm<T>(pub Viewer, pub T);

impl<T: DeserializeOwned> FromRequest<App> for OperatorForm<T> {
    type Rejection = ErrorPage;

    async fn from_request(request: Request, app: &App) -> Result<Self, ErrorPage> {
        let (viewer, body) = sender_and_body(OPERATE, request, app).await?;
        Ok(Self(viewer, parse_form(&body)?))
    }
}

impl<T: DeserializeOwned> FromRequest<App> for ReviewerForm<T> {
    type Rejection = ErrorPage;

    async fn from_request(request: Request, app: &App) -> Result<Self, ErrorPage> {
        let (viewer, body) = sender_and_body(DECIDE, request, app).await?;
        Ok(Self(viewer, parse_form(&body)?))
    }
}

async fn sender_and_body(
    roles: Roles,
    request: Request,
    app: &App,
) -> Result<(Viewer, Vec<u8>), ErrorPage> {
    let (mut parts, body) = request.into_parts();
    let viewer = Viewer::from_request_parts(&mut parts, app).await?;
    permit(&viewer.token, roles)?;
    // Encoding an edited job as a form can triple it.
    let limit = app.reader.limits.job_bytes.saturating_mul(3).saturating_add(SMALL_FORM_BYTES);
    let bytes = read_body(Request::from_parts(parts, body), limit).await?;
    Ok((viewer, bytes))
}
