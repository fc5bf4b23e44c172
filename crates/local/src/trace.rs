//! Traces each value of an answer to its sources, by code alone.

mod anchors;
mod arithmetic;
mod calendar;
mod columns;
mod derivation;
mod figure;
mod last_resort;
mod lookup;
mod rivals;
mod tracer;

pub use figure::{Origin, Trace};
pub use tracer::trace;

#[cfg(test)]
mod tests;
