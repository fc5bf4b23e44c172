//! Events: the log, and their ways out.

pub(crate) mod callbacks;
pub(crate) mod deliveries;
pub(crate) mod log;
pub(crate) mod outbox;
pub(crate) mod watch;
pub(crate) mod webhooks;
