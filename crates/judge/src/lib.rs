//! Judge providers, and the pipeline that runs a job's checks. This crate knows of no queue or
//! table: whoever runs a job sees and steers its calls through a [`Supervisor`].

mod ask;
mod call;
mod engine;
mod hosted;
mod judge;
mod local;
mod outcome;
mod pace;
mod pacer;
mod pipeline;
mod price;
mod prompts;
mod remedies;
mod retry;
mod settings;
mod supervisor;
mod window;
mod wire;

pub use engine::{Engine, GradeError};
pub use local::LocalJudge;
pub use outcome::{Choice, Estimate, Outage, OutageKind, Outcome};
pub use price::Price;
pub use settings::{
    CapField, EngineSettings, Example, JudgeSettings, OutputMode, Profile, Retries, SettingsError,
};
pub use supervisor::{Halted, PlannedCall, Supervisor, Unsupervised};
