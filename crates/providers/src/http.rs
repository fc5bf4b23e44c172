//! What every HTTP client in the process needs.

use std::error::Error;

use reqwest::{Client, ClientBuilder};

/// Use this in place of `Client::builder`, whose `build` panics until rustls has a provider.
pub fn client_builder() -> ClientBuilder {
    // This fails only when a provider is installed already, which is as good.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but every client here uses it"
    )]
    rustls::crypto::ring::default_provider().install_default().ok();
    Client::builder()
}

/// The innermost cause, which is the one that says something. It leaves out the URL, which may
/// hold a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
