//! What a vendor's format must tell us. No implementation does I/O.

use serde_json::Value;
use url::Url;
use veriqueue_model::Tokens;

use crate::batch_interface::BatchProvider;
use crate::{Completion, Params, Query};

/// One vendor's API.
pub trait Provider: Send + Sync {
    fn vendor(&self) -> &'static Vendor;

    /// The path of a call, below the base address.
    fn path(&self, base_path: &str, model: &str) -> String;

    /// Turns off what `model` is known to refuse, and turns on what it is known to take.
    fn tune(&self, model: &str, url: &Url, params: &mut Params);

    fn body(&self, model: &str, query: &Query, params: Params) -> Value;

    /// Reads the body of a 2xx answer. `None` if it holds no completion.
    fn read(&self, body: &[u8]) -> Option<Completion>;

    /// Whether the server at `url` may be Ollama, or a gateway in front of it.
    fn may_be_ollama(&self, _url: &Url) -> bool {
        false
    }

    /// What the vendor counts against a limit on tokens, of a call whose `output` is its cap.
    fn rate_limited_tokens(&self, call: Tokens) -> u64;

    fn batches(&self) -> &'static dyn BatchProvider;
}

/// A vendor's name, variables and headers.
pub struct Vendor {
    pub name: &'static str,
    pub key_variable: &'static str,
    pub url_variable: &'static str,
    pub default_url: &'static str,
    /// `None` for a bearer token.
    pub key_header: Option<&'static str>,
    pub headers: &'static [(&'static str, &'static str)],
}
