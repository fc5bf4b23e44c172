//! What one call asks, before a vendor's format makes a request of it.

use std::borrow::Cow;
use std::time::Duration;

use serde_json::{Value, json};
use veriqueue_checks::Prompt;
use veriqueue_model::Check;

use crate::{OutputMode, Params, Pins};

/// What one call asks.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub prompt: &'a Prompt,
    /// The check that the local judge would answer this as.
    pub shape: Option<Check>,
    pub material: &'a str,
    pub repair: Option<&'a Repair>,
    pub output_cap: usize,
    pub timeout: Duration,
    pub effort: Option<&'a str>,
    pub caching: Caching,
}

/// What a request tells the provider's cache.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Caching {
    /// How much of the material is to be marked as shared.
    pub shared_bytes: usize,
    /// The beginning's hash, and which of its copies to use.
    pub route: Option<(u64, usize)>,
}

/// A bad reply, sent back with what was wrong.
pub struct Repair {
    pub reply: String,
    pub complaint: String,
    /// The tokens that the model read in the first call, all of which a repair sends again.
    pub least_input: u64,
}

impl Query<'_> {
    /// The turns after the instructions, as role and content.
    pub(crate) fn turns(&self, assistant_role: &'static str) -> Vec<(&'static str, &str)> {
        let mut turns = vec![("user", self.material)];
        if let Some(repair) = self.repair {
            turns.extend([(assistant_role, &*repair.reply), ("user", &*repair.complaint)]);
        }
        turns
    }

    /// The turns as OpenAI's and Anthropic's messages. `mark` is the name and the value of the
    /// member that marks a block for the cache. With it, a shared source gets a block of its own.
    pub(crate) fn messages(&self, mark: Option<(&str, Value)>) -> Vec<Value> {
        let message = |(role, text)| json!({"role": role, "content": text});
        let mut messages: Vec<_> = self.turns("assistant").into_iter().map(message).collect();
        if let Some((name, mark)) = mark.filter(|_| self.caching.shared_bytes > 0) {
            let (shared, own) = self.material.split_at(self.caching.shared_bytes);
            messages[0]["content"] = json!([
                {"type": "text", "text": shared, name: mark},
                {"type": "text", "text": own},
            ]);
        }
        messages
    }

    /// Whether the request's schema names its own indexes.
    pub(crate) fn is_pinned(&self, params: Params) -> bool {
        let is_wanted = params.pins == Pins::Always
            || (params.pins == Pins::InRepairs && self.repair.is_some());
        is_wanted && params.mode == OutputMode::Schema && self.prompt.has_indexes()
    }

    /// A model that is not given the schema as a parameter reads it here.
    pub(crate) fn instructions(&self, mode: OutputMode) -> Cow<'_, str> {
        let Prompt { instructions, schema, .. } = self.prompt;
        match mode {
            OutputMode::Schema => instructions.into(),
            _ => format!("{instructions}\nThe reply must fit this JSON Schema:\n{schema}\n").into(),
        }
    }

    /// The schema without the bounds that some providers refuse. They are still enforced here.
    pub(crate) fn portable_schema(&self) -> Value {
        fn strip(schema: &mut Value) {
            const BOUNDS: [&str; 6] =
                ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"];
            match schema {
                Value::Object(members) => {
                    members.retain(|key, value| !(value.is_number() && BOUNDS.contains(&&**key)));
                    members.values_mut().for_each(strip);
                }
                Value::Array(items) => items.iter_mut().for_each(strip),
                _ => {}
            }
        }
        let mut schema = self.prompt.schema.clone();
        strip(&mut schema);
        schema
    }

    /// The bytes after the instructions.
    pub fn bytes(&self) -> usize {
        self.material.len()
            + self.repair.map_or(0, |repair| repair.reply.len() + repair.complaint.len())
    }
}
