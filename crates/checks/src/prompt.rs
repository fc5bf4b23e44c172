//! A task's instructions with the schema of its reply.

mod pins;

use std::borrow::Cow;
use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use regex::{NoExpand, Regex};
use serde_json::Value;
use veriqueue_model::sha256_hex;

use crate::reply::extract;
use crate::{Flaw, FlawKind};

/// A judge is told of no more errors than this in one reply.
const MAX_ERRORS: usize = 10;
/// The most labels in one reply whose letter case is mended.
const MAX_RECASED: usize = 100;

#[derive(Debug, Clone)]
pub struct Prompt {
    /// What is asked: a check's name, `regenerate` or `rubric`.
    pub task: String,
    pub instructions: String,
    pub schema: Value,
    /// A hash of the instructions and the schema.
    pub version: String,
    /// Where the user's own rules and examples begin in the instructions.
    pub own_words_at: usize,
    validator: Arc<Validator>,
}

impl Prompt {
    /// The error says what is wrong with `schema`.
    pub fn new(task: &str, instructions: &str, schema: &str) -> Result<Self, String> {
        let schema: Value = serde_json::from_str(schema).map_err(|error| error.to_string())?;
        if !schema["properties"].is_object() {
            return Err("the schema must describe an object with `properties`".into());
        }
        let validator = jsonschema::validator_for(&schema).map_err(|error| error.to_string())?;
        let version = sha256_hex(format!("{instructions}\0{schema}"))[..12].into();
        Ok(Self {
            task: task.into(),
            instructions: instructions.into(),
            own_words_at: instructions.len(),
            validator: validator.into(),
            schema,
            version,
        })
    }

    pub fn own_words(&self) -> &str {
        &self.instructions[self.own_words_at..]
    }

    /// The same prompt with these words in place of the user's own.
    pub fn with_own_words(&self, words: &str) -> Self {
        let mut bare = self.clone();
        bare.instructions.truncate(self.own_words_at);
        bare.extended(words)
    }

    /// Adds to the end, so that the shared beginning stays in providers' prompt caches.
    pub fn extended(&self, addition: &str) -> Self {
        Self {
            instructions: format!("{}\n{addition}", self.instructions),
            version: format!("{}+{}", self.version, &sha256_hex(addition)[..8]),
            ..self.clone()
        }
    }

    /// The JSON object within a raw reply, if it fits the schema.
    pub fn answer_in<'a>(&self, reply: &'a str) -> Result<Cow<'a, str>, Flaw> {
        let properties = &self.schema["properties"];
        let has_a_known_key = |value: &Value| match value {
            Value::Object(members) => members.keys().any(|key| properties.get(key).is_some()),
            _ => false,
        };
        let (json, answer) = extract(reply, has_a_known_key)?;
        if self.validator.is_valid(&answer) {
            return Ok(json.into());
        }
        let mut recased = json.to_owned();
        for error in self.validator.iter_errors(&answer).take(MAX_RECASED) {
            if let Some(mended) = recase(&recased, &error) {
                recased = mended;
            }
        }
        if serde_json::from_str(&recased).is_ok_and(|answer| self.validator.is_valid(&answer)) {
            return Ok(recased.into());
        }
        Err(self.flaw_in(&answer))
    }

    fn flaw_in(&self, answer: &Value) -> Flaw {
        let mut flaw = Flaw { kind: FlawKind::Label, errors: Vec::new() };
        for error in self.validator.iter_errors(answer) {
            if !matches!(error.kind(), ValidationErrorKind::Enum { .. }) {
                flaw.kind = FlawKind::OffSchema;
            }
            if flaw.errors.len() < MAX_ERRORS {
                flaw.errors.push(match error.instance_path().as_str() {
                    "" => error.to_string(),
                    path => format!("{path}: {error}"),
                });
            }
        }
        flaw
    }
}

/// Mends a label that is wrong only in its letter case, which structured outputs do not promise.
/// It edits the text, where a repeated key still shows.
fn recase(json: &str, error: &ValidationError) -> Option<String> {
    let ValidationErrorKind::Enum { options } = error.kind() else { return None };
    let given = error.instance().as_str()?;
    let key = error.instance_path().as_str().rsplit('/').next()?;
    let is_meant =
        |label: &&Value| label.as_str().is_some_and(|label| label.eq_ignore_ascii_case(given));
    let label = options.as_array()?.iter().find(is_meant)?;
    let member = format!(r#""{}"\s*:\s*"{}""#, regex::escape(key), regex::escape(given));
    let right = format!(r#""{key}":{label}"#);
    Some(Regex::new(&member).ok()?.replace_all(json, NoExpand(&right)).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Wording;

    #[test]
    fn each_worked_example_in_a_prompt_fits_its_schema() {
        let rule = serde_json::from_str(r#"{"own": {"rule": "Be kind."}}"#).unwrap();
        let registry = crate::Registry::new(&rule).unwrap();
        let of_checks = registry.iter().filter_map(|check| check.wording);
        for Wording { name: task, instructions, schema } in
            of_checks.chain([Wording::REGENERATE, Wording::RUBRIC])
        {
            let prompt = Prompt::new(task, instructions, schema).unwrap();
            let replies: Vec<_> =
                instructions.lines().filter(|line| line.starts_with("Reply:")).collect();
            assert!(!replies.is_empty(), "{task}");
            for reply in replies {
                assert_eq!(prompt.answer_in(reply).err(), None, "{task}");
            }
        }
    }
}
