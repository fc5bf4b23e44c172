//! The pipeline that runs a job's checks with its judges. This crate knows of no queue or table:
//! whoever runs a job sees and steers its calls through a [`Supervisor`].

mod ask;
mod batch_client;
mod call;
mod client;
mod daily_cap;
mod drive;
mod engine;
mod health;
mod judge;
mod judge_name;
mod local_judge;
mod outcome;
mod pacer;
mod prompt_cache;
mod prompts;
mod redaction;
mod retry;
mod risk_bound;
mod run;
mod settings;
mod shared_context;
mod supervisor;
mod terms;

pub use batch_client::{BatchClient, BatchResult, BatchResults, BatchSearch};
pub use client::JudgeClient;
pub use engine::{Engine, Estimate, GradeError, ShownRequest};
pub use local_judge::LocalJudge;
pub use outcome::{Choice, Delay, Outage, OutageKind, Outcome};
pub use settings::{EngineSettings, Example, Profile, SettingsError};
pub use supervisor::{PlannedCall, ReplyOrigin, RunContext, RunEvent, Supervisor, Unsupervised};
pub use terms::{MissingSetting, Terms};
