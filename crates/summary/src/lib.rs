//! What a corpus showed: its reports summed, whole and by group. This crate does no I/O, and its
//! memory follows the number of groups, not of jobs.

mod audit;
mod change;
mod counter;
mod group;
mod row;
mod setup;
mod spot_check;
pub mod words;
mod worst;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use audit::{Audit, Share};
pub use change::Change;
pub use counter::{Counter, Ungroupable};
pub use group::{Group, Verdicts};
pub use row::Row;
use schemars::JsonSchema;
use serde::Serialize;
pub use setup::Setup;
pub use spot_check::{Draw, Drawn, Label, Plan, SpotCheck, TrueRate};
pub use worst::Example;

/// What one run showed.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Summary {
    /// The batch or the file.
    pub name: String,
    /// The column that makes the groups.
    pub by: Option<String>,
    /// The run that each `change` is from.
    pub compared_with: Option<String>,
    /// Jobs that have no report yet, and are in no other figure.
    pub unfinished: u64,
    /// Each note that the reports carry, with the number of jobs that have it.
    pub notes: BTreeMap<String, u64>,
    /// Jobs whose findings and columns were erased. Their verdicts count, but in no group of such a column.
    pub erased: u64,
    #[serde(flatten)]
    pub spot_check: SpotCheck,
    pub whole: Group,
    /// The worst first: by the least that chance allows each one's rate to be.
    pub groups: Vec<Group>,
    pub worst: Vec<Example>,
    /// Names that `by` could take, from the first rows.
    pub columns: Vec<String>,
    #[serde(skip)]
    pub setup: Setup,
    #[serde(skip)]
    pub draw: Option<Draw>,
}
