//! Judge providers, and the pipeline that runs a job's checks. This crate knows of no queue or
//! table: whoever runs a job sees and steers its calls through a [`Supervisor`].

mod local;
mod outcome;
mod supervisor;

pub use local::LocalJudge;
pub use outcome::{Choice, Estimate, Outage, OutageKind, Outcome};
pub use supervisor::{Halted, PlannedCall, Supervisor, Unsupervised};
