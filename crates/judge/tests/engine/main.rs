//! Drives the engine against a scripted judge, over real HTTP.

mod faults;
mod jobs;
mod long_input;
mod providers;
mod remedies;
mod replies;
mod settings;
mod support;
