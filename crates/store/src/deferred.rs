//! Calls that go through a provider's batch interface. Whatever changes a run's requests locks the
//! run first, but for packing, which skips what is locked.

pub(crate) mod outages;
pub(crate) mod pollers;
pub(crate) mod requests;
pub(crate) mod shipments;
