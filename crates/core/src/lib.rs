//! Jobs, reports, verdicts and the three checks of veriqueue, with no I/O.
