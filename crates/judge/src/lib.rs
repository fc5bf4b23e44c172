//! Judge providers, and the pipeline that runs a veriqueue job's checks.
