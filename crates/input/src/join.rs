//! Rows that are only fragments: the spans of a trace, or the messages of a conversation.

mod messages;

use messages::{drop_labels_from_results, put_in_order};
use serde_json::{Map, Value};
use veriqueue_model::{JOB_FIELDS, JobKey};

use crate::choice::find;
use crate::json::{is_empty, is_one_of, members};
use crate::reader::Reader;
use crate::span::TraceSpan;

/// What is kept of a trace's spans for grouping its report by, beside a job's own fields.
const TRACE_LABELS: &str = "name environment release userid sessionid expected";

/// The trace or conversation that a row belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum JoinKey {
    Trace(String),
    /// With its id, if the rows have one.
    Conversation(Option<String>),
}

/// A row that is one span or one message.
#[derive(Debug, Clone)]
pub struct Fragment {
    pub key: JoinKey,
    /// The row as JSON, for [`Reader::join`].
    pub json: String,
    /// Whether the user speaks in it.
    pub is_from_user: bool,
    /// Whether the assistant speaks in it.
    pub is_from_assistant: bool,
    /// Whether it is a system prompt, with which a conversation begins.
    pub is_system_prompt: bool,
}

impl Reader {
    /// One row, as JSON, of all the fragments of a trace or a conversation.
    pub fn join(&self, key: &JoinKey, fragments: &[String]) -> String {
        let mut fragments: Vec<Value> =
            fragments.iter().flat_map(|json| serde_json::from_str(json)).collect();
        let (mut row, name) = match key {
            JoinKey::Trace(_) => (self.trace_labels(&fragments), "spans"),
            JoinKey::Conversation(_) => {
                put_in_order(&mut fragments);
                let labels = self.conversation_labels(&fragments);
                drop_labels_from_results(&mut fragments);
                (labels, "messages")
            }
        };
        row.shift_remove("id");
        if let JoinKey::Trace(id) | JoinKey::Conversation(Some(id)) = key
            && JobKey::validate_name(id).is_ok()
        {
            row.insert("id".into(), id.clone().into());
        }
        row.insert(name.into(), fragments.into());
        Value::from(row).to_string()
    }

    fn trace_labels(&self, rows: &[Value]) -> Map<String, Value> {
        let mut spans: Vec<_> =
            rows.iter().filter_map(|row| Some((self.format.span(row)?, row))).collect();
        // Labels come from the outermost span, or else from the latest.
        spans.sort_by_key(|(span, _)| (span.parent_id.is_none(), span.start));
        let views: Vec<_> = spans.iter().rev().map(|(span, row)| span.view(row)).collect();
        let is_label = |(name, value): &(&String, &Value)| {
            let is_field = JOB_FIELDS.contains(&name.as_str()) && *name != "text";
            (is_field || is_one_of(name, TRACE_LABELS)) && !is_empty(value)
        };
        let mut labels: Map<_, _> = members(views.first().unwrap_or(&Value::Null))
            .filter(is_label)
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        if let Some(owner) = spans.iter().rev().find_map(|(span, _)| span.owner())
            && !self.map.iter().any(|choice| choice.field == "owner")
        {
            labels.entry("owner").or_insert(owner.into());
        }
        labels.extend(self.chosen(views.iter(), |_| true));
        labels
    }

    /// What `--map` names, from the first of the rows to have it.
    fn chosen<'a>(
        &self,
        rows: impl Iterator<Item = &'a Value> + Clone,
        is_wanted: fn(&str) -> bool,
    ) -> Vec<(String, Value)> {
        let mut found = Vec::new();
        for choice in &self.map {
            if !is_wanted(choice.field) || choice.column.is_empty() {
                continue;
            }
            let mut values = rows.clone().filter_map(|row| find(row, &choice.column));
            if let Some(value) = values.find(|value| !value.is_null()) {
                found.push((choice.column.clone(), value));
            }
        }
        found
    }
}

impl TraceSpan {
    pub(crate) fn fragment(&self, row: &Value) -> Option<Fragment> {
        Some(Fragment {
            key: JoinKey::Trace(self.trace_id.clone()?),
            json: row.to_string(),
            is_from_user: false,
            is_from_assistant: false,
            is_system_prompt: false,
        })
    }

    /// The row as `--map` and `--where` see it, with its attributes as one plain object.
    pub(crate) fn view(&self, row: &Value) -> Value {
        let own = members(row).map(|(name, value)| (name.clone(), value.clone()));
        let bare = members(&self.attributes).map(|(name, value)| (name.clone(), value.clone()));
        let mut view: Map<_, _> = bare.filter(|(name, _)| name.contains('.')).chain(own).collect();
        view.insert("attributes".into(), self.attributes.clone());
        view.into()
    }
}
