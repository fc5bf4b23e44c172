//! What a corpus showed: its reports summed, whole and by group. This crate does no I/O, and its
//! memory follows the number of groups, not of jobs.

mod audit;
mod caveats;
mod change;
mod columns;
mod compare;
mod counter;
mod counts;
mod group;
mod period;
mod row;
mod setup;
mod significance;
mod spot_check;
mod strata;
mod totals;
pub mod words;
mod worst;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use audit::{Audit, Share};
pub use change::Change;
pub use columns::{Groups, Part, column_key};
pub use counter::{Counter, Uncountable};
pub use group::{CheckCounts, Group, Verdicts};
pub use period::Period;
pub use row::{DAY, Row};
use schemars::JsonSchema;
use serde::Serialize;
pub use spot_check::{
    Draw, DrawPlan, Drawn, DrawnAnswer, Identity, Population, SheetRow, SpotCheck, TrueRate,
    match_labels,
};
pub use totals::Totals;
pub use worst::Example;

use crate::counts::COST_UNITS;

/// What one run showed.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Summary {
    /// The batches or the files.
    pub name: String,
    /// The column that makes the groups.
    pub by: Option<String>,
    /// The run that each `change` is from.
    pub compared_with: Option<String>,
    /// The judges whose opinions made the verdicts.
    pub judges: Vec<String>,
    /// When the jobs ended.
    pub period: Option<Period>,
    /// How many of the jobs were drawn from a larger corpus by `--sample`.
    pub sampled: u64,
    /// The part of a batch's cost that is in none of its reports, and so in no group: calls for
    /// runs that were cancelled, replaced or pruned, or that have not ended.
    pub unreported_cost_usd: f64,
    /// Jobs that have no report yet, and are in no other figure.
    pub unfinished: u64,
    /// Each note that the reports carry, with the number of jobs that have it.
    pub notes: BTreeMap<String, u64>,
    /// Jobs whose findings and columns were erased. Their verdicts count, but in no group of such a column.
    pub erased: u64,
    #[serde(flatten)]
    pub spot_check: SpotCheck,
    pub whole: Group,
    /// The worst first: by the least that chance allows each one's rate to be. Dates are in order.
    pub groups: Vec<Group>,
    pub worst: Vec<Example>,
    /// Names that `by` could take.
    pub columns: Vec<String>,
    /// Whether the groups are days.
    #[serde(skip)]
    pub is_by_date: bool,
    /// The arguments with which `spot-check` would draw from these reports.
    #[serde(skip)]
    pub spot_check_arguments: String,
    #[serde(skip)]
    setup: setup::RunSetup,
    #[serde(skip)]
    mixes: columns::Mixes,
    #[serde(skip)]
    pub draw: Option<Draw>,
}

impl Summary {
    /// Takes the cost that the batches were billed, so that every page gives the same figure.
    pub fn set_billed_cost(&mut self, usd: Option<f64>) {
        let rounded = |usd: f64| (usd * COST_UNITS).round() / COST_UNITS;
        if let Some(billed) = usd
            && let Some(reported) = self.whole.cost_usd
        {
            // Each report's cost was rounded, so a difference of one unit for each job means nothing.
            let is_more = billed - reported > COST_UNITS.recip() * self.whole.jobs as f64;
            self.unreported_cost_usd = if is_more { rounded(billed - reported) } else { 0.0 };
        }
        self.whole.cost_usd = usd.map(rounded);
    }
}
