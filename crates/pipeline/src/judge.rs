//! One named judge, hosted or local, with what the process has learnt about it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use veriqueue_checks::Prompt;
use veriqueue_model::{CacheKey, Priority, Tokens};
use veriqueue_providers::window::Window;
use veriqueue_providers::{
    Completion, Fault, FaultKind, Finish, Hosted, JudgeSettings, Params, Price, Query, Variables,
};

use crate::judge_name::JudgeName;
use crate::pacer::Pacer;
use crate::{LocalJudge, Outage, OutageKind};

pub(crate) struct Judge {
    pub name: String,
    pub settings: JudgeSettings,
    pub price: Option<Price>,
    pub pacer: Option<Pacer>,
    /// In tokens. It shrinks when the provider says that a prompt is too long.
    window: AtomicUsize,
    /// A judge that cannot be set up can still be estimated, so the error is kept until it is
    /// called.
    backend: Result<Backend, String>,
}

enum Backend {
    Hosted(Box<Hosted>),
    Local { judge: Arc<dyn LocalJudge>, model: Option<String>, version: OnceCell<String> },
}

impl Judge {
    pub fn new(
        name: &str,
        settings: JudgeSettings,
        variables: &Variables,
        local: Option<Arc<dyn LocalJudge>>,
    ) -> Self {
        let mut price = settings.price;
        let backend = match JudgeName::parse(name) {
            Ok(JudgeName::Hosted(provider, model)) => {
                price = price.or(Price::listed(model));
                let is_billed = price.is_some_and(|price| price != Price::default());
                let hosted = Hosted::new(provider, model, &settings, variables, is_billed);
                hosted.map(|hosted| Backend::Hosted(hosted.into()))
            }
            Ok(JudgeName::Local(model)) => {
                price = Some(price.unwrap_or_default());
                let model = model.map(String::from);
                match local {
                    Some(judge) => Ok(Backend::Local { judge, model, version: OnceCell::new() }),
                    None => Err("this build has no local judge".into()),
                }
            }
            Err(error) => Err(error.0),
        };
        let window = AtomicUsize::new(settings.window);
        let is_paced = settings.adaptive_pace && matches!(backend, Ok(Backend::Hosted(_)));
        let pacer = is_paced.then(Pacer::new);
        Self { name: name.into(), settings, price, pacer, window, backend }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.backend, Ok(Backend::Local { .. }))
    }

    pub fn hosted(&self) -> Option<&Hosted> {
        match &self.backend {
            Ok(Backend::Hosted(hosted)) => Some(hosted),
            _ => None,
        }
    }

    /// Judges with the same account share its limits; the local judge has none.
    pub fn account(&self) -> Option<&str> {
        self.hosted().map(|hosted| &*hosted.account)
    }

    /// False for an address that may never have been right.
    pub fn has_connected(&self) -> bool {
        self.hosted().is_some_and(|hosted| hosted.api.has_connected())
    }

    pub fn outage(&self, kind: OutageKind, message: impl Into<String>) -> Outage {
        Outage { judge: self.name.clone(), kind, message: message.into() }
    }

    pub async fn prepare(&self) -> Result<(), Outage> {
        match &self.backend {
            Ok(Backend::Hosted(hosted)) => match hosted.api.key_error() {
                Some(error) => Err(self.outage(OutageKind::Misconfigured, error)),
                None => Ok(()),
            },
            Ok(Backend::Local { judge, model, version }) => {
                let loaded = version.get_or_try_init(|| judge.load(model.as_deref())).await;
                loaded.map(drop).map_err(|error| self.outage(OutageKind::Misconfigured, error))
            }
            Err(fault) => Err(self.outage(OutageKind::Misconfigured, fault)),
        }
    }

    /// The local judge reads no prompt; its own version, known once it is loaded, stands in.
    pub fn prompt_version<'a>(&'a self, prompt: &'a Prompt) -> &'a str {
        match &self.backend {
            Ok(Backend::Local { version, .. }) => version.get().map_or("unloaded", String::as_str),
            _ => &prompt.version,
        }
    }

    pub fn window(&self) -> Window {
        Window { tokens: self.window.load(Ordering::Relaxed), max_output: self.settings.max_output }
    }

    pub fn remember_window(&self, window: Window) {
        if self.window.fetch_min(window.tokens, Ordering::Relaxed) > window.tokens {
            tracing::warn!(judge = self.name, tokens = window.tokens, "shrank the judge's window");
        }
    }

    pub fn cost(&self, tokens: Tokens) -> Option<f64> {
        self.price.map(|price| price.cost(tokens))
    }

    /// All three vendors charge half for what goes through their batch interface.
    pub fn batch_cost(&self, tokens: Tokens) -> Option<f64> {
        self.cost(tokens).map(|usd| usd / 2.0)
    }

    /// Two servers may give one name to different models, so the address is part of the key.
    pub fn cache_key(&self, prompt: &Prompt, material: &str) -> CacheKey {
        let address = self.hosted().map_or("", |hosted| hosted.api.url.as_str());
        let mut hash = Sha256::new();
        for part in
            [&self.name, address, prompt.task.as_str(), self.prompt_version(prompt), material]
        {
            hash.update(part);
            hash.update([0]);
        }
        if let Some(effort) = &self.settings.effort {
            hash.update(effort);
        }
        CacheKey(*hash.finalize().first_chunk().expect("SHA-256 has 32 bytes"))
    }

    pub async fn wait_for_pacer(&self, is_urgent: bool) {
        if let Some(pacer) = &self.pacer {
            pacer.turn(is_urgent).await;
        }
    }

    /// Makes one call. `adapted` has the parameters to try, after a call was refused for one.
    pub async fn send(
        &self,
        query: Query<'_>,
        adapted: Option<Params>,
        priority: Priority,
    ) -> Result<Completion, Fault> {
        let misconfigured = |summary: &str| Fault::new(FaultKind::Misconfigured, summary, "");
        match self.backend.as_ref().map_err(|fault| misconfigured(fault))? {
            Backend::Hosted(hosted) => hosted.send(query, adapted).await,
            Backend::Local { judge, model, version } => {
                let check =
                    query.shape.ok_or_else(|| misconfigured("it can only run the checks"))?;
                let case = serde_json::from_str(query.material)
                    .map_err(|_| Fault::new(FaultKind::Rejected, "the job nests too deeply", ""))?;
                let assessment = judge.assess(model.as_deref(), check, case, priority).await;
                let failed = |error| Fault::new(FaultKind::Unavailable, "the model failed", error);
                Ok(Completion {
                    text: serde_json::to_string(&assessment.map_err(failed)?)
                        .expect("it has only string keys"),
                    finish: Finish::Complete,
                    model: version.get().cloned(),
                    tokens: Some(Tokens::default()),
                    refusal: None,
                })
            }
        }
    }
}
