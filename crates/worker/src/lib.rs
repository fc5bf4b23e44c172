//! The services that join the broker, the judges and the database, and the upkeep around them.
//! Each owns its state and is given only what it uses. This crate holds no rule about verdicts.

mod alerts;
mod batch_poller;
mod body;
mod budget;
mod claims;
mod commits;
mod daily_caps;
mod delivery;
mod feeder;
mod group;
mod heartbeat;
mod intake;
mod intake_policy;
mod memory;
mod rate_limit;
mod relay;
mod retry;
mod runs;
mod settings;
mod shutdown;
mod slots;
mod supervisor;
mod upkeep;
mod worker;

pub use settings::WorkerSettings;
pub use shutdown::Shutdown;
pub use worker::{Servers, StartError, run};
