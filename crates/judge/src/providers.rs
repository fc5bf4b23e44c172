//! What the providers' formats have in common. Nothing here does I/O.

mod anthropic;
pub(crate) mod batch_interface;
mod errors;
mod gemini;
mod openai;
mod quoting;

use std::borrow::Cow;
use std::time::Duration;

pub(crate) use errors::fault_in;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use veriqueue_core::{Check, Prompt, Tokens};

use self::batch_interface::BatchProvider;
use crate::{CapField, JudgeSettings, OutputMode};

/// One vendor's API.
pub(crate) trait Provider: Send + Sync {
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
    fn limited(&self, call: Tokens) -> u64;

    fn batches(&self) -> &'static dyn BatchProvider;
}

pub(crate) struct Vendor {
    pub name: &'static str,
    pub key_variable: &'static str,
    pub url_variable: &'static str,
    pub default_url: &'static str,
    /// `None` for a bearer token.
    pub key_header: Option<&'static str>,
    pub headers: &'static [(&'static str, &'static str)],
}

pub(crate) const PROVIDERS: [&dyn Provider; 3] =
    [&openai::OpenAi, &anthropic::Anthropic, &gemini::Gemini];

/// What one call asks.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub prompt: &'a Prompt,
    /// The check that the local judge would answer this as.
    pub shape: Option<Check>,
    pub material: &'a str,
    pub repair: Option<&'a Repair>,
    pub output_cap: usize,
    pub timeout: Duration,
    pub effort: Option<&'a str>,
    pub caching: Caching,
}

/// What a request tells the provider's cache.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Caching {
    /// How much of the material is to be marked as shared.
    pub shared_bytes: usize,
    /// The beginning's hash, and which of its copies to use.
    pub route: Option<(u64, usize)>,
}

/// A bad reply, sent back with what was wrong.
pub(crate) struct Repair {
    pub reply: String,
    pub complaint: String,
    /// The tokens that the model read in the first call, all of which a repair sends again.
    pub least_input: u64,
}

impl Query<'_> {
    /// The turns after the instructions, as role and content.
    pub fn turns(&self, assistant: &'static str) -> Vec<(&'static str, &str)> {
        let mut turns = vec![("user", self.material)];
        if let Some(repair) = self.repair {
            turns.extend([(assistant, &*repair.reply), ("user", &*repair.complaint)]);
        }
        turns
    }

    /// The same as messages. With a `mark`, material that begins with a shared source is two blocks.
    fn messages(&self, mark: Option<(&str, Value)>) -> Vec<Value> {
        let message = |(role, text)| json!({"role": role, "content": text});
        let mut messages: Vec<_> = self.turns("assistant").into_iter().map(message).collect();
        if let Some((name, mark)) = mark.filter(|_| self.caching.shared_bytes > 0) {
            let (shared, own) = self.material.split_at(self.caching.shared_bytes);
            messages[0]["content"] = json!([{"type": "text", "text": shared, name: mark}, {"type": "text", "text": own}]);
        }
        messages
    }

    pub fn is_pinned(&self, params: Params) -> bool {
        let is_wanted = params.pins == Pins::Always
            || (params.pins == Pins::InRepairs && self.repair.is_some());
        is_wanted && params.mode == OutputMode::Schema && self.prompt.has_indexes()
    }

    /// A model that is not given the schema as a parameter reads it here.
    fn instructions(&self, mode: OutputMode) -> Cow<'_, str> {
        let Prompt { instructions, schema, .. } = self.prompt;
        match mode {
            OutputMode::Schema => instructions.into(),
            _ => format!("{instructions}\nThe reply must fit this JSON Schema:\n{schema}\n").into(),
        }
    }

    /// The schema without the bounds that some providers refuse. They are still enforced here.
    fn portable_schema(&self) -> Value {
        fn strip(schema: &mut Value) {
            const BOUNDS: [&str; 6] =
                ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"];
            match schema {
                Value::Object(members) => {
                    members.retain(|key, value| !(value.is_number() && BOUNDS.contains(&&**key)));
                    members.values_mut().for_each(strip);
                }
                Value::Array(items) => items.iter_mut().for_each(strip),
                _ => {}
            }
        }
        let mut schema = self.prompt.schema.clone();
        strip(&mut schema);
        schema
    }

    /// The bytes after the instructions.
    pub fn bytes(&self) -> usize {
        self.material.len() + self.repair.map_or(0, |r| r.reply.len() + r.complaint.len())
    }
}

/// The optional parts of a request, each of which some model refuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Params {
    pub site: Site,
    pub temperature: bool,
    /// Whether the provider caches only what a request marks.
    pub cache_hint: bool,
    pub pins: Pins,
    /// Tells OpenAI not to keep the request, which some projects do by default.
    #[serde(default)]
    pub no_store: bool,
    /// Asks OpenRouter for a route that enforces the schema.
    pub strict_routing: bool,
    pub mode: OutputMode,
    pub cap_field: CapField,
    pub most_output: usize,
}

/// Who serves the model, where that changes a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Site {
    OpenAiOrAzure,
    Vertex,
    Other,
}

/// When the schema names a request's own indexes. At a vendor, a schema that varies spoils the cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Pins {
    Always,
    InRepairs,
    Never,
}

impl Params {
    /// The plainest request that the settings allow, for [`Provider::tune`] to add to.
    pub fn new(settings: &JudgeSettings, url: &Url) -> Self {
        Self {
            site: if is_vertex(url.path()) { Site::Vertex } else { Site::Other },
            pins: Pins::Never,
            temperature: false,
            cache_hint: false,
            no_store: false,
            strict_routing: false,
            mode: settings.output_mode,
            cap_field: settings.cap_field,
            most_output: usize::MAX,
        }
    }

    /// Only what both of two calls found acceptable.
    pub fn common(self, other: Self) -> Self {
        Self {
            site: self.site,
            pins: self.pins.max(other.pins),
            temperature: self.temperature && other.temperature,
            cache_hint: self.cache_hint && other.cache_hint,
            no_store: self.no_store && other.no_store,
            strict_routing: self.strict_routing && other.strict_routing,
            mode: self.mode.max(other.mode),
            cap_field: self.cap_field.max(other.cap_field),
            most_output: self.most_output.min(other.most_output),
        }
    }
}

pub(crate) fn is_at_azure(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host.ends_with(".azure.com"))
}

/// What a model wrote.
pub(crate) struct Completion {
    pub text: String,
    pub finish: Finish,
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    pub refusal: Option<Refusal>,
}

/// Why a model declined, where its provider says.
#[derive(Default)]
pub(crate) struct Refusal {
    /// One of the provider's own labels.
    pub category: Option<String>,
    pub explanation: Option<String>,
    pub is_free: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finish {
    Complete,
    CutOff,
    Refused,
    /// The prompt did not fit. The provider's limit in tokens, if it is known.
    Overflowed(Option<usize>),
    /// The provider says that the output is malformed, whatever it looks like.
    Discarded,
    /// The provider failed part of the way through.
    Interrupted,
    /// The provider has suspended the account.
    Barred,
}

/// A call that gave no completion.
pub(crate) struct Fault {
    pub kind: FaultKind,
    /// For logs and reports, so it holds no key and no passage of a job.
    pub summary: String,
    /// In the provider's words, for the audit trail.
    pub detail: String,
    /// How long the provider asks us to wait.
    pub wait: Option<Duration>,
    /// The request went out and no whole answer came, so the provider may have billed it.
    pub is_unanswered: bool,
    /// The provider says that trying again at once is no use.
    pub is_final: bool,
    pub status: Option<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FaultKind {
    Throttled,
    /// No connection was made, so no job is to blame.
    Unreachable,
    Unavailable,
    OutOfCredit,
    Misconfigured,
    TooLong(Option<usize>),
    /// The calls in flight did not fit the server's context together.
    Crowded,
    Filtered,
    /// The request would do with these parameters.
    Adapt(Params),
    Rejected,
}

impl Fault {
    pub fn new(kind: FaultKind, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            kind,
            summary: summary.into(),
            detail: detail.into(),
            wait: None,
            is_unanswered: false,
            is_final: false,
            status: None,
        }
    }

    pub fn unanswered(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { is_unanswered: true, ..Self::new(FaultKind::Unavailable, summary, detail) }
    }
}

fn is_vertex(path: &str) -> bool {
    path.contains("/publishers/")
}

/// The 5.4 of `gpt-5.4-mini`, given the family `gpt-`.
fn generation(model: &str, family: &str) -> Option<(u32, u32)> {
    let version = model.strip_prefix(family)?.split('-').next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}

#[cfg(test)]
mod tests {
    /// `requests.params` holds them for calls that are still at a provider.
    #[test]
    fn parameters_are_read_as_they_were_released() {
        let stored = r#"{"site":"Other","temperature":true,"cache_hint":false,"pins":"InRepairs",
            "strict_routing":false,"mode":"schema","cap_field":"max_completion_tokens","most_output":9}"#;
        let params: super::Params = serde_json::from_str(stored).unwrap();
        assert_eq!((params.pins, params.most_output), (super::Pins::InRepairs, 9));
    }
}
