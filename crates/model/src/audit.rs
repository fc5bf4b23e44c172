//! The audit record of one call to a judge.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::string_enum;

/// Names a request by a hash of its model, prompt, parameters and material.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CacheKey(pub [u8; 16]);

string_enum! {
    /// How one call came out.
    CallResult {
        /// The reply passed validation.
        Valid,
        /// A valid reply was taken from the cache; nothing was sent.
        Cached,
        /// The reply failed validation.
        Invalid,
        /// The reply stopped at the token limit.
        CutOff,
        /// The model or a content filter declined.
        Refused,
        /// The provider turned this request down: a parameter, or a prompt past its context.
        Rejected,
        /// The provider asked for fewer requests.
        Throttled,
        /// No usable answer came: a time-out, a server error, a bad key, no credit.
        Unavailable,
    }
}

/// A call's tokens. `input` includes the cached ones, and `output` the reasoning ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    pub input: u64,
    pub cached_input: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
}

/// One call to a judge, whatever came of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallRecord {
    /// A check's name, or `regenerate` for a call to the generator.
    pub check: String,
    /// Counts from 1 through the calls made for one request.
    pub attempt: u32,
    /// Whether this call asked again after a bad reply.
    pub repair: bool,
    pub judge: String,
    /// The model version that the provider says answered.
    pub model: Option<String>,
    pub prompt_version: String,
    /// The hash of the text that was judged, which in a remedy round is the mended one.
    pub text_sha256: String,
    pub evidence_sha256: Option<String>,
    pub result: CallResult,
    /// What was wrong. These may quote the reply, and so the job.
    pub errors: Vec<String>,
    pub latency_ms: u32,
    pub tokens: Tokens,
    /// Null when the model has no known price.
    pub cost_usd: Option<f64>,
    /// The reply as it came.
    pub reply: Option<String>,
    /// Set on a `valid` reply that may answer the same request again.
    #[serde(skip)]
    pub cache_key: Option<CacheKey>,
}
