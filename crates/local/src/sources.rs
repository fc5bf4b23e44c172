//! A job's sources as records: a sentence, a row or an object, each under what it is about.

mod about;
mod catalogue;
mod json;
mod premise;
mod reader;
mod record;
mod tables;
mod written;
mod xml;

pub use catalogue::{Fact, Sources};
pub use premise::{Look, Premise};
pub use record::{Field, Form, is_letter_code};

#[cfg(test)]
mod tests;
