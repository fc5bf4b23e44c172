//! The PostgreSQL side of veriqueue.
