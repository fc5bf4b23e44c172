//! A model behind an HTTP API: its address, and what it has been found to accept.

mod api;
mod key;
mod ollama;

use std::collections::HashMap;
use std::sync::{Mutex, RwLock};

pub use self::api::root_cause;
pub use api::{Answer, Api};
use ollama::{Detector, Server};
use url::Url;
use veriqueue_model::Returned;

use crate::{
    Caching, CapField, Completion, Fault, FaultKind, Finish, JudgeSettings, OutputMode, Params,
    Pins, Provider, Query, fault_in,
};

/// The vendors' variables, as they were when the engine was made.
pub type Variables = HashMap<String, String>;

const MAX_BODY_MIB: usize = 16;
const MAX_TEMPLATES: usize = 64;

/// Stands for the material while a template is made. No prompt or schema holds a NUL.
const HOLE: &str = "\0material\0";

pub struct Hosted {
    pub provider: &'static dyn Provider,
    pub model: String,
    pub api: Api,
    /// The vendor, and the address too if it is not the one that the vendor's variable gives.
    pub account: String,
    /// `None` where the server cannot be Ollama.
    detector: Option<Detector>,
    params: Mutex<Params>,
    templates: RwLock<Vec<Template>>,
}

/// The body of a first call, serialised once, in two halves around the material.
struct Template {
    /// The prompt's task and version, the parameters and the output cap.
    made_for: (String, String, Params, usize),
    head: String,
    tail: String,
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
        let base = settings.base_url.as_ref().or(variables.get(vendor.url_variable));
        let url = Url::parse(base.map_or(vendor.default_url, String::as_str)).ok();
        let mut url =
            url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                let name =
                    if settings.base_url.is_some() { "base_url" } else { vendor.url_variable };
                format!("{name} must be an address that starts with http:// or https://")
            })?;
        let usual = variables.get(vendor.url_variable).map_or(vendor.default_url, String::as_str);
        let address =
            |url: &Url| url.origin().ascii_serialization() + url.path().trim_end_matches('/');
        let account = match Url::parse(usual) {
            Ok(usual) if address(&usual) == address(&url) => vendor.name.into(),
            _ => format!("{} at {}", vendor.name, address(&url)),
        };
        url.set_path(&provider.path(url.path().trim_end_matches('/'), model));

        let mut params = Params::new(settings, &url);
        provider.tune(model, &url, &mut params);
        params.temperature = settings.zero_temperature.unwrap_or(params.temperature);
        let is_self_hosted = params.pins == Pins::InRepairs && url.scheme() == "http" && !is_billed;
        params.pins = match settings.pin_indexes {
            Some(false) => Pins::Never,
            None if !is_self_hosted => params.pins,
            _ => Pins::Always,
        };
        Ok(Self {
            provider,
            model: model.into(),
            detector: provider.may_be_ollama(&url).then(Detector::default),
            api: Api::new(url, vendor, settings, variables)?,
            account,
            params: Mutex::new(params),
            templates: RwLock::default(),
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
                && let Some(Server::Ollama { context }) =
                    detector.server(&self.api, &self.model).await
            {
                if context.is_some_and(|context| !ollama::fits(&query, context)) {
                    let summary = "not sent, since it may not fit Ollama's context";
                    return Err(Fault::new(FaultKind::TooLong(context), summary, ""));
                }
                // It ignores the newer name.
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
        let (query, Returned { status, body, .. }) = (capped(query, params), returned);
        self.read(*status, body, query, params).ok_or_else(|| {
            fault_in(
                *status,
                &Default::default(),
                &String::from_utf8_lossy(body),
                Some((&query, params)),
            )
        })
    }

    /// Parameters are remembered only once they work: an error that merely echoes a text about
    /// temperature must not change later calls.
    fn read(&self, status: u16, body: &[u8], query: Query, params: Params) -> Option<Completion> {
        let mut completion = (200..300).contains(&status).then(|| self.provider.read(body))??;
        let mut known = self.params.lock().expect("no panic holds this lock");
        if known.common(params) != *known {
            tracing::info!(model = self.model, ?params, "adapted the request to the model");
            *known = known.common(params);
        }
        drop(known);
        let tokens = completion.tokens.filter(|_| self.detector.is_some());
        let cut = tokens.and_then(|tokens| ollama::silent_cut(&query, tokens, body));
        completion.finish = cut.unwrap_or(completion.finish);
        // DeepSeek's JSON mode now and then returns nothing at all.
        let is_empty = completion.finish == Finish::Complete && completion.text.trim().is_empty();
        if is_empty && params.mode == OutputMode::Json {
            completion.finish = Finish::Interrupted;
        }
        Some(completion)
    }

    /// The body of a call that goes in a batch.
    pub fn batch_body(&self, query: Query, params: Params) -> String {
        let mode = params.mode.max(self.provider.batches().strictest_mode());
        self.body(query, Params { mode, ..params })
    }

    pub fn body(&self, query: Query, params: Params) -> String {
        let query = capped(query, params);
        if query.repair.is_some() || query.caching != Caching::default() || query.is_pinned(params)
        {
            return self.provider.body(&self.model, &query, params).to_string();
        }
        let wanted =
            (query.prompt.task.clone(), query.prompt.version.clone(), params, query.output_cap);
        let templates = self.templates.read().expect("no panic holds this lock");
        if let Some(template) = templates.iter().find(|template| template.made_for == wanted) {
            return template.filled(query.material);
        }
        drop(templates);
        let body =
            self.provider.body(&self.model, &Query { material: HOLE, ..query }, params).to_string();
        let hole = serde_json::Value::from(HOLE).to_string();
        let (head, tail) = body.split_once(&hole).expect("every format sends the material");
        let template = Template { made_for: wanted, head: head.into(), tail: tail.into() };
        let body = template.filled(query.material);
        let mut templates = self.templates.write().expect("no panic holds this lock");
        templates.truncate(MAX_TEMPLATES);
        templates.insert(0, template);
        body
    }
}

fn capped(query: Query, params: Params) -> Query {
    Query { output_cap: query.output_cap.min(params.most_output), ..query }
}

impl Template {
    fn filled(&self, material: &str) -> String {
        let escaped = serde_json::to_string(material).expect("a string is JSON");
        [&*self.head, &escaped, &self.tail].concat()
    }
}
