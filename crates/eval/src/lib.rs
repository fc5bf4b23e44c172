//! Scores a veriqueue judge on labelled rows.
