//! What some batches showed.

mod parts;
mod weights;

use std::collections::BTreeSet;

use veriqueue_model::{Job, JobKey};
use veriqueue_summary::words::shell_word;
use veriqueue_summary::{Counter, Period, Summary, Uncountable};

use crate::connect::like_patterns;
use crate::{BatchStatus, Result, Store, StoreError};

impl From<Uncountable> for StoreError {
    fn from(error: Uncountable) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl Store {
    /// The batches of these names, in order. Where no batch has a name itself, its `*` stands for
    /// anything. A name that matches nothing is an error.
    pub async fn batches_matching(&self, names: &[String]) -> Result<Vec<BatchStatus>> {
        let mut matched = BTreeSet::new();
        for name in names {
            let query = sqlx::query_scalar(concat!(
                "SELECT name FROM batches WHERE name LIKE ANY (",
                like_patterns!("ARRAY[$1::text]"),
                ")"
            ));
            let found: Vec<String> = query.bind(name).fetch_all(&self.pool).await?;
            if found.is_empty() {
                return Err(StoreError::no_batch(name));
            } else if found.contains(name) {
                matched.insert(name.clone());
            } else {
                matched.extend(found);
            }
        }
        let mut batches = Vec::new();
        for name in matched {
            batches.push(self.batch(&name).await?);
        }
        Ok(batches)
    }

    /// Sums the batches that [match](Self::batches_matching), with the labels of their spot checks.
    pub async fn summary(&self, names: &[String], counter: Counter) -> Result<Summary> {
        self.summary_of(&self.batches_matching(names).await?, names, counter).await
    }

    /// The same, for a page that also shows the statuses, and so must give the same cost as they do.
    pub async fn summary_of(
        &self,
        batches: &[BatchStatus],
        names: &[String],
        mut counter: Counter,
    ) -> Result<Summary> {
        for status in batches {
            self.count_batch(&status.batch, &mut counter).await?;
        }
        for key in counter.unread_examples() {
            if let Some(row) = self.row_by_key(&key).await? {
                counter.add_example(row);
            }
        }
        let period = counter.period();
        let mut summary = counter.finish(&names.join(", "))?;
        summary.unfinished = batches.iter().map(|status| status.counts.unfinished() as u64).sum();
        if period == Period::ALL_TIME {
            summary.set_billed_cost(batches.iter().map(|status| status.cost_usd).sum());
        }
        summary.spot_check = self.spot_check_of(batches, period).await?;
        let arguments: Vec<_> = names.iter().map(|name| shell_word(name)).collect();
        summary.spot_check_arguments = arguments.join(" ");
        for example in &mut summary.worst {
            example.job = self.job_by_key(&example.batch, &example.id).await?;
        }
        Ok(summary)
    }

    /// `None` if it was erased or pruned.
    pub async fn job_by_key(&self, batch: &str, id: &str) -> Result<Option<Job>> {
        match self.job_status(&JobKey::new(batch, id)).await? {
            Some(status) => self.job(status.number).await,
            None => Ok(None),
        }
    }
}
