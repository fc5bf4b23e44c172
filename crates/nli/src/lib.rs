//! The entailment models of veriqueue's local judge, run on the CPU.
//!
//! A model says only whether one short passage follows from another, or conflicts with it. This
//! crate knows nothing of jobs or checks.

mod blocking;
mod catalogue;
mod cores;
mod deberta;
mod error;
mod hub;
mod model;
mod models;
mod pair;
mod saved;
mod settings;

pub use blocking::off_the_runtime;
pub use catalogue::{BASE, Known, LARGE, MULTILINGUAL};
pub use cores::Ticket;
pub use deberta::Kernel;
pub use error::Error;
pub use model::Model;
pub use models::Models;
pub use pair::{Pair, Scores};
pub use settings::LocalSettings;
