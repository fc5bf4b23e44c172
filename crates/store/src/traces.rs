//! Spans that wait for the rest of their trace.
//!
//! Whatever changes a trace's spans first locks its row of `traces`, in the order of the keys.
//! These tables swing between empty and full, so their statements are planned afresh each time.

pub(crate) mod closing;
pub(crate) mod intake;
pub(crate) mod removal;
