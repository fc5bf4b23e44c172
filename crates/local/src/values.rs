//! Typed values: amounts, dates, times, ids and addresses, however they are written.

mod amount;
mod dates;
mod ids;
mod numbers;
mod scan;
mod times;
mod tokens;
mod units;
mod value;

pub use amount::{Amount, Hedge};
pub use dates::Date;
pub use scan::{Mention, scan};
pub use times::Time;
pub use tokens::is_unspaced;
pub use units::{Dimension, Unit};
pub use value::Value;

#[cfg(test)]
mod tests;
