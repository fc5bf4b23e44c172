//! The models that a process has loaded, which share its cores.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::OnceCell;

use crate::catalogue::BASE;
use crate::cores::Cores;
use crate::error::Error;
use crate::model::Model;
use crate::settings::LocalSettings;

const MOST_THREADS: usize = 1024;

/// A model that is loaded by the first request to need it.
type LazyModel = Arc<OnceCell<Arc<Model>>>;

pub struct Models {
    settings: LocalSettings,
    threads: usize,
    cores: OnceLock<Arc<Cores>>,
    by_name: Mutex<HashMap<String, LazyModel>>,
}

impl Models {
    /// Loads and starts nothing: a model is fetched and read when it is first asked for.
    pub fn new(settings: LocalSettings) -> Self {
        let threads = settings.threads.or_else(|| std::thread::available_parallelism().ok());
        let threads = threads.map_or(1, NonZeroUsize::get).min(MOST_THREADS);
        Self { settings, threads, cores: OnceLock::new(), by_name: Mutex::default() }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// With no name, the model of the settings.
    pub async fn load(&self, name: Option<&str>) -> Result<Arc<Model>, Error> {
        let name = name.or(self.settings.model.as_deref()).unwrap_or(BASE.name);
        let cores = self.cores.get_or_init(|| Cores::start(self.threads).into());
        let load =
            || async { Model::load(name, &self.settings, Arc::clone(cores)).await.map(Arc::new) };
        self.entry(name).get_or_try_init(load).await.cloned()
    }

    fn entry(&self, name: &str) -> LazyModel {
        let mut by_name = self.by_name.lock().expect("nothing panics under this lock");
        Arc::clone(by_name.entry(name.into()).or_default())
    }
}
