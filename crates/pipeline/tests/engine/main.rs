//! Drives the engine against a scripted judge, over real HTTP.

mod bounds;
mod faults;
mod handover;
mod jobs;
mod keys;
mod long_input;
mod named_checks;
mod providers;
mod quirks;
mod redaction;
mod remedies;
mod replies;
mod self_hosted;
mod settings;
mod support;
