//! Scores a judge's reports against labels. This crate does no I/O and calls no judge.

mod bounds;
mod compare;
mod evaluation;
mod first_opinion;
mod grades;
mod label;
mod measures;
mod render;
mod row;

pub use bounds::{Advice, Bound, Goal};
pub use compare::{Comparison, NothingShared};
pub use evaluation::{Evaluation, Saved};
pub use first_opinion::FirstOpinion;
pub use grades::Grades;
pub use label::{BadLabel, Label, yes_or_no};
pub use measures::{Counts, Measures};
pub use row::Row;
