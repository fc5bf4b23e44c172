//! One function for each thing that a user can do. The command line, the API and the console parse
//! a request, call that function, and render what it returns.
//!
//! An operation that is a single write and needs no settings is a method of
//! [`veriqueue_store::Store`] instead, as `pause_batch`, `decide` and `erase` are.

pub mod batches;
mod error;
pub mod jobs;
pub mod letters;
pub mod plan;
pub mod summaries;

pub use error::{OpError, Result};
