//! The integration tests, which drive the real binary against real servers.

mod eval;
mod fleet;
mod support;
