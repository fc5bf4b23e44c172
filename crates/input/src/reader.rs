//! The options that objects are read with, and the names that they make known.

use std::sync::Arc;

use veriqueue_checks::Registry;
use veriqueue_model::{JOB_FIELDS, Limits};

use crate::adapter::Holds;
use crate::choice::ColumnChoice;
use crate::filter::Condition;
use crate::formats::LogFormat;
use crate::json::normalise_name;

/// How objects are read.
#[derive(Debug, Clone, Default)]
pub struct Reader {
    pub limits: Limits,
    /// The checks that a job may name.
    pub checks: Arc<Registry>,
    pub map: Vec<ColumnChoice>,
    /// Whether each answer of a conversation is a job, and not only the last.
    pub every_turn: bool,
    pub format: LogFormat,
    /// The path to the list of rows inside each object.
    pub rows: Option<String>,
    pub conditions: Vec<Condition>,
}

impl Reader {
    /// Whether a column of this name surely holds an answer or a conversation.
    pub(crate) fn may_name_text(&self, name: &str) -> bool {
        let is_text = |holds: &Holds| matches!(holds, Holds::Answer | Holds::Messages);
        normalise_name(name) == "text" || self.format.holds(name).iter().any(is_text)
    }

    /// Whether a header's cell surely names something that the reader looks for.
    pub fn knows_name(&self, name: &str) -> bool {
        let is_sure = |holds: &Holds| {
            matches!(
                holds,
                Holds::Answer
                    | Holds::Messages
                    | Holds::Question
                    | Holds::Retrieved
                    | Holds::Documents
                    | Holds::Context
            )
        };
        // `--map evidence=` names no column, and so not a blank cell.
        self.map.iter().any(|choice| !choice.column.is_empty() && choice.starts_at(name))
            || field_named_like(name).is_some()
            || normalise_name(name) == "query"
            || self.format.holds(name).iter().any(is_sure)
    }
}

/// The field of a job that has this name, in any spelling.
pub fn field_named_like(name: &str) -> Option<&'static str> {
    let name = normalise_name(name);
    JOB_FIELDS.into_iter().find(|field| field.split('_').flat_map(str::chars).eq(name.chars()))
}
