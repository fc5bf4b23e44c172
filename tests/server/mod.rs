//! `veriqueue serve`, and the commands that go with it.

mod access;
mod alerts;
mod batches;
mod browser;
mod client;
mod console;
mod consumers;
mod erasing;
mod jobs;
mod mending;
mod retention;
mod reviews;
pub mod site;
mod teams;
mod traces;
mod triage;
mod watching;
mod webhooks;
