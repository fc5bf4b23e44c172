//! The services that join the broker, the judges and the database, and the upkeep around them.
//! Each owns its state and is given only what it uses. This crate holds no rule about verdicts.

mod alerts;
mod batch_poller;
mod budget;
mod claims;
mod commits;
mod daily_caps;
mod delivery;
mod error;
mod feeder;
mod group;
mod heartbeat;
mod intake;
mod intake_policy;
mod memory;
mod message;
mod rate_limit;
mod relay;
mod retry;
mod runs;
mod services;
mod settings;
mod shutdown;
mod slots;
mod supervisor;
mod upkeep;
mod worker;

pub use error::{ServerError, WorkerError};
pub use settings::WorkerSettings;
pub use shutdown::Shutdown;
pub use worker::{Servers, run};

#[cfg(test)]
mod tests;
