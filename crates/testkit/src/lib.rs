//! A scripted stand-in for hosted judges, for veriqueue's tests and benchmark.
