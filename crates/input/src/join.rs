//! Rows that are only pieces: the spans of a trace, or the messages of a conversation.

use serde_json::{Map, Value};
use veriqueue_core::{JOB_FIELDS, JobKey};

use crate::choice::find;
use crate::json::{first_label, first_of, is_one_of, items, members, opened, type_of};
use crate::reader::Reader;
use crate::role::Role;
use crate::span::{Span, instant};
use crate::{adapter::Holds, message};

/// The columns that tie a conversation's rows together.
const CONVERSATION_IDS: &str = "conversationid sessionid threadid chatid dialogueid dialogid convid conversation session thread";
const TIMES: [&str; 5] = ["timestamp", "created_at", "createdAt", "time", "turn"];
/// What is kept of a trace's spans for grouping its report by, beside a job's own fields.
const TRACE_LABELS: &str = "name environment release userid sessionid expected";
/// A longer value is no label.
const LONGEST_LABEL: usize = 200;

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
    /// The row as a message, if it looks like one. Only a file's other rows can confirm that.
    pub(crate) fn message_piece(&self, row: &Value) -> Option<Piece> {
        let may_be_one = |(name, _): (&String, _)| {
            is_one_of(name, "role from speaker sender author type message parts")
        };
        let is_job = self.format.members(row, &[Holds::Answer, Holds::Messages]).next().is_some();
        if !self.format.allows_messages() || !members(row).any(may_be_one) || is_job {
            return None;
        }
        let row = self.as_message(row);
        let plain = message::unwrap(&row, self.format);
        let roles: Vec<_> = plain.iter().filter_map(|it| message::role_of(it)).collect();
        let id =
            members(&row).find(|(name, it)| is_one_of(name, CONVERSATION_IDS) && !it.is_null());
        let id = id.and_then(|(name, _)| first_label(&row, &[name]));
        // A corpus may well label its texts by their `author` or `type`, as `human` and `ai`.
        let is_labelled_text =
            row.get("text").is_some() && row.get("role").is_none() && id.is_none();
        if is_labelled_text || roles.iter().all(|role| *role == Role::Unknown) {
            return None;
        }
        Some(Piece {
            whole: Whole::Conversation(id),
            json: row.to_string(),
            is_users: roles.contains(&Role::User),
            is_assistants: roles.contains(&Role::Assistant),
            is_opening: roles == [Role::Instructions],
        })
    }

    /// A table's header may be spelt in any way, and `--map text=` names the column of the words.
    fn as_message(&self, row: &Value) -> Value {
        let respelt = |(name, value): (&String, &Value)| {
            let is_header = name.contains(' ') || name.starts_with(char::is_uppercase);
            let name = if is_header { name.to_lowercase().replace(' ', "_") } else { name.clone() };
            (name, value.clone())
        };
        let mut message = Value::from(Map::from_iter(members(row).map(respelt)));
        let chosen = self.map.iter().find(|choice| choice.field == "text");
        if let Some(words) = chosen.and_then(|choice| find(row, &choice.column))
            && message.get("message").is_none_or(Value::is_string)
        {
            message["content"] = words;
        }
        let blocks = opened(&message["content"]).into_owned();
        if message["role"] != "tool" && items(&blocks).iter().any(|it| !type_of(it).is_empty()) {
            message["content"] = blocks;
        }
        message
    }

    /// One row, as JSON, of all the pieces of a trace or a conversation.
    pub fn join(&self, whole: &Whole, pieces: &[String]) -> String {
        let mut pieces: Vec<Value> =
            pieces.iter().flat_map(|json| serde_json::from_str(json)).collect();
        let (id, mut row, name) = match whole {
            Whole::Trace(id) => (Some(id), self.trace_labels(&pieces), "spans"),
            Whole::Conversation(id) => {
                // An export may list the newest first.
                let time = |piece: &Value| first_of(piece, &TIMES).and_then(instant);
                if pieces.iter().all(|piece| time(piece).is_some()) {
                    pieces.sort_by_key(time);
                }
                (id.as_ref(), self.conversation_labels(&pieces), "messages")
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
            (is_field || is_one_of(name, TRACE_LABELS)) && !crate::json::is_empty(value)
        };
        let labels = views.first().into_iter().flat_map(members).filter(is_label);
        let mut labels: Map<_, _> = labels.map(|(name, it)| (name.clone(), it.clone())).collect();
        labels.extend(self.chosen(views.iter(), |_| true));
        labels
    }

    /// The columns that all the rows agree on, and the last answer's own fields.
    fn conversation_labels(&self, rows: &[Value]) -> Map<String, Value> {
        let is_label = |(name, value): &(&String, &Value)| {
            let is_own = is_one_of(name, "text content message role type id question history");
            let is_shared = || rows.iter().all(|row| row[name.as_str()] == **value);
            let is_field = JOB_FIELDS.contains(&name.as_str()) || *name == "expected";
            let is_short = !value.is_null() && value.to_string().len() <= LONGEST_LABEL;
            !is_own && !value.is_null() && (is_field || (is_short && is_shared()))
        };
        let labels = rows.last().into_iter().flat_map(members).filter(is_label);
        let mut labels: Map<_, _> = labels.map(|(name, it)| (name.clone(), it.clone())).collect();
        labels.extend(self.chosen(rows.iter().rev(), |field| field != "text"));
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
