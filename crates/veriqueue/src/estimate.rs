//! What a corpus should take, without calling any judge.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde::Serialize;
use veriqueue_model::{Job, Rejection, Repeat};
use veriqueue_pipeline::{Choice, Engine, Estimate};
use veriqueue_store::Store;

use crate::output::show_cost;
use crate::render::harmless;
use crate::repeats::Repeats;

/// The cache is asked about this many jobs at a time.
const PAGE_JOBS: usize = 200;
const PAGE_BYTES: usize = 4 << 20;

#[derive(Default, Serialize)]
pub struct CorpusEstimate {
    jobs: u64,
    bad_rows: u64,
    /// Repeated rows, and those whose report is already in the `--out` file.
    free_rows: u64,
    #[serde(flatten)]
    estimate: Estimate,
    batch_api: bool,
    judges: BTreeSet<String>,
}

pub struct Estimator<'a> {
    engine: &'a Engine,
    choice: &'a Choice,
    /// The fleet's reply cache.
    cache: Option<&'a Store>,
    repeats: Repeats,
    page: Vec<Job>,
    page_bytes: usize,
    total: CorpusEstimate,
}

impl<'a> Estimator<'a> {
    pub fn new(
        engine: &'a Engine,
        choice: &'a Choice,
        batch_api: bool,
        cache: Option<&'a Store>,
    ) -> Self {
        let total = CorpusEstimate { batch_api, ..CorpusEstimate::default() };
        Self {
            engine,
            choice,
            cache,
            repeats: Repeats::default(),
            page: Vec::new(),
            page_bytes: 0,
            total,
        }
    }

    /// A bad row is told on stderr.
    pub async fn add(&mut self, row: Result<Job, Rejection>) -> anyhow::Result<()> {
        let job = match row {
            Ok(job) => job,
            Err(rejection) => {
                self.total.bad_rows += 1;
                eprintln!("{}", harmless(&rejection.failure.message));
                return Ok(());
            }
        };
        match self.repeats.note(&job) {
            Some(Repeat::Conflicting) => self.total.bad_rows += 1,
            Some(_) => self.total.free_rows += 1,
            None => {
                let evidence_bytes: usize =
                    job.evidence().iter().map(|source| source.text.len()).sum();
                self.page_bytes += job.text.len() + evidence_bytes;
                self.page.push(job);
            }
        }
        if self.page.len() == PAGE_JOBS || self.page_bytes > PAGE_BYTES {
            self.price_page().await?;
        }
        Ok(())
    }

    /// Counts a job that has its report already, and so costs nothing.
    pub fn add_checked(&mut self, job: &Job) {
        match self.repeats.note(job) {
            Some(Repeat::Conflicting) => self.total.bad_rows += 1,
            _ => self.total.free_rows += 1,
        }
    }

    pub async fn finish(mut self) -> anyhow::Result<CorpusEstimate> {
        self.price_page().await?;
        Ok(self.total)
    }

    async fn price_page(&mut self) -> anyhow::Result<()> {
        let page = std::mem::take(&mut self.page);
        self.page_bytes = 0;
        let estimate = self.price(&page).await?;
        self.total.estimate += estimate;
        self.total.jobs += page.len() as u64;
        for job in &page {
            if let Ok(terms) = self.engine.terms(job, self.choice) {
                self.total.judges.insert(terms.first_judge().name().into());
            }
        }
        Ok(())
    }

    /// A cached reply can lead to further requests, so the jobs are priced until none is new.
    async fn price(&self, jobs: &[Job]) -> anyhow::Result<Estimate> {
        // Each request that the cache has been asked about, with its reply if it had one.
        let mut looked_up: HashMap<_, Option<String>> = HashMap::new();
        loop {
            let mut sum = Estimate::default();
            let mut unknown = Vec::new();
            for job in jobs {
                let mut recall = |key| {
                    let request = (job.batch.clone(), key);
                    if let Some(reply) = looked_up.get(&request) {
                        return reply.clone();
                    }
                    unknown.push(request);
                    None
                };
                sum +=
                    self.engine.estimate_with(job, self.choice, self.total.batch_api, &mut recall);
            }
            let Some(cache) = self.cache else { return Ok(sum) };
            let replies = cache.recall(&unknown).await?;
            if replies.iter().all(Option::is_none) {
                return Ok(sum);
            }
            looked_up.extend(unknown.into_iter().zip(replies));
        }
    }
}

impl fmt::Display for CorpusEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Estimate {
            calls,
            cached_replies,
            input_tokens,
            output_tokens,
            cost_usd,
            escalated_cost_usd,
        } = self.estimate;
        let judges = Vec::from_iter(self.judges.iter().map(String::as_str)).join(", ");
        write!(f, "{} jobs{}{judges}: ", self.jobs, if judges.is_empty() { "" } else { " for " })?;
        write!(
            f,
            "about {calls} calls, {input_tokens} tokens in, {output_tokens} out, {}",
            show_cost(cost_usd)
        )?;
        if self.batch_api {
            write!(f, " at the batch price")?;
        }
        if escalated_cost_usd != cost_usd {
            write!(
                f,
                "; {} if every text goes on to the second judge",
                show_cost(escalated_cost_usd)
            )?;
        }
        let others = [
            (cached_replies, "replies from the cache"),
            (self.free_rows, "rows checked already"),
            (self.bad_rows, "bad rows"),
        ];
        for (count, what) in others {
            if count > 0 {
                write!(f, "; {count} {what}")?;
            }
        }
        Ok(())
    }
}
