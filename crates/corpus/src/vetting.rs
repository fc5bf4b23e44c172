//! What a file's first rows show: whether it can be read as it is, and what its rows are.

use veriqueue_input::{ColumnChoice, JoinKey, Reader, Reading};

use crate::place::Position;
use crate::record::Record;

const NO_SOURCE: &str =
    "If it is no source, say which checks to run in a `checks` column or a profile";

#[derive(Default)]
pub(crate) struct Vetting {
    /// The choices of `--map` whose columns have not been seen.
    unmet: Vec<ColumnChoice>,
    /// The format that `--from` names, until a row in it has been seen.
    unmet_format: Option<&'static str>,
    /// A sentence that lists the first row's columns.
    columns: Option<String>,
    has_inner_rows: bool,
    any_usable: bool,
    has_evidence: bool,
    unclear: Option<String>,
    unread: Option<String>,
    has_users_message: bool,
    has_assistants_message: bool,
    /// A row looks like a message in a way that a model's reply on its own does not.
    suspects_messages: bool,
}

impl Vetting {
    pub fn new(reader: &Reader, needs_no_evidence: bool) -> Self {
        let is_chosen = reader.format.name() == Some("messages");
        Self {
            unmet: reader.map.clone(),
            unmet_format: reader.format.name(),
            has_evidence: needs_no_evidence,
            has_users_message: is_chosen,
            has_assistants_message: is_chosen,
            ..Self::default()
        }
    }

    pub fn add(&mut self, record: &Record, reading: &Reading, has_header: bool, reader: &Reader) {
        if record.object.0.is_empty() || (record.fault.is_some() && !has_header) {
            return;
        }
        self.columns.get_or_insert_with(|| record.object.list_columns());
        self.has_inner_rows |= matches!(record.position, Position::Inner { .. });
        self.unmet.retain(|choice| !choice.is_met_by(&record.object, &reader.limits));
        if reading.is_in_format {
            self.unmet_format = None;
        }
        if let Some(fragment) = &reading.fragment {
            self.has_users_message |= fragment.is_from_user;
            self.has_assistants_message |= fragment.is_from_assistant;
            self.suspects_messages |= fragment.is_from_user
                || fragment.is_system_prompt
                || matches!(fragment.key, JoinKey::Conversation(Some(_)));
            if matches!(fragment.key, JoinKey::Trace(_)) {
                // Its trace is vetted once it has been joined.
                self.unmet.clear();
                self.any_usable = true;
                return;
            }
        }
        if reading.filter.keeps(&reader.conditions) {
            self.any_usable |= reading.has_text;
            self.has_evidence |= reading.has_evidence;
            if self.unclear.is_none() {
                self.unclear = reading.unclear.clone();
            }
            if self.unread.is_none() {
                self.unread = reading.unread.clone();
            }
        }
    }

    /// One row that looks like a message may be a model's reply. Both sides make a conversation.
    pub fn found_messages(&self) -> bool {
        self.has_users_message && self.has_assistants_message
    }

    /// Whether more rows would change nothing. If the next has yet to come through a pipe, it is
    /// waited for only when the rows so far raise a doubt.
    pub fn is_settled(&self, would_wait: bool) -> bool {
        if !self.unmet.is_empty() || self.unmet_format.is_some() {
            return false;
        }
        let may_be_messages =
            self.suspects_messages || (self.has_assistants_message && !would_wait);
        let is_clear = self.has_evidence || (would_wait && self.unread.is_none());
        self.found_messages() || (self.any_usable && is_clear && !may_be_messages)
    }

    /// Why the file cannot be read as it is.
    pub fn fault(self) -> Option<String> {
        let columns = self.columns.as_ref()?;
        if let Some(choice) = self.unmet.first() {
            let mut hint = String::new();
            if self.has_inner_rows
                && let Some((_, rest)) = choice.column.rsplit_once(".*.")
            {
                hint = format!(
                    "; each item of that list is a row, so write --map {}={rest}",
                    choice.field
                );
            }
            Some(format!(
                "there is no column `{}` for --map {choice}{hint}. {columns}",
                choice.column
            ))
        } else if let Some(format) = self.unmet_format {
            Some(format!("no row is in the format {format}; leave out --from. {columns}"))
        } else if self.found_messages() {
            None
        } else if !self.any_usable {
            self.unclear
        } else {
            let advice = self.unread.filter(|_| !self.has_evidence)?;
            Some(format!("no row has evidence, but {advice}. {NO_SOURCE}"))
        }
    }
}
