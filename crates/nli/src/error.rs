//! Why a model cannot be used.

use std::fmt::Display;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "`{0}` is not `base`, `large`, `multilingual`, a folder or a hub model (OWNER/NAME or OWNER/NAME@REVISION)"
    )]
    UnknownModel(String),
    #[error("there is no home folder to keep the model in; set HF_HOME")]
    NoHome,
    #[error("cannot download {address}: {cause}; a model that is on disk runs as `local:FOLDER`")]
    Download { address: String, cause: String },
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("{0}")]
    Kernel(String),
    #[error("the tokenizer failed: {0}")]
    Tokenizer(tokenizers::Error),
    #[error("the model stopped before it had scored every pair")]
    Abandoned,
}

impl Error {
    /// Makes errors that name this file, for `map_err`.
    pub fn at<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::File { path: path.into(), cause: cause.to_string() }
    }

    /// Leaves out a mirror's password.
    pub fn download(address: &str, cause: String) -> Self {
        let address = match reqwest::Url::parse(address) {
            Ok(url) => format!("{}{}", url.origin().ascii_serialization(), url.path()),
            Err(_) => "from HF_ENDPOINT".into(),
        };
        Self::Download { address, cause }
    }
}
