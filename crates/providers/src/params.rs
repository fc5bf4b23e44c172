//! The optional parameters of a request.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{CapField, JudgeSettings, OutputMode};

/// The optional parts of a request, each of which some model refuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Params {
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
    /// The highest output cap that the model is known to take.
    pub most_output: usize,
}

/// Who serves the model, where that changes a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Site {
    OpenAiOrAzure,
    Vertex,
    Other,
}

/// When the schema names a request's own indexes. At a vendor, a schema that varies spoils the cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Pins {
    Always,
    InRepairs,
    Never,
}

impl Params {
    /// The plainest request that the settings allow, for `Provider::tune` to add to.
    pub(crate) fn new(settings: &JudgeSettings, url: &Url) -> Self {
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
    pub(crate) fn common(self, other: Self) -> Self {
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

pub fn is_at_azure(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host.ends_with(".azure.com"))
}

pub(crate) fn is_vertex(path: &str) -> bool {
    path.contains("/publishers/")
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
