//! The integration tests, which drive the real binary against real servers.

mod check;
mod doctor;
mod eval;
mod examples;
mod fleet;
mod reading;
mod report;
mod schemas;
mod server;
mod spot_check;
mod support;
mod tls;
mod upgrade;
