//! The workers, and what they share.

pub(crate) mod daily_caps;
pub(crate) mod outages;
pub(crate) mod pace;
pub(crate) mod rate_limit;
pub(crate) mod workers;
