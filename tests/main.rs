//! The integration tests, which drive the real binary against real servers.

mod eval;
