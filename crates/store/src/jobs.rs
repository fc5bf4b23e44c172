//! Jobs, from their admission to their reports and their removal.

pub(crate) mod admit;
pub(crate) mod cache;
pub(crate) mod calls;
pub(crate) mod claim;
pub(crate) mod commit;
pub(crate) mod ending;
pub(crate) mod erase;
pub(crate) mod feed;
pub(crate) mod filter;
pub(crate) mod follow_up;
pub(crate) mod listing;
pub(crate) mod locks;
pub(crate) mod prune;
pub(crate) mod reading;
pub(crate) mod search;
pub(crate) mod sweep;
