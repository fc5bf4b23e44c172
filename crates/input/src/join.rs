//! Rows that are only pieces: the spans of a trace, or the messages of a conversation.

mod messages;

use messages::{drop_labels_from_results, put_in_order};
use serde_json::{Map, Value};
use veriqueue_model::{JOB_FIELDS, JobKey};

use crate::choice::find;
use crate::json::{is_empty, is_one_of, members};
use crate::reader::Reader;
use crate::span::Span;

/// What is kept of a trace's spans for grouping its report by, beside a job's own fields.
const TRACE_LABELS: &str = "name environment release userid sessionid expected";

/// What a row is a piece of.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Whole {
    Trace(String),
    /// With its id, if the rows have one.
    Conversation(Option<String>),
}

#[derive(Debug, Clone)]
pub struct Piece {
    pub whole: Whole,
    /// The row as JSON, for [`Reader::join`].
    pub json: String,
    pub is_users: bool,
    pub is_assistants: bool,
    /// Whether it is a system prompt, with which a conversation begins.
    pub is_opening: bool,
}

impl Reader {
    /// One row, as JSON, of all the pieces of a trace or a conversation.
    pub fn join(&self, whole: &Whole, pieces: &[String]) -> String {
        let mut pieces: Vec<Value> =
            pieces.iter().flat_map(|json| serde_json::from_str(json)).collect();
        let (id, mut row, name) = match whole {
            Whole::Trace(id) => (Some(id), self.trace_labels(&pieces), "spans"),
            Whole::Conversation(id) => {
                put_in_order(&mut pieces);
                let labels = self.conversation_labels(&pieces);
                drop_labels_from_results(&mut pieces);
                (id.as_ref(), labels, "messages")
            }
        };
        row.shift_remove("id");
        if let Some(id) = id.filter(|id| JobKey::validate_name(id).is_ok()) {
            row.insert("id".into(), id.clone().into());
        }
        row.insert(name.into(), pieces.into());
        Value::from(row).to_string()
    }

    fn trace_labels(&self, rows: &[Value]) -> Map<String, Value> {
        let mut spans: Vec<_> =
            rows.iter().filter_map(|row| Some((Span::read(row, self.format)?, row))).collect();
        // The outermost speaks for the trace, and after it the latest.
        spans.sort_by_key(|(span, _)| (span.parent_id.is_none(), span.start));
        let views: Vec<_> = spans.iter().rev().map(|(span, row)| span.view(row)).collect();
        let is_label = |(name, value): &(&String, &Value)| {
            let is_field = JOB_FIELDS.contains(&name.as_str()) && *name != "text";
            (is_field || is_one_of(name, TRACE_LABELS)) && !is_empty(value)
        };
        let labels = views.first().into_iter().flat_map(members).filter(is_label);
        let mut labels: Map<_, _> = labels.map(|(name, it)| (name.clone(), it.clone())).collect();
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
        let choices = self.map.iter().filter(|it| is_wanted(it.field) && !it.column.is_empty());
        let found = choices.filter_map(|choice| {
            let mut values = rows.clone().filter_map(|row| find(row, &choice.column));
            Some((choice.column.clone(), values.find(|value| !value.is_null())?))
        });
        found.collect()
    }
}

impl Span {
    pub(crate) fn piece(&self, row: &Value) -> Option<Piece> {
        Some(Piece {
            whole: Whole::Trace(self.trace_id.clone()?),
            json: row.to_string(),
            is_users: false,
            is_assistants: false,
            is_opening: false,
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
