//! Scores a judge's reports against labels. This crate does no I/O and calls no judge.

mod bounds;
mod compare;
mod label;
mod measures;
mod render;
mod row;
mod run;

pub use bounds::{Advice, Bound, Doubt, Goal};
pub use compare::{Comparison, NothingShared};
pub use label::{BadLabel, Label, yes_or_no};
pub use measures::{Counts, Measures};
pub use row::{Grades, Row};
pub use run::{Run, Saved};
