//! `--map`: the column, or the place inside one, that holds a field.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;
use veriqueue_model::{JOB_FIELDS, Limits};

use crate::json::{members, normalise_name, parse_embedded};
use crate::object::Object;

/// No path is followed for more steps than this.
const MOST_STEPS: usize = 64;

/// `FIELD=COLUMN`, where the column may be a dotted path. With no column, the field is left out.
#[derive(Debug, Clone, PartialEq)]
pub struct ColumnChoice {
    pub field: &'static str,
    /// For `metadata.KEY`.
    pub(crate) key: Option<String>,
    pub column: String,
}

impl FromStr for ColumnChoice {
    type Err = String;

    fn from_str(choice: &str) -> Result<Self, String> {
        let (name, column) =
            choice.split_once('=').ok_or("write FIELD=COLUMN, such as text=summary")?;
        let (name, key) = match name.trim().split_once('.') {
            Some((name, key)) if name.eq_ignore_ascii_case("metadata") => (name, Some(key.into())),
            _ => (name.trim(), None),
        };
        let mut fields = JOB_FIELDS.into_iter().chain(["messages", "expected"]);
        let field = fields.find(|field| field.eq_ignore_ascii_case(name)).ok_or_else(|| {
            format!(
                "`{name}` is not one of {}, metadata.KEY, messages, expected",
                JOB_FIELDS.join(", ")
            )
        })?;
        Ok(Self { field, key, column: column.trim().into() })
    }
}

impl fmt::Display for ColumnChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key.as_ref().map(|key| format!(".{key}")).unwrap_or_default();
        write!(f, "{}{key}={}", self.field, self.column)
    }
}

impl ColumnChoice {
    /// Whether the object has what this asks for.
    pub fn is_met_by(&self, object: &Object, limits: &Limits) -> bool {
        self.column.is_empty() || find(&object.to_value(limits), &self.column).is_some()
    }

    /// Whether it names exactly this column, in any spelling.
    pub(crate) fn names(&self, column: &str) -> bool {
        !column.is_empty() && normalise_name(&self.column) == normalise_name(column)
    }

    /// Whether it names this column, or a place inside it.
    pub(crate) fn starts_at(&self, column: &str) -> bool {
        cuts(&self.column).any(|(first, _)| normalise_name(first) == normalise_name(column))
    }
}

/// What a column's name, or a dotted path into a column, leads to.
pub fn find(row: &Value, path: &str) -> Option<Value> {
    cuts(path).find_map(|(first, rest)| {
        let (_, column) =
            members(row).find(|(name, _)| normalise_name(name) == normalise_name(first))?;
        descend(column, rest, MOST_STEPS)
    })
}

/// Each way to cut a path at a dot, since a key such as `gen_ai.output.messages` has dots too.
/// The whole path comes first.
fn cuts(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let at_dots = path.rmatch_indices('.').map(|(at, _)| (&path[..at], &path[at + 1..]));
    std::iter::once((path, "")).chain(at_dots)
}

/// In a list, `-1` is the last item and `*` is all of them.
fn descend(value: &Value, path: &str, steps_left: usize) -> Option<Value> {
    if path.is_empty() {
        return Some(value.clone());
    }
    let steps_left = steps_left.checked_sub(1)?;
    let value = parse_embedded(value);
    cuts(path).find_map(|(step, rest)| match &*value {
        Value::Object(members) => descend(members.get(step)?, rest, steps_left),
        Value::Array(items) if step == "*" => {
            Some(items.iter().filter_map(|item| descend(item, rest, steps_left)).collect())
        }
        Value::Array(items) => {
            let index: isize = step.parse().ok()?;
            let at =
                if index < 0 { items.len().checked_add_signed(index)? } else { index as usize };
            descend(items.get(at)?, rest, steps_left)
        }
        _ => None,
    })
}
