//! A model behind an HTTP API: its address, and what it has been found to accept.

mod api;
mod key;
mod ollama;
mod templates;

use std::collections::HashMap;
use std::sync::Mutex;

use api::Api;
pub use api::ApiResponse;
use ollama::{OllamaDetector, ServerKind};
use templates::Templates;
use url::Url;
use veriqueue_model::Returned;

use crate::{
    Caching, CapField, Completion, Fault, FaultKind, Finish, JudgeSettings, OutputMode, Params,
    Pins, Provider, Query, Vendor, fault_in,
};

/// The vendors' variables, as they were when the engine was made.
pub type Variables = HashMap<String, String>;

const MAX_BODY_MIB: usize = 16;

/// One model at one address.
pub struct Hosted {
    pub provider: &'static dyn Provider,
    pub model: String,
    pub api: Api,
    /// The vendor, and the address too if it is not the one that the vendor's variable gives.
    pub account: String,
    /// `None` where the server cannot be Ollama.
    detector: Option<OllamaDetector>,
    params: Mutex<Params>,
    templates: Templates,
}

impl Hosted {
    /// The error says what to set.
    pub fn new(
        provider: &'static dyn Provider,
        model: &str,
        settings: &JudgeSettings,
        variables: &Variables,
        is_billed: bool,
    ) -> Result<Self, String> {
        let vendor = provider.vendor();
        let mut url = base_url(vendor, settings, variables)?;
        let account = account(&url, vendor, variables);
        url.set_path(&provider.path(url.path().trim_end_matches('/'), model));

        let mut params = Params::new(settings, &url);
        provider.tune(model, &url, &mut params);
        params.temperature = settings.zero_temperature.unwrap_or(params.temperature);
        let is_self_hosted = params.pins == Pins::InRepairs && url.scheme() == "http" && !is_billed;
        params.pins = match settings.pin_indexes {
            Some(false) => Pins::Never,
            Some(true) => Pins::Always,
            None if is_self_hosted => Pins::Always,
            None => params.pins,
        };
        Ok(Self {
            provider,
            model: model.into(),
            detector: provider.may_be_ollama(&url).then(OllamaDetector::default),
            api: Api::new(url, vendor, settings, variables)?,
            account,
            params: Mutex::new(params),
            templates: Templates::default(),
        })
    }

    /// The model's parameters, less what `adapted` gives up.
    pub fn params(&self, adapted: Option<Params>) -> Params {
        let known = *self.params.lock().expect("no panic holds this lock");
        adapted.map_or(known, |adapted| adapted.common(known))
    }

    pub async fn send(
        &self,
        query: Query<'_>,
        adapted: Option<Params>,
    ) -> Result<Completion, Fault> {
        let mut params = self.params(adapted);
        let query = capped(query, params);
        let exchange = async {
            if let Some(detector) = &self.detector
                && let Some(ServerKind::Ollama { context }) =
                    detector.server(&self.api, &self.model).await
            {
                if context.is_some_and(|context| !ollama::fits(&query, context)) {
                    let summary = "not sent, since it may not fit Ollama's context";
                    return Err(Fault::new(FaultKind::TooLong(context), summary, ""));
                }
                // Ollama ignores `max_completion_tokens`.
                params.cap_field = params.cap_field.max(CapField::MaxTokens);
            }
            // Given bytes, the client would keep them for a redirect until the answer comes.
            let body = || reqwest::Body::wrap(self.body(query, params));
            let mut answer =
                self.api.send(|client| client.post(self.api.url.clone()).body(body())).await?;
            let body = answer.body(MAX_BODY_MIB).await?;
            let completion = self.read(answer.response.status().as_u16(), &body, query, params);
            completion.ok_or_else(|| answer.fault(&body, Some((&query, params))))
        };
        let late = |_| Fault::unanswered(format!("no answer within {:?}", query.timeout), "");
        tokio::time::timeout(query.timeout, exchange).await.map_err(late)?
    }

    /// Reads what came through a batch, as if it had just been asked for.
    pub fn take_reply(&self, query: Query, returned: &Returned) -> Result<Completion, Fault> {
        let params = serde_json::from_str(&returned.params).unwrap_or_else(|_| self.params(None));
        let query = capped(query, params);
        self.read(returned.status, &returned.body, query, params).ok_or_else(|| {
            let body = String::from_utf8_lossy(&returned.body);
            fault_in(returned.status, &Default::default(), &body, Some((&query, params)))
        })
    }

    /// `None` if the answer holds no completion.
    fn read(&self, status: u16, body: &[u8], query: Query, params: Params) -> Option<Completion> {
        if !(200..300).contains(&status) {
            return None;
        }
        let mut completion = self.provider.read(body)?;
        self.remember_params(params);
        if self.detector.is_some()
            && let Some(tokens) = completion.tokens
            && let Some(overflowed) = ollama::silent_cut(&query, tokens, body)
        {
            completion.finish = overflowed;
        }
        // DeepSeek's JSON mode now and then returns nothing at all.
        let is_empty = completion.finish == Finish::Complete && completion.text.trim().is_empty();
        if is_empty && params.mode == OutputMode::Json {
            completion.finish = Finish::INTERRUPTED;
        }
        Some(completion)
    }

    /// Parameters are remembered only once they work: an error that merely echoes a text about
    /// temperature must not change later calls.
    fn remember_params(&self, params: Params) {
        let mut known = self.params.lock().expect("no panic holds this lock");
        let common = known.common(params);
        if common != *known {
            tracing::info!(model = self.model, ?params, "adapted the request to the model");
            *known = common;
        }
    }

    /// The body of a call that goes in a batch.
    pub fn batch_body(&self, query: Query, params: Params) -> String {
        let mode = params.mode.max(self.provider.batches().strictest_mode());
        self.body(query, Params { mode, ..params })
    }

    pub fn body(&self, query: Query, params: Params) -> String {
        let query = capped(query, params);
        let write = |query: &Query| self.provider.body(&self.model, query, params).to_string();
        let varies_beyond_material = query.repair.is_some()
            || query.caching != Caching::default()
            || query.is_pinned(params);
        if varies_beyond_material {
            write(&query)
        } else {
            self.templates.body(query, params, write)
        }
    }
}

fn capped(query: Query, params: Params) -> Query {
    Query { output_cap: query.output_cap.min(params.most_output), ..query }
}

fn base_url(
    vendor: &Vendor,
    settings: &JudgeSettings,
    variables: &Variables,
) -> Result<Url, String> {
    let (address, setting) = match &settings.base_url {
        Some(address) => (address.as_str(), "base_url"),
        None => (usual_address(vendor, variables), vendor.url_variable),
    };
    match Url::parse(address) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(format!("{setting} must be an address that starts with http:// or https://")),
    }
}

fn usual_address<'a>(vendor: &Vendor, variables: &'a Variables) -> &'a str {
    variables.get(vendor.url_variable).map_or(vendor.default_url, String::as_str)
}

fn account(base_url: &Url, vendor: &Vendor, variables: &Variables) -> String {
    let address = |url: &Url| url.origin().ascii_serialization() + url.path().trim_end_matches('/');
    match Url::parse(usual_address(vendor, variables)) {
        Ok(usual) if address(&usual) == address(base_url) => vendor.name.into(),
        _ => format!("{} at {}", vendor.name, address(base_url)),
    }
}
