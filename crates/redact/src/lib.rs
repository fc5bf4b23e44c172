//! Replaces the personal values in a job with placeholders such as `<EMAIL_1>`, and puts them back
//! in what a model answers. This crate does no I/O.
//!
//! A whole job is redacted before any request is planned, so no window can cut a value in two.

mod find;
mod job;
mod known;
mod members;
mod pattern;
mod placeholders;
mod redacted;
mod redactor;
mod restore;
mod rule;
mod survey;
mod view;

#[cfg(test)]
mod tests;

pub use job::RedactedJob;
pub use redacted::RedactedText;
pub use restore::PlanOutput;
pub use rule::Rule;
