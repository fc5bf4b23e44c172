//! Turns the bytes of a message or a line into a [`Job`], or says exactly why not.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Check, DEFAULT_BATCH, Evidence, Failure, Job, JobKey, Reason, Turn, sha256_hex};

/// The `[limits]` table of the settings.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The most bytes that one job may have, as JSON.
    pub job_bytes: usize,
    /// The deepest that a job's JSON may nest.
    pub nesting: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { job_bytes: 4 << 20, nesting: 64 }
    }
}

impl Limits {
    /// For reading back a job that was already accepted, perhaps under other limits.
    pub const NONE: Self = Self { job_bytes: usize::MAX, nesting: usize::MAX };
}

/// Why some bytes are not a valid job.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}", failure.message)]
pub struct Rejection {
    pub failure: Failure,
    /// For a JSON object with a usable key: the key, and each field that could be read. Such a
    /// job ends as dead, so that whoever waits for its id hears. Without it there is no job to end.
    pub remains: Option<Box<Job>>,
}

impl Rejection {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { failure: Failure::new(reason, message), remains: None }
    }

    pub fn too_large(bytes: usize, limits: &Limits) -> Self {
        let limit = limits.job_bytes;
        let message = format!("the job has {bytes} bytes; the limit is {limit} (limits.job_bytes)");
        Self::new(Reason::TooLarge, message)
    }
}

fn invalid(message: impl Into<String>) -> Rejection {
    Rejection::new(Reason::InvalidJob, message)
}

impl Job {
    /// Reads one JSON object. `null` stands for a field that is not there.
    pub fn parse(bytes: &[u8], limits: &Limits) -> Result<Self, Rejection> {
        if bytes.len() > limits.job_bytes {
            return Err(Rejection::too_large(bytes.len(), limits));
        }
        let json = str::from_utf8(bytes).map_err(|error| invalid(format!("not UTF-8: {error}")))?;
        let json = json.trim_start_matches('\u{feff}');
        if !json.trim_start().starts_with('{') {
            return Err(invalid("not a JSON object"));
        }
        let Fields(fields) =
            serde_json::from_str(json).map_err(|error| invalid(format!("not JSON: {error}")))?;

        let mut job = Job { batch: DEFAULT_BATCH.into(), ..Job::default() };
        let mut seen = std::collections::HashSet::new();
        let mut first_fault = None;
        for (name, raw) in &fields {
            let read = if seen.insert(name) {
                job.read_field(name, raw, limits)
            } else {
                Err("appears twice".into())
            };
            if let Err(fault) = read {
                let message = format!("`{}` {fault}", name.escape_debug());
                if name == "id" || name == "batch" {
                    return Err(invalid(message));
                }
                first_fault.get_or_insert(message);
            }
        }
        let fault = first_fault.or_else(|| job.missing_material());
        if job.id.is_empty() {
            // A faulty job lost some fields in reading, so only its bytes tell it from others.
            let whole =
                if fault.is_some() { sha256_hex(bytes) } else { job.sha256_without_batch() };
            job.id = whole[..32].into();
        }
        match fault {
            None => Ok(job),
            Some(message) => Err(Rejection { remains: Some(Box::new(job)), ..invalid(message) }),
        }
    }

    /// Leaving the batch out gives a text the same id in each batch, so that two can be compared.
    fn sha256_without_batch(&mut self) -> String {
        let batch = std::mem::take(&mut self.batch);
        let hash = sha256_hex(self.to_json());
        self.batch = batch;
        hash
    }

    fn read_field(&mut self, name: &str, raw: &RawValue, limits: &Limits) -> Result<(), String> {
        if nests_deeper(raw.get(), limits.nesting.saturating_sub(1)) {
            return Err(format!("nests deeper than {} (limits.nesting)", limits.nesting));
        }
        let value: Value =
            serde_json::from_str(raw.get()).map_err(|error| format!("is not JSON: {error}"))?;
        match name {
            _ if value.is_null() && KNOWN_FIELDS.contains(&name) => {}
            "id" => self.id = key_part(value, raw)?,
            "batch" => self.batch = key_part(value, raw)?,
            "text" => self.text = string(value)?,
            "evidence" => self.evidence = Some(evidence(value)?),
            "history" => self.history = Some(items(value, turn)?),
            "question" => self.question = Some(string(value)?),
            "checks" => self.checks = Some(checks(value)?),
            "stakes" => self.stakes = Some(word(value)?),
            "profile" => self.profile = Some(string(value)?),
            "priority" => self.priority = word(value)?,
            "expires_at" => self.expires_at = Some(time(value)?),
            "owner" => self.owner = Some(label(value, raw)?),
            "content_type" => self.content_type = Some(label(value, raw)?),
            "generation_id" => self.generation_id = Some(label(value, raw)?),
            "metadata" => self.metadata = Some(value),
            _ => drop(self.ignored.insert(name.into(), value)),
        }
        Ok(())
    }

    fn missing_material(&self) -> Option<String> {
        let names = |check| self.checks.as_ref().is_some_and(|checks| checks.contains(&check));
        let fault = if self.text.trim().is_empty() {
            "`text` is missing or blank"
        } else if names(Check::Drift) && self.history.is_none() {
            "`checks` names drift, but there is no `history`"
        } else if names(Check::Grounding) && self.evidence.is_none() {
            "`checks` names grounding, but there is no `evidence`"
        } else {
            return None;
        };
        Some(fault.into())
    }
}

pub(crate) const KNOWN_FIELDS: [&str; 15] = [
    "id",
    "batch",
    "text",
    "evidence",
    "history",
    "question",
    "checks",
    "stakes",
    "profile",
    "priority",
    "expires_at",
    "owner",
    "content_type",
    "generation_id",
    "metadata",
];

/// An object's members in order, unparsed: a map would hide a repeated name, and a parsed number
/// would lose the digits of a long id.
struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

fn nests_deeper(json: &str, limit: usize) -> bool {
    if !json.starts_with(['[', '{']) {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0, false, false);
    json.bytes().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
        depth > limit
    })
}

fn wrong_type(wanted: &str, found: &Value) -> String {
    let found = match found {
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    };
    format!("must be {wanted}, not {found}")
}

fn string(value: Value) -> Result<String, String> {
    match value {
        Value::String(string) => Ok(string),
        other => Err(wrong_type("a string", &other)),
    }
}

/// A string, or a number as its digits. pandas writes the id 17 as `17.0` once a column has a gap.
fn label(value: Value, raw: &RawValue) -> Result<String, String> {
    match value {
        Value::Number(_) => Ok(raw.get().trim_end_matches(".0").into()),
        other => string(other),
    }
}

fn key_part(value: Value, raw: &RawValue) -> Result<String, String> {
    let name = label(value, raw)?;
    JobKey::validate_name(&name).map(|()| name)
}

fn word<T: std::str::FromStr<Err = String>>(value: Value) -> Result<T, String> {
    // Only the start is echoed: the value could be megabytes of somebody's text.
    let word: String = string(value)?.trim().chars().take(40).collect();
    word.to_lowercase().parse().map_err(|error| format!("is wrong: {error}"))
}

fn time(value: Value) -> Result<DateTime<Utc>, String> {
    let example = "an RFC 3339 time with a zone, such as 2030-01-31T18:00:00Z";
    string(value)?.parse().map_err(|_| format!("must be {example}"))
}

fn items<T>(value: Value, read: impl Fn(Value) -> Result<T, String>) -> Result<Vec<T>, String> {
    let Value::Array(values) = value else {
        return Err(wrong_type("a list", &value));
    };
    let read = |(index, value)| read(value).map_err(|fault| format!("item {index} {fault}"));
    values.into_iter().enumerate().map(read).collect()
}

fn member(object: &mut Value, name: &str) -> Option<Value> {
    object.get_mut(name).map(Value::take).filter(|value| !value.is_null())
}

fn string_member(object: &mut Value, name: &str) -> Result<String, String> {
    if !object.is_object() {
        return Err(wrong_type(&format!("an object with `{name}`"), object));
    }
    let value = member(object, name).ok_or_else(|| format!("has no `{name}`"))?;
    string(value).map_err(|fault| format!("has a `{name}` that {fault}"))
}

fn evidence(value: Value) -> Result<Vec<Evidence>, String> {
    match value {
        Value::String(_) => Ok(vec![source(value)?]),
        Value::Array(_) => items(value, source),
        other => Err(wrong_type("a string or a list", &other)),
    }
}

fn source(mut value: Value) -> Result<Evidence, String> {
    if let Value::String(text) = value {
        return Ok(Evidence { text, ..Evidence::default() });
    }
    Ok(Evidence {
        text: string_member(&mut value, "text")?,
        id: member(&mut value, "id")
            .map(|id| id.as_str().map_or_else(|| id.to_string(), Into::into)),
        reliability: member(&mut value, "reliability"),
    })
}

fn turn(mut value: Value) -> Result<Turn, String> {
    Ok(Turn {
        role: string_member(&mut value, "role")?,
        content: string_member(&mut value, "content")?,
    })
}

fn checks(value: Value) -> Result<Vec<Check>, String> {
    let mut checks = items(value, word)?;
    checks.sort();
    checks.dedup();
    if checks.is_empty() {
        return Err("is empty, so nothing would be checked".into());
    }
    Ok(checks)
}

#[cfg(test)]
mod tests;
