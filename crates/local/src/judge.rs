//! The judge as the pipeline sees it: loads the models, and runs each check off the async runtime.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use veriqueue_checks::{Assessment, Case};
use veriqueue_model::verdict::HOLDING_RISK;
use veriqueue_model::{Check, Priority};
use veriqueue_nli::{LocalSettings, MULTILINGUAL, Model, Models, Pair, Ticket, off_the_runtime};
use veriqueue_pipeline::LocalJudge;

use crate::checks::{VERSION, assess};
use crate::classifier::{AssessError, Classifier};
use crate::recent::RecentScores;
use crate::tuning::Tuning;

/// Checks mostly wait for the cores, and a few at once keep the batches full.
const CHECKS_A_CORE: usize = 4;
/// How long after a failed download the multilingual model is left alone.
const RETRY_AFTER: Duration = Duration::from_secs(60);
const NOT_ENGLISH: &str = "Some of this job is in another language than English, and the model \
    for that could not be loaded, so the text cannot pass. Try --judge local:multilingual to see why.";

pub struct Local {
    shared: Arc<Shared>,
    /// Interactive checks have places of their own, so that they never wait behind bulk ones.
    interactive_places: Arc<Semaphore>,
    bulk_places: Arc<Semaphore>,
}

struct Shared {
    models: Models,
    recent: RecentScores,
    multilingual_failed: Mutex<Option<Instant>>,
}

impl Local {
    /// Loads and starts nothing: a model is fetched and read when it is first asked for.
    pub fn new(settings: LocalSettings) -> Self {
        let models = Models::new(settings);
        let places = || Arc::new(Semaphore::new(CHECKS_A_CORE * models.threads()));
        Self {
            interactive_places: places(),
            bulk_places: places(),
            shared: Arc::new(Shared {
                models,
                recent: RecentScores::default(),
                multilingual_failed: Mutex::default(),
            }),
        }
    }
}

impl Shared {
    /// Blocks the thread. A model that is not one of ours is trusted with every language.
    fn assess(
        &self,
        model: &Model,
        check: Check,
        case: &Case,
        ticket: &Ticket,
    ) -> Result<Assessment, AssessError> {
        let is_english_only = model.known().is_some_and(|known| known.name != MULTILINGUAL.name);
        let score = |pairs: &[Pair], is_foreign: bool| {
            let scores = if is_foreign && is_english_only {
                let multilingual = self.multilingual()?;
                self.recent.score(&multilingual, pairs, ticket)
            } else {
                self.recent.score(model, pairs, ticket)
            };
            scores.map_err(AssessError::Model)
        };
        let english = Tuning::of(model.known());
        let foreign = if is_english_only { Tuning::of(Some(&MULTILINGUAL)) } else { english };
        assess(check, case, Classifier { score: &score, english, foreign })
    }

    fn multilingual(&self) -> Result<Arc<Model>, AssessError> {
        let failed = || self.multilingual_failed.lock().expect("nothing panics under this lock");
        if failed().is_some_and(|at| at.elapsed() < RETRY_AFTER) {
            return Err(AssessError::NoMultilingualModel);
        }
        Handle::current().block_on(self.models.load(Some(MULTILINGUAL.name))).map_err(|error| {
            tracing::warn!(%error, "cannot load the multilingual model");
            *failed() = Some(Instant::now());
            AssessError::NoMultilingualModel
        })
    }
}

#[async_trait]
impl LocalJudge for Local {
    async fn load(&self, model: Option<&str>) -> Result<String, String> {
        let model = self.shared.models.load(model).await.map_err(|error| error.to_string())?;
        Ok(format!("nli.{}+rules.{VERSION}", model.fingerprint()))
    }

    async fn assess(
        &self,
        model: Option<&str>,
        check: Check,
        case: Case,
        priority: Priority,
    ) -> Result<Assessment, String> {
        let model = self.shared.models.load(model).await.map_err(|error| error.to_string())?;
        let places = match priority {
            Priority::Interactive => &self.interactive_places,
            Priority::Bulk => &self.bulk_places,
        };
        let place = Arc::clone(places).acquire_owned().await.expect("it is never closed");
        // Dropping this future drops `waiting`, which the cores see before their next batch.
        let waiting = Arc::new(());
        let ticket = Ticket { priority, waiter: Arc::downgrade(&waiting) };
        let shared = Arc::clone(&self.shared);
        let assessment = off_the_runtime(move || {
            let _place = place;
            match shared.assess(&model, check, &case, &ticket) {
                Ok(assessment) => Ok(assessment),
                Err(AssessError::Model(error)) => Err(error),
                Err(AssessError::NoMultilingualModel) => Ok(Assessment {
                    risk: HOLDING_RISK,
                    findings: Vec::new(),
                    caveat: Some(NOT_ENGLISH.into()),
                }),
            }
        });
        assessment.await.map_err(|error| error.to_string())
    }
}
