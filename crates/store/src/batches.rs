//! Batches: steering them, their budgets and their counts.

pub(crate) mod budget;
pub(crate) mod progress;
pub(crate) mod recheck;
pub(crate) mod sealing;
pub(crate) mod steering;
