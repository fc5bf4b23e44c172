//! Rows that are one message each, as in a database's table.

use serde_json::{Map, Value};
use veriqueue_model::JOB_FIELDS;

use super::{Fragment, JoinKey};
use crate::adapter::Holds;
use crate::choice::find;
use crate::json::{
    first_label, is_empty, is_one_of, items, members, mentions, normalise_name, parse_embedded,
    type_of,
};
use crate::message;
use crate::reader::Reader;
use crate::role::Role;
use crate::span::instant;

/// The endings of the name of a column that identifies a conversation, leaving off any `id`.
const CONVERSATIONS: &str = "conversation conv session thread chat dialogue dialog ticket";
/// The name of a column that says who spoke has one of these in it.
const SPEAKERS: &str = "role from speaker sender author actor type";
/// Columns that order a conversation's rows. Counters come first, since times can be equal.
const ORDERS: [&str; 9] = [
    "seq",
    "sequence",
    "message_index",
    "timestamp",
    "created_at",
    "createdAt",
    "time",
    "turn",
    "turn_index",
];
/// A longer value is no label.
const LONGEST_LABEL: usize = 200;

impl Reader {
    /// The row as a message, if it looks like one. Only a file's other rows can confirm that.
    pub(crate) fn message_fragment(&self, row: &Value) -> Option<Fragment> {
        let may_be_one =
            |(name, _): (&String, _)| mentions(name, SPEAKERS) || is_one_of(name, "message parts");
        let is_job = self.format.members(row, &[Holds::Answer, Holds::Messages]).next().is_some();
        if !self.format.allows_messages() || !members(row).any(may_be_one) || is_job {
            return None;
        }
        let has_role = members(row).any(|(name, _)| normalise_name(name) == "role");
        let id = self.conversation_id(row);
        let respelt = self.as_message(row);
        let messages = message::unwrap(&respelt, self.format);
        let roles: Vec<_> =
            messages.iter().filter_map(|message| message::role_of(message)).collect();
        // A corpus may well label its texts by their `author` or `type`, as `human` and `ai`.
        let is_labelled_text = respelt.get("text").is_some() && !has_role && id.is_none();
        if is_labelled_text || roles.iter().all(|role| *role == Role::Unknown) {
            return None;
        }
        Some(Fragment {
            key: JoinKey::Conversation(id),
            json: respelt.to_string(),
            is_from_user: roles.contains(&Role::User),
            is_from_assistant: roles.contains(&Role::Assistant),
            is_system_prompt: roles == [Role::Instructions],
        })
    }

    fn conversation_id(&self, row: &Value) -> Option<String> {
        let is_key = |name: &&String| {
            let name = normalise_name(name);
            CONVERSATIONS.split(' ').any(|key| name.trim_end_matches("id").ends_with(key))
        };
        let chosen =
            self.map.iter().find(|choice| choice.field == "id").map(|choice| &choice.column);
        // A conversation may be one of several in a session, or on a ticket.
        let mut keys: Vec<_> = members(row).map(|(name, _)| name).filter(is_key).collect();
        keys.sort_by_key(|name| mentions(name, "session ticket"));
        keys.into_iter().chain(chosen).find_map(|name| first_label(row, &[name]))
    }

    /// A table's header may be spelt in any way, and `--map text=` names the column of the words.
    fn as_message(&self, row: &Value) -> Value {
        let respelt = |(name, value): (&String, &Value)| {
            let is_header = name.contains(' ') || name.starts_with(char::is_uppercase);
            let name = if is_header { name.to_lowercase().replace(' ', "_") } else { name.clone() };
            (name, value.clone())
        };
        let mut message = Value::from(Map::from_iter(members(row).map(respelt)));
        if message::role_of(&message).is_none_or(|role| role == Role::Unknown) {
            let speakers = members(row).filter(|(name, _)| mentions(name, SPEAKERS));
            let mut names = speakers.filter_map(|(_, name)| name.as_str());
            if let Some(name) =
                names.find(|name| !name.contains(' ') && Role::named(name) != Role::Unknown)
            {
                message["role"] = name.into();
            }
        }
        let chosen = self.map.iter().find(|choice| choice.field == "text");
        if let Some(words) = chosen.and_then(|choice| find(row, &choice.column))
            && message.get("message").is_none_or(Value::is_string)
        {
            message["content"] = words;
        }
        let blocks = parse_embedded(&message["content"]).into_owned();
        if message["role"] != "tool"
            && items(&blocks).iter().any(|block| !type_of(block).is_empty())
        {
            message["content"] = blocks;
        }
        message
    }

    /// The columns that all the rows agree on, and the last answer's own fields.
    pub(super) fn conversation_labels(&self, rows: &[Value]) -> Map<String, Value> {
        let is_label = |(name, value): &(&String, &Value)| {
            let is_own = is_one_of(name, "text content message role type id question history");
            let is_shared = || rows.iter().all(|row| row[name.as_str()] == **value);
            let is_field = JOB_FIELDS.contains(&name.as_str()) || *name == "expected";
            let is_short = !value.is_null() && value.to_string().len() <= LONGEST_LABEL;
            !is_own && !value.is_null() && (is_field || (is_short && is_shared()))
        };
        let mut labels: Map<_, _> = members(rows.last().unwrap_or(&Value::Null))
            .filter(is_label)
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        labels.extend(self.chosen(rows.iter().rev(), |field| field != "text"));
        labels
    }
}

/// An export may list the newest first, and then does so for rows with the same time too.
pub(super) fn put_in_order(rows: &mut [Value]) {
    let is_in_all = |name: &&str| rows.iter().all(|row| instant(&row[name]).is_some());
    let Some(name) = ORDERS.into_iter().find(is_in_all) else { return };
    let time = |row: &Value| instant(&row[name]);
    if rows.first().map(time) > rows.last().map(time) {
        rows.reverse();
    }
    rows.sort_by_cached_key(time);
}

/// A column that a user's row fills too, such as `latency_ms`, is nothing that a tool returned.
pub(super) fn drop_labels_from_results(rows: &mut [Value]) {
    let has_role = |row: &Value, role| message::role_of(row) == Some(role);
    let Some(users) = rows.iter().find(|row| has_role(row, Role::User)).cloned() else { return };
    let own =
        "role from speaker sender author type content value parts text message name id status";
    for row in rows.iter_mut().filter(|row| has_role(row, Role::Tool)) {
        let Some(row) = row.as_object_mut() else { continue };
        row.retain(|name, value| {
            let is_flag = value.is_boolean() && mentions(name, "error success");
            is_empty(&users[name]) || is_flag || is_one_of(name, own)
        });
    }
}
