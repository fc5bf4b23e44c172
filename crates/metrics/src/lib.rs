//! Prometheus metrics and health probes of veriqueue.
