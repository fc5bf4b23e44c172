//! Calls that go through a provider's batch interface. Each is a row of `requests`, which is
//! unsent, then in a shipment, and then answered. A request is moot once no run wants its answer.
//!
//! Whatever changes a run's requests locks the run first. Only packing a shipment does not, and it
//! skips the requests that are locked.

pub(crate) mod outages;
pub(crate) mod pollers;
pub(crate) mod requests;
pub(crate) mod shipments;
