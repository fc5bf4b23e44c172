//! Replaying and discarding dead letters by filter, for the API and the console alike.

use std::collections::{BTreeMap, BTreeSet};

use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use veriqueue_core::{Limits, Reason};
use veriqueue_input::Reader;
use veriqueue_judge::Choice;
use veriqueue_store::{Letter, LetterFilter, LetterStates, Replay, StoreError};

use crate::App;
use crate::problem::{Problem, Result};

const PAGE: u64 = 500;
/// A preview prices this many letters, and scales the sum to the rest.
const PRICED_LETTERS: usize = 100;

/// Which dead letters are meant; each part narrows it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// A letter's own id, or its job's.
    pub id: Option<String>,
    pub reason: Option<Reason>,
    /// As the summary gives it.
    pub cause: Option<String>,
    pub batch: Option<String>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
    /// For a listing; by default, the open ones.
    pub state: Option<LetterStates>,
}

impl Selection {
    pub fn filter(&self) -> LetterFilter {
        let Self { id, reason, cause, batch, since, until, state } = self.clone();
        let (ids, states) = (id.into_iter().collect(), state.unwrap_or_default());
        LetterFilter { ids, reason, cause, batch, since, until, states, job: None }
    }
}

/// One letter, open or closed.
pub async fn find(app: &App, letter: Uuid) -> Result<Letter> {
    let filter = LetterFilter {
        ids: vec![letter.to_string()],
        states: LetterStates::Any,
        ..Default::default()
    };
    let found = app.store.letters(&filter, None, 1).await?.pop();
    Ok(found.ok_or_else(|| StoreError::NotFound(format!("dead letter {letter}")))?)
}

/// What was done to the letters, or in a dry run what would be.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Tally {
    pub matched: u64,
    /// How many were replayed or discarded.
    pub affected: u64,
    /// How many of the others could not be replayed, by why.
    pub skipped: BTreeMap<String, u64>,
    /// For the dry run of a replay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Preview>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Preview {
    pub judges: BTreeSet<String>,
    pub calls: u64,
    /// Null when a model has no known price. Replies that the cache still holds cost nothing.
    pub cost_usd: Option<f64>,
}

/// One action on a selection.
pub struct Triage<'a> {
    app: &'a App,
    actor: &'a str,
    dry_run: bool,
    filter: LetterFilter,
    after: Option<Uuid>,
    limit: u64,
    tally: Tally,
}

impl<'a> Triage<'a> {
    pub async fn new(app: &'a App, selection: &Selection, actor: &'a str) -> Result<Self> {
        if selection.state.is_some() {
            return Err(Problem::bad_request(
                "an action takes no `state`: it reaches only open letters",
            ));
        }
        // Without an end, a replay would meet the letters that its own jobs make.
        let now = app.store.now().await?;
        let until = Some(selection.until.map_or(now, |until| until.min(now)));
        let (filter, tally) = (LetterFilter { until, ..selection.filter() }, Tally::default());
        Ok(Self { app, actor, dry_run: false, filter, after: None, limit: u64::MAX, tally })
    }

    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    pub fn at_most(self, limit: Option<u64>) -> Self {
        Self { limit: limit.unwrap_or(u64::MAX), ..self }
    }

    async fn next_page(&mut self) -> Result<Option<Vec<Letter>>> {
        let most = PAGE.min(self.limit - self.tally.matched) as i64;
        let letters = self.app.store.letters(&self.filter, self.after, most).await?;
        self.tally.matched += letters.len() as u64;
        self.after = letters.last().map(|last| last.letter);
        Ok(self.after.map(|_| letters))
    }

    pub async fn discard(mut self) -> Result<Tally> {
        while let Some(letters) = self.next_page().await? {
            let ids: Vec<_> = letters.iter().map(|letter| letter.letter).collect();
            self.tally.affected += match self.dry_run {
                true => ids.len() as u64,
                false => self.app.store.discard(&ids, self.actor).await?,
            };
        }
        Ok(self.tally)
    }

    pub async fn replay(mut self, choice: Choice) -> Result<Tally> {
        self.app.engine.validate(&choice).map_err(Problem::bad_request)?;
        let Choice { judge, profile } = choice.clone();
        let how = Replay { judge, profile, reader: self.app.reader.clone(), dry_run: self.dry_run };
        let mut sample = Vec::new();
        while let Some(letters) = self.next_page().await? {
            let answers = self.app.store.replay(&letters, &how, self.actor).await?;
            for (letter, answer) in letters.into_iter().zip(answers) {
                match answer {
                    Err(why) => *self.tally.skipped.entry(why).or_default() += 1,
                    Ok(()) => {
                        self.tally.affected += 1;
                        sample.extend((sample.len() < PRICED_LETTERS).then_some(letter));
                    }
                }
            }
        }
        if self.dry_run {
            self.tally.estimate = Some(self.preview(&sample, &choice).await?);
        }
        Ok(self.tally)
    }

    async fn preview(&self, sample: &[Letter], asked: &Choice) -> Result<Preview> {
        let store = &self.app.store;
        let workers_judge = store.workers().await?.pop().map(|worker| worker.judge);
        let mut batches = BTreeMap::new();
        for name in sample.iter().filter_map(|it| it.batch.as_ref()).collect::<BTreeSet<_>>() {
            let batch = store.batch(name).await?;
            batches.insert(name, Choice { judge: batch.judge, profile: batch.profile });
        }
        let mut sum = Preview { judges: BTreeSet::new(), calls: 0, cost_usd: Some(0.0) };
        for letter in sample {
            let Some(body) = store.letter_body(letter.letter).await? else { continue };
            let of_batch = letter.batch.as_ref().and_then(|name| batches.get(name));
            let old = of_batch.cloned().unwrap_or_default();
            let kept = self.app.engine.kept_judge(
                old.judge.as_deref(),
                old.profile.as_deref(),
                asked.profile.as_deref(),
            );
            let choice = Choice {
                judge: asked.judge.clone().or(kept),
                profile: asked.profile.clone().or(old.profile),
            };
            let (app, workers_judge) = (self.app.clone(), workers_judge.clone());
            let pricing = tokio::task::spawn_blocking(move || {
                sum.add(&app, &body, choice, workers_judge);
                sum
            });
            let failed = |_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the estimate failed");
            sum = pricing.await.map_err(failed)?;
        }
        let scale = self.tally.affected as f64 / sample.len().max(1) as f64;
        let calls = (sum.calls as f64 * scale).round() as u64;
        Ok(Preview { calls, cost_usd: sum.cost_usd.map(|usd| usd * scale), ..sum })
    }
}

impl Preview {
    fn add(&mut self, app: &App, body: &[u8], mut choice: Choice, workers_judge: Option<String>) {
        let reader = Reader { limits: Limits::NONE, ..app.reader.clone() };
        let Ok(job) = reader.message(body) else { return };
        // A job that names no judge gets a worker's own, which need not be this server's default.
        let first = app.engine.first_judge(&job, &choice);
        if choice.judge.is_none() && first.as_deref() == Some(app.engine.default_judge()) {
            choice.judge = workers_judge;
        }
        let estimate = app.engine.estimate(&job, &choice);
        self.judges.extend(app.engine.first_judge(&job, &choice));
        self.calls += estimate.calls;
        self.cost_usd = self.cost_usd.zip(estimate.cost_usd).map(|(sum, usd)| sum + usd);
    }
}
