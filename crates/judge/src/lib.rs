//! Judge providers, and the pipeline that runs a job's checks. This crate knows of no queue or
//! table: whoever runs a job sees and steers its calls through a [`Supervisor`].

mod ask;
mod ask_alone;
mod batch_client;
mod bound;
mod call;
mod client;
mod daily_cap;
mod drive;
mod engine;
mod health;
mod hosted;
mod judge;
mod local;
mod outcome;
mod pace;
mod pacer;
mod prefixes;
mod price;
mod prompts;
mod providers;
mod redaction;
mod retry;
mod run;
mod settings;
mod shared_context;
mod supervisor;
mod terms;
mod window;

pub use batch_client::{BatchClient, Item, Results, Search};
pub use client::JudgeClient;
pub use engine::{Engine, Estimate, GradeError, ShownRequest};
pub use hosted::root_cause;
pub use local::LocalJudge;
pub use outcome::{Choice, Delay, Outage, OutageKind, Outcome};
pub use price::Price;
pub use providers::batch_interface::{BatchError, BatchErrorKind, Remote, RemoteState};
pub use settings::{
    CapField, EngineSettings, Example, JudgeSettings, OutputMode, Profile, Retries, SettingsError,
};
pub use supervisor::{Origin, PlannedCall, RunContext, RunEvent, Supervisor, Unsupervised};
pub use terms::{MissingSetting, Terms};
