//! Scores a judge's reports against labels. This crate does no I/O and calls no judge.

mod compare;
mod label;
mod measures;
mod render;
mod row;
mod run;

pub use compare::{Comparison, NothingShared};
pub use label::{BadLabel, Label};
pub use measures::{Counts, Measures};
pub use row::{Grades, Row};
pub use run::{Run, Saved};
