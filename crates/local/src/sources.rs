//! A job's sources as records: a sentence, a row or an object, each under what it is about.

mod about;
mod catalogue;
mod json;
mod parser;
mod premise;
mod quotes;
mod record;
mod tables;
mod written;
mod xml;

pub use catalogue::{Column, Fact, Sources};
pub use premise::{Premise, PremiseSize};
pub use record::Field;

#[cfg(test)]
mod tests;
