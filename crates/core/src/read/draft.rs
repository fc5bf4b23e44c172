//! A job's own fields, in the shapes that a job is stored in.

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::object::{Content, Object, as_text};
use crate::checks::Registry;
use crate::{Check, DEFAULT_BATCH, Evidence, Job, JobKey, Limits, Rejection, Turn, sha256_hex};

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

/// A job that is being filled in, with the first thing that was wrong with it.
#[derive(Clone)]
pub(super) struct Draft {
    pub job: Job,
    fault: Option<String>,
    has_unusable_key: bool,
}

impl Draft {
    pub fn new() -> Self {
        let job = Job { batch: DEFAULT_BATCH.into(), ..Job::default() };
        Self { job, fault: None, has_unusable_key: false }
    }

    /// Takes each member for the field of that very name, or else keeps it as it is.
    pub fn literal(object: &Object, limits: &Limits) -> Self {
        let mut draft = Self::new();
        for (name, content) in &object.0 {
            let read = draft.set(name, content, limits);
            draft.note(name, name, read);
        }
        draft.refuse_repeats(object);
        draft
    }

    /// A map would hide all but one of the members that share a name.
    pub fn refuse_repeats(&mut self, object: &Object) {
        if let Some(name) = object.repeated_name() {
            self.note(name, name, Err("appears twice".into()));
        }
    }

    /// Notes how the reading of `column`, which holds `field`, came out.
    pub fn note(&mut self, field: &str, column: &str, read: Result<(), String>) {
        let Err(fault) = read else { return };
        let is_key = matches!(field, "id" | "batch");
        if self.fault.is_none() || (is_key && !self.has_unusable_key) {
            self.fault = Some(format!("`{}` {fault}", column.escape_debug()));
        }
        self.has_unusable_key |= is_key;
    }

    pub fn refuse_unknown_checks(&mut self, registry: &Registry) {
        let unknown = self.job.checks.iter().flatten().find_map(|check| registry.get(*check).err());
        if let Some(fault) = unknown {
            self.job.checks = None;
            self.note("checks", "checks", Err(format!("has an item that is wrong: {fault}")));
        }
    }

    pub fn refuse(&mut self, fault: String) {
        self.fault.get_or_insert(fault);
    }

    /// `null` stands for a field that is not there.
    pub fn set(&mut self, field: &str, content: &Content, limits: &Limits) -> Result<(), String> {
        let value = content.value(limits)?;
        let label = |value| content.digits().map_or(value, Value::from);
        let job = &mut self.job;
        match field {
            _ if value.is_null() && KNOWN_FIELDS.contains(&field) => {}
            "id" => job.id = key_part(label(value))?,
            "batch" => job.batch = key_part(label(value))?,
            "text" => job.text = string(value)?,
            "evidence" => job.evidence = Some(evidence(value)?),
            "history" => job.history = Some(items(value, turn)?),
            "question" => job.question = Some(string(value)?),
            "checks" => job.checks = Some(checks(value)?),
            "stakes" => job.stakes = Some(word(value)?),
            "profile" => job.profile = Some(string(value)?),
            "priority" => job.priority = word(value)?,
            "expires_at" => job.expires_at = Some(time(value)?),
            "owner" => job.owner = Some(string(label(value))?),
            "content_type" => job.content_type = Some(string(label(value))?),
            "generation_id" => job.generation_id = Some(string(label(value))?),
            "metadata" => job.metadata = Some(value),
            _ => drop(job.ignored.insert(field.into(), value)),
        }
        Ok(())
    }

    /// A faulty job lost some fields in reading, so if it has no id it takes `faulty_id`.
    pub fn finish(self, faulty_id: impl FnOnce() -> String) -> Result<Job, Rejection> {
        let Self { mut job, fault, has_unusable_key } = self;
        let fault = fault.or_else(|| job.missing_material());
        if job.id.is_empty() {
            job.id = if fault.is_some() { faulty_id() } else { job.id_by_content() };
        }
        let Some(message) = fault else { return Ok(job) };
        let remains = (!has_unusable_key).then(|| Box::new(job));
        Err(Rejection { remains, ..Rejection::invalid(message) })
    }
}

/// The id of something that has none of its own.
pub fn id_of_bytes(bytes: &[u8]) -> String {
    sha256_hex(bytes)[..32].into()
}

impl Job {
    /// Leaving the batch out gives a text the same id in each batch, so that two can be compared.
    fn id_by_content(&mut self) -> String {
        let batch = std::mem::take(&mut self.batch);
        let id = id_of_bytes(&self.to_json());
        self.batch = batch;
        id
    }

    fn missing_material(&self) -> Option<String> {
        let names = |check| self.checks.as_ref().is_some_and(|checks| checks.contains(&check));
        let fault = if self.text.trim().is_empty() {
            "`text` is missing or blank"
        } else if names(Check::DRIFT) && self.history.is_none() {
            "`checks` names drift, but there is no `history`"
        } else if names(Check::GROUNDING) && self.evidence.is_none() {
            "`checks` names grounding, but there is no `evidence`"
        } else {
            return None;
        };
        Some(fault.into())
    }
}

pub(super) fn wrong_type(wanted: &str, found: &Value) -> String {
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

fn key_part(value: Value) -> Result<String, String> {
    let name = string(value)?;
    JobKey::validate_name(&name).map(|()| name)
}

fn word<T: std::str::FromStr<Err = String>>(value: Value) -> Result<T, String> {
    // Only the start is echoed: the value could be megabytes of somebody's text.
    let word: String = string(value)?.trim().chars().take(65).collect();
    word.to_lowercase().parse().map_err(|error| format!("is wrong: {error}"))
}

fn time(value: Value) -> Result<DateTime<Utc>, String> {
    let example = "an RFC 3339 time with a zone, such as 2030-01-31T18:00:00Z";
    string(value)?.parse().map_err(|_| format!("must be {example}"))
}

pub(super) fn items<T>(
    value: Value,
    read: impl Fn(Value) -> Result<T, String>,
) -> Result<Vec<T>, String> {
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
    if let Ok(source) = <Evidence as serde::Deserialize>::deserialize(&value) {
        return Ok(source);
    }
    let text = string_member(&mut value, "text")?;
    let mut label = |name| member(&mut value, name).as_ref().map(as_text);
    Ok(Evidence {
        text,
        id: label("id"),
        title: label("title"),
        url: label("url"),
        reliability: member(&mut value, "reliability"),
        ..Evidence::default()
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
