//! Counts the rows that make no job, so that the user hears of each.

use veriqueue_input::{Condition, Filter};

#[derive(Default)]
pub(crate) struct PassedOver {
    /// By `--where`.
    pub filtered: u64,
    /// Whole files, by `--where` on their folders' names.
    pub files: u64,
    /// Traces and logged calls with no answer, and a session's rows that are no messages.
    pub answerless: u64,
    /// What all the rows together have of the columns that `--where` names.
    pub columns: Filter,
}

impl PassedOver {
    /// A column that no row has is probably mistyped, and would otherwise look like an empty result.
    pub fn fault(&self, conditions: &[Condition]) -> Option<String> {
        let mut seen = conditions.iter().zip(&self.columns.has_column);
        let (missing, _) = seen.find(|(_, is_there)| !**is_there)?;
        Some(format!("no row has a column `{}` for --where", missing.column.escape_debug()))
    }

    pub fn notes(&self) -> impl Iterator<Item = String> + use<> {
        let counts = [
            (self.filtered, "that --where leaves out"),
            (self.files, "of the files, whose folders --where leaves out"),
            (self.answerless, "with no answer to a user"),
        ];
        let some = counts.into_iter().filter(|(count, _)| *count > 0);
        some.map(|(count, why)| format!("passed over {count} {why}"))
    }
}
