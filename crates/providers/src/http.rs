//! What every HTTP client in the process needs.

use std::error::Error;

/// The innermost cause, which is the one that says something. It leaves out the URL, which may
/// hold a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
