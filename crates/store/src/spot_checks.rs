//! Spot checks: the texts that were drawn, their labels, and the rates that those give.

pub(crate) mod draws;
pub(crate) mod labels;
mod rates;
