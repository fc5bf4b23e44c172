//! `--where`: which rows to keep.

use std::str::FromStr;

use serde_json::Value;

use crate::choice::find;
use crate::json::{as_text, items};

/// `COLUMN=VALUE`, where the column may be a dotted path.
#[derive(Debug, Clone, PartialEq)]
pub struct Condition {
    pub column: String,
    value: String,
}

impl FromStr for Condition {
    type Err = &'static str;

    fn from_str(condition: &str) -> Result<Self, Self::Err> {
        let parts = condition.split_once('=').filter(|(column, _)| !column.trim().is_empty());
        let (column, value) = parts.ok_or("write COLUMN=VALUE, such as environment=production")?;
        Ok(Self { column: column.trim().into(), value: value.trim().into() })
    }
}

/// Which conditions a row meets, and for which it has the column at all.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    met: Vec<bool>,
    pub has_column: Vec<bool>,
}

impl Filter {
    pub fn of(row: &Value, conditions: &[Condition]) -> Self {
        let found: Vec<_> =
            conditions.iter().map(|condition| find(row, &condition.column)).collect();
        let meets = |(condition, value): (&Condition, &Option<Value>)| {
            condition.is_met_by(value.as_ref().unwrap_or(&Value::Null))
        };
        Self {
            met: conditions.iter().zip(&found).map(meets).collect(),
            has_column: found.iter().map(Option::is_some).collect(),
        }
    }

    /// A trace or a conversation meets each condition that any of its rows meets, and is kept whole.
    pub fn add(&mut self, other: &Self) {
        merge_flags(&mut self.met, &other.met);
        merge_flags(&mut self.has_column, &other.has_column);
    }

    /// Every column that is named must have one of the values that are given for it.
    pub fn keeps(&self, conditions: &[Condition]) -> bool {
        let met = || conditions.iter().zip(&self.met).filter(|(_, is_met)| **is_met);
        conditions
            .iter()
            .all(|wanted| met().any(|(condition, _)| condition.column == wanted.column))
    }
}

fn merge_flags(flags: &mut Vec<bool>, others: &[bool]) {
    flags.resize(others.len().max(flags.len()), false);
    for (flag, other) in flags.iter_mut().zip(others) {
        *flag |= other;
    }
}

impl Condition {
    fn is_met_by(&self, value: &Value) -> bool {
        let is_equal = |value: &Value| {
            let text = if value.is_null() { String::new() } else { as_text(value) };
            // pandas writes 17 as `17.0`, and true as `True`.
            let text = text.trim();
            text.eq_ignore_ascii_case(&self.value) || text.strip_suffix(".0") == Some(&self.value)
        };
        is_equal(value) || items(value).iter().any(is_equal)
    }
}
