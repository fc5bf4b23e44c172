//! Spot checks: the texts that were drawn, their labels, and the rates that those give.

pub(crate) mod draws;
mod labels;
mod rates;
