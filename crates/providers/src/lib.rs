//! Hosted models: each vendor's format, the HTTP call, what its errors mean, and what it costs.
//! This crate makes one call at a time. Whether to ask again is for the pipeline to decide.

pub mod batch_interface;
mod completion;
mod echoes;
mod errors;
mod fault;
mod hosted;
mod http;
mod params;
mod price;
mod provider;
mod query;
mod settings;
mod vendors;
pub mod window;

use params::Pins;
use settings::{CapField, OutputMode};

pub use completion::{Completion, Finish, Refusal};
pub use errors::fault_in;
pub use fault::{Fault, FaultKind};
pub use hosted::{ApiResponse, Hosted, Variables};
pub use http::{client_builder, root_cause};
pub use params::{Params, Site, is_at_azure};
pub use price::Price;
pub use provider::{Provider, Vendor};
pub use query::{Caching, Query, Repair};
pub use settings::{JudgeSettings, first_fault};
pub use vendors::PROVIDERS;
