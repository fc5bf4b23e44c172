//! `veriqueue.toml` and the servers' addresses, read once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use serde::Deserialize;
use veriqueue_broker::Broker;
use veriqueue_checks::{OwnCheck, Registry};
use veriqueue_input::Reader;
use veriqueue_local::{Local, LocalSettings};
use veriqueue_model::Limits;
use veriqueue_pipeline::{Engine, EngineSettings, Profile};
use veriqueue_providers::JudgeSettings;
use veriqueue_server::{AlertRule, TraceSettings};
use veriqueue_store::Store;
use veriqueue_worker::WorkerSettings;

const DEFAULT_FILE: &str = "veriqueue.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The judge for jobs whose batch and profile name none. `VERIQUEUE_JUDGE` wins over it.
    pub judge: Option<String>,
    /// A folder of prompts and schemas that replace the built-in ones.
    prompts: Option<PathBuf>,
    pub limits: Limits,
    pub worker: WorkerSettings,
    pub traces: TraceSettings,
    pub alerts: Vec<AlertRule>,
    local: LocalSettings,
    judges: BTreeMap<String, JudgeSettings>,
    profiles: BTreeMap<String, Profile>,
    checks: BTreeMap<String, OwnCheck>,
    /// The built-in checks, and those of `checks`.
    #[serde(skip)]
    registry: Arc<Registry>,
}

impl Settings {
    pub fn read(path: Option<&Path>) -> anyhow::Result<Self> {
        let default_file = Path::new(DEFAULT_FILE);
        let mut settings = match path {
            Some(path) => Self::from_file(path)?,
            None if default_file.exists() => Self::from_file(default_file)?,
            None => Self::default(),
        };
        settings.judge = variable("VERIQUEUE_JUDGE").or(settings.judge);
        Ok(settings)
    }

    fn from_file(path: &Path) -> anyhow::Result<Self> {
        let text = veriqueue_corpus::read_text(path, &Default::default())?;
        // The parser's own display repeats the line, which could hold a key put there by mistake.
        let mut settings: Self = toml::from_str(&text).map_err(|error| {
            let before = &text[..error.span().map_or(0, |span| span.start)];
            let line = before.matches('\n').count() + 1;
            anyhow!("{}:{line}: {}", path.display(), error.message())
        })?;
        let registry = Registry::new(&settings.checks);
        settings.registry =
            registry.map_err(|fault| anyhow!("{}: {fault}", path.display()))?.into();
        let folder = path.parent().unwrap_or(Path::new(""));
        settings.prompts = settings.prompts.map(|prompts| folder.join(prompts));
        settings.local = settings.local.within(folder);
        Ok(settings)
    }

    pub fn engine(&self) -> anyhow::Result<Engine> {
        let settings = EngineSettings {
            judge: self.judge.clone(),
            prompts: self.prompts.clone(),
            judges: self.judges.clone(),
            profiles: self.profiles.clone(),
            checks: self.registry.clone(),
            limits: self.limits,
            probe_interval: Some(self.worker.probe_interval),
        };
        Ok(Engine::new(settings, Some(Arc::new(Local::new(self.local.clone()))))?)
    }

    pub fn reader(&self) -> Reader {
        Reader { limits: self.limits, checks: self.registry.clone(), ..Reader::default() }
    }

    pub fn database_url(&self) -> anyhow::Result<String> {
        variable("DATABASE_URL")
            .context("set DATABASE_URL to postgres://USER:PASSWORD@HOST/DATABASE")
    }

    /// Connects to a database whose tables are this version's.
    pub async fn store(&self) -> anyhow::Result<Store> {
        let store = Store::connect(&self.database_url()?).await?;
        store.ensure_current_tables().await?;
        Ok(store)
    }

    /// Connects, and creates or upgrades the tables. It is for the commands that may be a fleet's first.
    pub async fn migrated_store(&self) -> anyhow::Result<Store> {
        let store = Store::connect(&self.database_url()?).await?;
        store.migrate().await?;
        Ok(store)
    }

    pub fn broker(&self) -> anyhow::Result<Broker> {
        let url =
            variable("AMQP_URL").context("set AMQP_URL to amqp://USER:PASSWORD@HOST/VHOST")?;
        Ok(Broker::new(&url)?)
    }
}

/// An environment variable. An empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
