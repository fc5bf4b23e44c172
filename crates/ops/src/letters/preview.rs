//! What a replay should cost.

use std::collections::{BTreeSet, HashMap};
use std::panic::resume_unwind;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_input::Reader;
use veriqueue_model::{Job, Limits};
use veriqueue_pipeline::{Choice, Engine};
use veriqueue_store::{Letter, Store};

use crate::Result;

/// A preview prices this many letters, and scales the sum to the rest.
pub(super) const PRICED_LETTERS: usize = 100;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Preview {
    pub judges: BTreeSet<String>,
    pub calls: u64,
    /// Null when a model has no known price. Replies that the cache still holds cost nothing.
    pub cost_usd: Option<f64>,
    /// The profiles that these jobs need and no live worker has. With no worker in sight, it is
    /// those that this process's settings lack.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub missing_profiles: BTreeSet<String>,
}

impl Preview {
    pub(super) fn scaled(self, scale: f64) -> Self {
        Self {
            judges: self.judges,
            missing_profiles: self.missing_profiles,
            calls: (self.calls as f64 * scale).round() as u64,
            cost_usd: self.cost_usd.map(|usd| usd * scale),
        }
    }
}

/// What replaying exactly these letters should cost.
pub(super) async fn price(
    store: &Store,
    engine: &Arc<Engine>,
    reader: &Reader,
    asked: &Choice,
    letters: &[Letter],
) -> Result<Preview> {
    let mut profiles = store.profiles_of_workers().await?;
    if store.workers().await?.is_empty() {
        profiles = engine.profiles().map(Into::into).collect();
    }
    let pricer = Arc::new(Pricer {
        profiles,
        engine: engine.clone(),
        reader: Reader { limits: Limits::NONE, ..reader.clone() },
        asked: asked.clone(),
        workers_judge: store.workers().await?.pop().map(|worker| worker.judge),
        batches: choices_of_batches(store, letters).await?,
    });
    let mut sum = Preview {
        judges: BTreeSet::new(),
        calls: 0,
        cost_usd: Some(0.0),
        missing_profiles: BTreeSet::new(),
    };
    for letter in letters {
        let Some(body) = store.letter_body(letter.letter).await? else { continue };
        let pricer = pricer.clone();
        let batch = letter.batch.clone();
        // Cutting a long job into requests would hold up the runtime's other tasks.
        let adding = tokio::task::spawn_blocking(move || pricer.add(sum, &body, batch.as_deref()));
        sum = adding.await.unwrap_or_else(|error| resume_unwind(error.into_panic()));
    }
    Ok(sum)
}

async fn choices_of_batches(store: &Store, letters: &[Letter]) -> Result<HashMap<String, Choice>> {
    let names: BTreeSet<_> = letters.iter().flat_map(|letter| &letter.batch).collect();
    let mut choices = HashMap::new();
    for name in names {
        let batch = store.batch(name).await?;
        choices.insert(batch.batch, Choice { judge: batch.judge, profile: batch.profile });
    }
    Ok(choices)
}

/// Adds up the estimates of letters, one at a time.
struct Pricer {
    engine: Arc<Engine>,
    reader: Reader,
    asked: Choice,
    /// The default judge of a live worker, if there is one.
    workers_judge: Option<String>,
    /// The profiles that a job can be run under.
    profiles: Vec<String>,
    batches: HashMap<String, Choice>,
}

impl Pricer {
    fn add(&self, mut sum: Preview, body: &[u8], batch: Option<&str>) -> Preview {
        let Ok(job) = self.reader.message(body) else { return sum };
        let choice = self.choice(&job, batch);
        let profile = choice.profile.as_ref().or(job.profile.as_ref());
        if let Some(profile) = profile
            && profile != "default"
            && !self.profiles.contains(profile)
        {
            sum.missing_profiles.insert(profile.clone());
        }
        let estimate = self.engine.estimate(&job, &choice);
        sum.judges.extend(self.engine.first_judge(&job, &choice));
        sum.calls += estimate.calls;
        sum.cost_usd = sum.cost_usd.zip(estimate.cost_usd).map(|(sum, usd)| sum + usd);
        sum
    }

    fn choice(&self, job: &Job, batch: Option<&str>) -> Choice {
        let of_batch = batch.and_then(|name| self.batches.get(name)).cloned().unwrap_or_default();
        let mut choice = self.engine.choice_of_replay(job, &of_batch, &self.asked);
        // A job that names no judge gets a worker's own, which need not be this process's default.
        let first = self.engine.first_judge(job, &choice);
        if choice.judge.is_none() && first.as_deref() == Some(self.engine.default_judge()) {
            choice.judge.clone_from(&self.workers_judge);
        }
        choice
    }
}
