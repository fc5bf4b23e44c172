//! What some batches showed, and how that differs from another batch.

use veriqueue_store::{Result, Store};
use veriqueue_summary::{Counter, Summary};

/// How many of the worst texts a summary quotes, unless another number is asked for.
pub const DEFAULT_WORST: usize = 5;

/// How a summary is to be grouped, and whether it will be compared.
#[derive(Clone, Copy)]
pub struct SummaryRequest<'a> {
    /// The column that makes the groups.
    pub by: Option<&'a str>,
    /// A comparison needs every column counted, to say what else differs between the runs.
    pub is_compared: bool,
}

impl SummaryRequest<'_> {
    /// A counter that keeps the `worst` worst texts.
    pub fn counter(self, worst: usize) -> Counter {
        Counter::new(self.by, worst).with_every_column(self.is_compared)
    }

    /// Gives each group of `summary` its change from the batches that `other` names.
    pub async fn compare(self, store: &Store, summary: &mut Summary, other: String) -> Result<()> {
        summary.compare(store.summary(&[other], self.counter(0)).await?);
        Ok(())
    }
}
