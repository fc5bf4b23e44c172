//! Walks through a value for the places that speak of a topic.

use serde_json::Value;

use crate::adapter::Holds;
use crate::carried::sounds_like_sources;
use crate::formats::LogFormat;
use crate::json::{is_empty, is_one_of, items, members, mentions, parse_embedded, type_of};
use crate::object::LONGEST_NAME;
use crate::role::Role;
use crate::topic::Topic;
use crate::{documents, message, reasoning};

/// Deeper than a job may nest, to allow for JSON within strings.
const DEEPEST: usize = 200;
/// The likeliest of this many places is named.
const MOST_PLACES: usize = 20;

/// A step into a value: a member's name, or an item's index.
#[derive(Clone, PartialEq)]
pub enum PathStep {
    Name(String),
    Index(usize),
}

/// Where something unread is.
pub struct UnreadPlace {
    pub path: Vec<PathStep>,
    is_named_like_source: bool,
    size: usize,
}

/// The likeliest place of a source among these columns.
pub fn search<'a>(
    columns: impl IntoIterator<Item = (&'a str, &'a Value)>,
    topic: &Topic,
    format: LogFormat,
) -> Option<UnreadPlace> {
    let mut search = SourceSearch { topic, format, path: Vec::new(), found: Vec::new() };
    for (name, value) in columns {
        search.visit_member(name, value, false);
    }
    search.found.into_iter().rev().max_by_key(|place| (place.is_named_like_source, place.size))
}

struct SourceSearch<'a> {
    topic: &'a Topic,
    format: LogFormat,
    path: Vec<PathStep>,
    found: Vec<UnreadPlace>,
}

impl SourceSearch<'_> {
    fn note(&mut self, is_named_like_source: bool, size: usize) {
        self.found.push(UnreadPlace { path: self.path.clone(), is_named_like_source, size });
    }

    fn visit_member(&mut self, name: &str, value: &Value, is_named_like_source: bool) {
        if self.is_no_source(name, value) {
            return;
        }
        // A fact means something only with its name, so its whole record is the place.
        let is_column = self.path.is_empty();
        let is_fact = self.topic.is_fact(name, value, is_column);
        if is_fact && !is_column {
            self.note(is_named_like_source, 0);
        }
        self.path.push(PathStep::Name(name.into()));
        let is_result = mentions(name, "tool function call step")
            && mentions(name, "result output response return")
            && documents::has_facts(value);
        if is_result || (is_fact && is_column) {
            self.note(is_result, 0);
        }
        self.visit(value, is_named_like_source || sounds_like_sources(name));
        self.path.pop();
    }

    fn is_no_source(&self, name: &str, value: &Value) -> bool {
        let holds = self.format.holds(name);
        let is_models_own = reasoning::is_reasoning_name(name)
            || name == "arguments"
            || holds.contains(&Holds::Choices);
        // `expected` is a label for `eval`.
        let is_label =
            holds.contains(&Holds::Label) || (self.path.is_empty() && name == "expected");
        let is_title = is_one_of(name, "title name subject topic")
            && value.as_str().is_some_and(|title| !title.trim_end().ends_with('.'));
        is_models_own
            || is_label
            || is_title
            || (holds.contains(&Holds::Tools) && are_definitions(value))
    }

    fn visit(&mut self, value: &Value, is_named_like_source: bool) {
        if self.path.len() > DEEPEST || self.found.len() >= MOST_PLACES || is_empty(value) {
            return;
        }
        match &*parse_embedded(value) {
            Value::String(text) if self.topic.is_passage(text, is_named_like_source) => {
                self.note(is_named_like_source, text.len())
            }
            Value::Array(items) => self.visit_list(items, is_named_like_source),
            object @ Value::Object(_) => self.visit_object(object, is_named_like_source),
            _ => {}
        }
    }

    fn visit_list(&mut self, items: &[Value], is_named_like_source: bool) {
        if self.topic.is_table_row(items) {
            self.note(is_named_like_source, 0);
        }
        for (index, item) in items.iter().enumerate() {
            self.path.push(PathStep::Index(index));
            self.visit(item, is_named_like_source);
            self.path.pop();
        }
    }

    fn visit_object(&mut self, object: &Value, is_named_like_source: bool) {
        if reasoning::is_reasoning_name(type_of(object)) || object["thought"] == true {
            return;
        }
        // A job's metadata is there for labels, which may well name what the answer is about.
        let is_metadata = self.path == [PathStep::Name("metadata".into())];
        if !is_metadata && self.topic.is_record(object) {
            self.note(is_named_like_source, 0);
        }
        let role = message::role_of(object);
        // However short it is, a tool's turn is a source.
        if role == Some(Role::Tool) && !self.topic.has_read_log && !is_empty(&object["content"]) {
            self.note(true, 0);
        }
        let is_from_assistant = role == Some(Role::Assistant);
        for (name, inner) in members(object) {
            let is_said = is_from_assistant && name == "content" && inner.is_string();
            if !is_said {
                self.visit_member(name, inner, is_named_like_source);
            }
        }
    }
}

/// Under the same name, some logs have the calls that were made, with their results.
fn are_definitions(tools: &Value) -> bool {
    let is_result =
        |name: &str| mentions(name, "result output return observ") && !mentions(name, "schema");
    items(&parse_embedded(tools)).iter().all(|tool| !members(tool).any(|(name, _)| is_result(name)))
}

impl UnreadPlace {
    /// The path as `--map` takes it.
    pub fn exact_path(&self) -> String {
        self.steps(|index| index.to_string()).join(".")
    }

    /// The path that leads to every item of each list on the way.
    pub fn path_to_all(&self) -> String {
        let mut steps = self.steps(|_| "*".into());
        while steps.pop_if(|last| last == "*").is_some() {}
        steps.join(".")
    }

    fn steps(&self, write_index: fn(usize) -> String) -> Vec<String> {
        let step = |key: &PathStep| match key {
            PathStep::Name(name) => name.chars().take(LONGEST_NAME).collect(),
            PathStep::Index(index) => write_index(*index),
        };
        self.path.iter().map(step).collect()
    }
}
