//! The HTTP API, console and webhooks of veriqueue.
