//! Traces each value of an answer to its sources, by code alone.

mod anchors;
mod arithmetic;
mod calendar;
mod counts;
mod derivation;
mod figure;
mod lookup;
mod operands;
mod operations;
mod rivals;
mod surroundings;
mod tally;
mod totals;
mod tracer;

pub use figure::{ValueOrigin, ValueTrace};
pub use tracer::trace;

#[cfg(test)]
mod tests;
