//! The veriqueue worker: claim, judge, commit, announce.
