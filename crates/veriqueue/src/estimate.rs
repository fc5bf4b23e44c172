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
pub struct Total {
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
    total: Total,
}

impl<'a> Estimator<'a> {
    pub fn new(
        engine: &'a Engine,
        choice: &'a Choice,
        batch_api: bool,
        cache: Option<&'a Store>,
    ) -> Self {
        let total = Total { batch_api, ..Total::default() };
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

    /// A bad row is told on stderr. One that `is_settled` has its report already.
    pub async fn add(
        &mut self,
        row: Result<Job, Rejection>,
        is_settled: bool,
    ) -> anyhow::Result<()> {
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
            None if !is_settled => {
                self.page_bytes +=
                    job.text.len() + job.evidence().iter().map(|it| it.text.len()).sum::<usize>();
                self.page.push(job);
            }
            _ => self.total.free_rows += 1,
        }
        if self.page.len() == PAGE_JOBS || self.page_bytes > PAGE_BYTES {
            self.price_page().await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> anyhow::Result<Total> {
        self.price_page().await?;
        Ok(self.total)
    }

    /// A cached reply can lead to further requests, so the page is priced until none is new.
    async fn price_page(&mut self) -> anyhow::Result<()> {
        let (page, mut cached) = (std::mem::take(&mut self.page), HashMap::new());
        self.total.estimate += loop {
            let (mut sum, mut unknown) = (Estimate::default(), Vec::new());
            for job in &page {
                let mut recall = |key| {
                    let request = (job.batch.clone(), key);
                    let reply = cached.get(&request).cloned();
                    if reply.is_none() {
                        unknown.push(request);
                    }
                    reply.flatten()
                };
                sum +=
                    self.engine.estimate_with(job, self.choice, self.total.batch_api, &mut recall);
            }
            let Some(cache) = self.cache else { break sum };
            let replies = cache.recall(&unknown).await?;
            if replies.iter().all(Option::is_none) {
                break sum;
            }
            cached.extend(unknown.into_iter().zip(replies));
        };
        let terms = page.iter().filter_map(|job| self.engine.terms(job, self.choice).ok());
        self.total.judges.extend(terms.map(|terms| terms.first_judge().name().into()));
        (self.total.jobs, self.page_bytes) = (self.total.jobs + page.len() as u64, 0);
        Ok(())
    }
}

impl fmt::Display for Total {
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
        others
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, what)| write!(f, "; {count} {what}"))
    }
}
