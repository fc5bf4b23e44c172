//! An object as it came: named members that have no meaning yet.

use std::collections::HashSet;
use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use veriqueue_model::{Limits, Rejection};

use crate::json::{nests_deeper, normalise_name};

/// An error lists no more columns than this.
const MOST_LISTED: usize = 40;
/// An error shows no more characters of a name than this.
pub(crate) const LONGEST_NAME: usize = 40;

/// The members of a JSON object, or the cells of a row, in order.
#[derive(Debug, Clone, Default)]
pub struct Object(pub Vec<(String, Content)>);

#[derive(Debug, Clone)]
pub enum Content {
    /// Unparsed, so that a long numeric id keeps its digits.
    Json(Box<RawValue>),
    /// A table's cell, which has no type of its own.
    Cell(String),
}

impl Object {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self, Rejection> {
        if bytes.len() > limits.job_bytes {
            return Err(Rejection::too_large(bytes.len(), limits));
        }
        let json = str::from_utf8(bytes)
            .map_err(|error| Rejection::invalid(format!("not UTF-8: {error}")))?;
        let json = json.trim_start_matches('\u{feff}');
        if !json.trim_start().starts_with('{') {
            return Err(Rejection::invalid("not a JSON object"));
        }
        let mut object = Self::default();
        object
            .extend_from(json.as_bytes())
            .map_err(|error| Rejection::invalid(format!("not JSON: {error}")))?;
        Ok(object)
    }

    /// Adds the members of a JSON object as they come, so that those before a fault are not lost.
    /// The member in which the fault lies is added as null.
    pub fn extend_from(&mut self, json: &[u8]) -> serde_json::Result<()> {
        let mut parser = serde_json::Deserializer::from_slice(json);
        parser.deserialize_map(self).and_then(|()| parser.end())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Content> {
        self.0.iter().find(|(found, _)| found == name).map(|(_, content)| content)
    }

    /// Adds the members of `other` whose names are new.
    pub(crate) fn add_missing(&mut self, other: &Self) {
        let mut names: HashSet<_> = self.0.iter().map(|(name, _)| normalise_name(name)).collect();
        self.0
            .extend(other.0.iter().filter(|(name, _)| names.insert(normalise_name(name))).cloned());
    }

    /// Each member as it was written.
    pub(crate) fn to_json(&self) -> String {
        let member = |(name, content): &(String, Content)| match content {
            Content::Json(json) => format!("{}:{json}", Value::from(name.as_str())),
            Content::Cell(cell) => {
                format!("{}:{}", Value::from(name.as_str()), Value::from(&**cell))
            }
        };
        format!("{{{}}}", Vec::from_iter(self.0.iter().map(member)).join(","))
    }

    /// The job in a line of `export --with-jobs`.
    pub fn exported_job(&self) -> Option<Self> {
        let is_report = self.get("schema_version").is_some() && self.get("text_sha256").is_some();
        if !is_report || self.get("text").is_some() {
            return None;
        }
        match self.get("job")? {
            Content::Json(job) => Self::parse(job.get().as_bytes(), &Limits::NONE).ok(),
            Content::Cell(_) => None,
        }
    }

    /// As one JSON object, in which a member that cannot be parsed is null.
    pub(crate) fn to_value(&self, limits: &Limits) -> Value {
        let member = |(name, content): &(String, Content)| {
            (name.clone(), content.value(limits).unwrap_or_default())
        };
        Map::from_iter(self.0.iter().map(member)).into()
    }

    pub(crate) fn repeated_name(&self) -> Option<&str> {
        let mut seen = HashSet::new();
        let mut members = self.0.iter().filter(|(_, content)| matches!(content, Content::Json(_)));
        members.find(|(name, _)| !seen.insert(name)).map(|(name, _)| name.as_str())
    }

    /// A sentence that names the columns.
    pub fn list_columns(&self) -> String {
        match quoted(self.0.iter().map(|(name, _)| name.as_str())) {
            names if names.is_empty() => "There are no columns".into(),
            names => format!("The columns are {names}"),
        }
    }

    /// The names of the columns that are not among `used`, quoted; `None` if there are none.
    pub fn other_columns(&self, used: &[(&str, String)]) -> Option<String> {
        // `expected` is no field of a job, but `eval` reads it.
        let is_other =
            |name: &&str| *name != "expected" && used.iter().all(|(_, column)| column != name);
        let others = quoted(self.0.iter().map(|(name, _)| name.as_str()).filter(is_other));
        (!others.is_empty()).then_some(others)
    }
}

/// Names are cut short: without a header row they would be somebody's text.
pub(crate) fn quoted<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let quote = |name: &str| {
        format!("`{}`", name.chars().take(LONGEST_NAME).collect::<String>().escape_debug())
    };
    let listed: Vec<_> = names.by_ref().take(MOST_LISTED).map(quote).collect();
    match names.count() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}

impl<'de> Visitor<'de> for &mut Object {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(name) = map.next_key()? {
            match map.next_value() {
                Ok(json) => self.0.push((name, Content::Json(json))),
                Err(error) => {
                    self.0.push((name, Content::json(&Value::Null)));
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}

impl Content {
    pub fn json(value: &impl serde::Serialize) -> Self {
        Self::Json(serde_json::value::to_raw_value(value).expect("the keys are strings"))
    }

    pub(crate) fn is_blank_cell(&self) -> bool {
        matches!(self, Self::Cell(cell) if cell.trim().is_empty())
    }

    /// A cell is a string, and an empty one is null.
    pub(crate) fn value(&self, limits: &Limits) -> Result<Value, String> {
        match self {
            _ if self.is_blank_cell() => Ok(Value::Null),
            Self::Cell(cell) => Ok(cell.as_str().into()),
            Self::Json(json) if nests_deeper(json.get(), limits.nesting.saturating_sub(1)) => {
                Err(format!("nests deeper than {} (limits.nesting)", limits.nesting))
            }
            Self::Json(json) => {
                serde_json::from_str(json.get()).map_err(|error| format!("is not JSON: {error}"))
            }
        }
    }

    /// A number as it was written. pandas writes the id 17 as `17.0` once its column has a gap.
    pub(crate) fn digits(&self) -> Option<&str> {
        let written = match self {
            Self::Json(json) => json.get(),
            Self::Cell(cell) => {
                return cell
                    .trim()
                    .strip_suffix(".0")
                    .filter(|digits| digits.parse::<i128>().is_ok());
            }
        };
        let is_number = written.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        is_number.then(|| written.trim_end_matches(".0"))
    }
}
