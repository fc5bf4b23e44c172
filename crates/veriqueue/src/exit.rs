//! The exit codes, which scripts rely on.

use std::process::ExitCode;

/// A text is `review` or `block`, or `eval` found a regression.
const FLAGGED: u8 = 1;
pub const COULD_NOT_RUN: u8 = 2;
/// A job is dead or unfinished. This wins over `FLAGGED`.
const UNCHECKED: u8 = 3;

pub fn exit_code(flagged: u64, dead_or_unfinished: u64) -> ExitCode {
    if dead_or_unfinished > 0 {
        ExitCode::from(UNCHECKED)
    } else if flagged > 0 {
        ExitCode::from(FLAGGED)
    } else {
        ExitCode::SUCCESS
    }
}
