//! Hosted models: each vendor's format, the HTTP call, what its errors mean, and what it costs.
//! This crate makes one call at a time. Whether to ask again is for the pipeline to decide.

pub mod batch_interface;
mod completion;
mod errors;
mod fault;
mod hosted;
mod params;
mod price;
mod provider;
mod query;
mod quoting;
mod settings;
mod vendors;
pub mod window;

pub use completion::{Completion, Finish, Refusal};
pub use errors::fault_in;
pub use fault::{Fault, FaultKind};
pub use hosted::{Answer, Hosted, Variables, root_cause};
pub use params::{Params, Pins, Site, is_at_azure};
pub use price::Price;
pub use provider::{Provider, Vendor};
pub use query::{Caching, Query, Repair};
pub use settings::{CapField, JudgeSettings, OutputMode, first_fault};
pub use vendors::PROVIDERS;
