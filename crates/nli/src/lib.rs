//! The local judge of veriqueue: an NLI model on the CPU.
//!
//! The model says only whether one short passage follows from another, or conflicts with it. Each
//! check picks the pairs worth asking about, and turns their scores into a reply in its schema.

mod blocking;
mod catalogue;
mod checks;
mod cores;
mod deberta;
mod error;
mod hub;
mod model;
mod saved;
mod text;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use veriqueue_core::{Check, Job};
use veriqueue_judge::LocalJudge;

use blocking::off_the_runtime;
use catalogue::{BASE, Known, MODELS};
use checks::Scorer;
use cores::Cores;
pub use deberta::Kernel;
pub use error::Error;
use model::Model;
pub use model::{Pair, Scores};
use text::{Language, has_foreign_part};

/// Requests mostly wait for the cores, and a few at once keep the batches full.
const REQUESTS_A_CORE: usize = 4;
const MOST_THREADS: usize = 1024;
const NOT_ENGLISH: &str = "This judge reads only English and was given another language, so it \
    cannot pass the text. Use --judge local:multilingual.";

/// The `[local]` table of `veriqueue.toml`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LocalSettings {
    /// What the judge `local` runs: `base`, `large`, `multilingual`, a folder, `OWNER/NAME` or `OWNER/NAME@REVISION`.
    pub model: Option<String>,
    /// How many cores the models may use. The default is all.
    pub threads: Option<NonZeroUsize>,
    /// The arithmetic to use, in place of the fastest that the CPU has.
    pub kernel: Option<String>,
    /// A file that keeps the model's scores, so that no pair is computed twice.
    pub scores: Option<PathBuf>,
}

impl LocalSettings {
    /// Reads paths as relative to the folder of the settings file.
    pub fn within(self, folder: &Path) -> Self {
        let beside = |name: &str| {
            folder
                .join(name)
                .to_str()
                .filter(|path| hub::is_folder(name, Path::new(path)))
                .map(String::from)
        };
        Self {
            model: self.model.map(|name| beside(&name).unwrap_or(name)),
            scores: self.scores.map(|path| folder.join(path)),
            ..self
        }
    }
}

/// A model that is loaded by the first request to need it.
type Slot = Arc<OnceCell<Arc<Model>>>;

pub struct Nli {
    settings: LocalSettings,
    threads: usize,
    cores: OnceLock<Arc<Cores>>,
    requests: Arc<Semaphore>,
    models: Mutex<HashMap<String, Slot>>,
}

impl Nli {
    /// Loads and starts nothing: a model is fetched and read when it is first asked for.
    pub fn new(settings: LocalSettings) -> Self {
        let threads = settings.threads.or_else(|| std::thread::available_parallelism().ok());
        let threads = threads.map_or(1, NonZeroUsize::get).min(MOST_THREADS);
        let requests = Arc::new(Semaphore::new(REQUESTS_A_CORE * threads));
        Self { settings, threads, cores: OnceLock::new(), requests, models: Mutex::default() }
    }

    fn slot<'a>(&'a self, name: Option<&'a str>) -> (&'a str, Slot) {
        let name = name.or(self.settings.model.as_deref()).unwrap_or(BASE.name);
        let mut models = self.models.lock().expect("nothing panics under this lock");
        (name, Arc::clone(models.entry(name.into()).or_default()))
    }

    async fn model(&self, name: Option<&str>) -> Result<Arc<Model>, String> {
        let (name, slot) = self.slot(name);
        let cores = self.cores.get_or_init(|| Cores::start(self.threads).into());
        let load =
            || async { Model::load(name, &self.settings, Arc::clone(cores)).await.map(Arc::new) };
        slot.get_or_try_init(load).await.cloned().map_err(|error| error.to_string())
    }

    /// Runs `work` off the runtime, with the model to score pairs. The benchmark does so too.
    pub async fn with_model<T: Send + 'static>(
        &self,
        name: Option<&str>,
        work: impl FnOnce(Scorer) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, String> {
        let model = self.model(name).await?;
        let turn = Arc::clone(&self.requests).acquire_owned().await.expect("it is never closed");
        // Dropping this future drops `waiting`, which the cores see before their next batch.
        let waiting = Arc::new(());
        let waiter = Arc::downgrade(&waiting);
        let result = off_the_runtime(move || {
            let _turn = turn;
            work(&|pairs| model.score(pairs, &waiter))
        });
        result.await.map_err(|error| error.to_string())
    }
}

fn known(model: &Model) -> Option<&'static Known> {
    MODELS.into_iter().find(|known| known.fingerprint == model.fingerprint())
}

#[async_trait]
impl LocalJudge for Nli {
    async fn load(&self, model: Option<&str>) -> Result<String, String> {
        Ok(format!("nli.{}+rules.{}", self.model(model).await?.fingerprint(), checks::VERSION))
    }

    async fn reply(
        &self,
        model: Option<&str>,
        check: Check,
        material: Value,
    ) -> Result<Value, String> {
        let tuning = known(&*self.model(model).await?).unwrap_or(&BASE).tuning;
        self.with_model(model, move |score| checks::reply(check, material, tuning, score)).await
    }

    fn caveat(&self, model: Option<&str>, job: &Job) -> Option<String> {
        let is_english = known(self.slot(model).1.get()?)?.tuning.language == Language::English;
        (is_english && has_foreign_part(job)).then(|| NOT_ENGLISH.into())
    }
}
