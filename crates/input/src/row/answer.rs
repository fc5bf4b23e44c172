//! Finds a row's answer, which may be a column, the end of its conversation, or both.

use serde_json::Value;

use super::ParsedRow;
use crate::adapter::Holds;
use crate::carried::sounds_like_sources;
use crate::columns::{Column, Columns};
use crate::exchange::{self, Direction};
use crate::json::{mentions, normalise_name, strings, wrong_type};
use crate::object::quoted;
use crate::role::Role;
use crate::transcript::{Message, Transcript};
use crate::{message, prose};

const COLUMNS_NOT_A_ROW: &str =
    "this object holds columns, not a row; save with to_json(orient=\"records\")";

/// What a column may hold to count as the answer.
#[derive(Clone, Copy, PartialEq)]
enum Accept {
    ReplyOnly,
    ReplyOrString,
}

impl ParsedRow {
    pub(super) fn read_answer(&mut self, columns: &mut Columns) {
        // A chosen conversation brings the text too.
        let is_displaced = columns.is_mapped("messages") && !columns.leaves_out("messages");
        let named = if is_displaced && !columns.is_mapped("text") {
            Vec::new()
        } else {
            columns.named("text")
        };
        let is_named = !named.is_empty() && columns.has_filled("text");
        if is_named || columns.is_mapped("text") {
            if let Some(at) = self.draft.choose_column("text", &named, columns) {
                self.read_named(&columns[at], columns.is_mapped("text"));
                columns.assign(at, "text");
            }
        } else if !is_displaced && self.unread_spans.is_none() && !self.read_likely(columns) {
            self.ask_about_other_columns(columns);
            // An empty column for the text makes a bad row, and not a file with no such column.
            let is_for_answer =
                |column: &Column| column.field.is_none() && column.holds.contains(&Holds::Answer);
            let empty = named.first().copied().or(columns.all.iter().position(is_for_answer));
            if let Some(at) = empty.filter(|at| columns[*at].value.is_null()) {
                columns.assign(at, "text");
            }
        }
    }

    /// Reads the column that is named `text`, or that `--map` has chosen for it.
    fn read_named(&mut self, column: &Column, is_chosen: bool) {
        let reply = match (&column.fault, &column.value) {
            (Some(fault), _) => Err(fault.clone()),
            (_, Value::Null) => return,
            (_, Value::String(text)) => return self.set_text(message::answer(text, self.format)),
            (_, other) if is_chosen || column.name != "text" => self.reply_in(column, other),
            _ => Ok(None),
        };
        match reply {
            Ok(Some(reply)) => self.add_reply(reply, column.name),
            Ok(None) => self.refuse_type(column),
            Err(fault) => self.draft.note_fault("text", column.name, &fault),
        }
    }

    fn reply_in(&self, column: &Column, value: &Value) -> Result<Option<Transcript>, String> {
        let reply = exchange::read(column.name, value, Direction::Reply, self.format)?;
        Ok(reply.filter(|reply| reply.has(Role::Assistant) || reply.has(Role::Aside)))
    }

    /// pandas by default writes each column as an object, whose keys are the rows' numbers.
    fn refuse_type(&mut self, column: &Column) {
        match column.value.get("0") {
            Some(_) => self.draft.refuse(COLUMNS_NOT_A_ROW.into()),
            None => {
                self.draft.note_fault("text", column.name, &wrong_type("a string", &column.value))
            }
        }
    }

    /// Says whether a column under one of the adapters' names has the answer.
    fn read_likely(&mut self, columns: &mut Columns) -> bool {
        let sure = columns.likely(Holds::Answer);
        if let Some(at) = self.draft.choose_column("text", &sure, columns) {
            self.read_column(&columns[at], columns, Accept::ReplyOrString);
            columns.assign(at, "text");
            return true;
        }
        let is_asked = self.log.is_some() || self.draft.job.question.is_some();
        for holds in [Holds::Choices, Holds::Output, Holds::Reply] {
            for at in columns.likely(holds) {
                let words = columns[at].value.as_str();
                let is_plain = holds == Holds::Output
                    && is_asked
                    && words.is_some_and(|words| !prose::is_label(words));
                let accept = if is_plain { Accept::ReplyOrString } else { Accept::ReplyOnly };
                if self.read_column(&columns[at], columns, accept) {
                    columns.assign(at, "text");
                    return true;
                }
            }
        }
        false
    }

    /// Reads the column as the answer. Says whether it was taken for that, even if it was faulty.
    fn read_column(&mut self, column: &Column, columns: &Columns, accept: Accept) -> bool {
        // An answer that is JSON is no reply, though it may have a member such as `answer`.
        let is_reply = |reply: &Transcript| !column.value.is_string() || reply.is_from_messages;
        let reply = match &column.fault {
            Some(fault) => Err(fault.clone()),
            None => self.reply_in(column, &column.value).map(|reply| reply.filter(is_reply)),
        };
        match (reply, column.value.as_str()) {
            (Ok(Some(reply)), _) => self.add_reply(reply, column.name),
            (Err(fault), _) => self.draft.note_fault("text", column.name, &fault),
            _ if accept == Accept::ReplyOnly => return false,
            (_, Some(text)) => self.add_plain(message::answer(text, self.format), column, columns),
            _ => self.refuse_type(column),
        }
        true
    }

    fn add_reply(&mut self, mut reply: Transcript, column: &str) {
        if self.log.is_none()
            && !reply.is_from_messages
            && let Some(answer) = reply.messages.pop()
        {
            self.transcript.append(reply);
            return self.set_text(answer);
        }
        if self.log.is_none() && self.has_history && self.transcript.ends_in_answer() {
            // Otherwise the history's last turn would run on into this answer.
            let asked = self.draft.job.question.clone().unwrap_or_default();
            self.transcript.messages.push(Message::user(asked));
        }
        self.transcript.add_reply(reply);
        self.log = Some(column.into());
    }

    /// A `response` beside a conversation is the end of its answer, and hides none of the rest.
    fn add_plain(&mut self, answer: Message, column: &Column, columns: &Columns) {
        let Some(log) = self.log.clone() else { return self.set_text(answer) };
        if !self.transcript.ends_in_answer() || self.transcript.already_says(&answer.words) {
            return self.transcript.add_reply(Transcript::of(vec![answer]));
        }
        // With a question of its own, the row may follow on from the conversation.
        let is_sure =
            |column: &Column| column.name == log && column.holds.contains(&Holds::Messages);
        if self.draft.job.question.is_none() || columns.all.iter().any(is_sure) {
            self.ask_to_choose(column.name, &log);
        }
        self.set_text(answer);
    }

    /// The log may also have the text as its last turn, which is then no history.
    fn set_text(&mut self, answer: Message) {
        let is_copy =
            |last: &mut Message| last.is_answer() && last.words.trim() == answer.words.trim();
        if self.log.is_some()
            && let Some(copy) = self.transcript.messages.pop_if(is_copy)
        {
            self.transcript.attached.splice(0..0, copy.parts);
        }
        self.transcript.attached.extend(answer.parts);
        self.draft.job.text = answer.words;
    }

    /// Where a conversation ends with a question, a column of another name may hold the answer.
    fn ask_about_other_columns(&mut self, columns: &Columns) {
        let Some(log) = self.log.clone() else { return };
        if self.transcript.ends_in_answer() {
            return;
        }
        let is_unanswered = self.transcript.current_answer().is_empty();
        let may_answer = |column: &&Column| {
            let other_names = "expected reference scenario description tool instruction";
            if mentions(column.name, other_names) || sounds_like_sources(column.name) {
                return false;
            }
            let endings = ["completion", "reply", "output", "response", "prediction", "generation"];
            let is_named = endings.iter().any(|end| normalise_name(column.name).ends_with(end));
            let has_prose = || strings(&column.value).into_iter().any(prose::is_sentence);
            let is_repeat = || {
                strings(&column.value).into_iter().any(|text| self.transcript.already_says(text))
            };
            let is_named_string = is_named && column.value.is_string();
            let looks_like_answer = is_named_string || ((is_named || is_unanswered) && has_prose());
            looks_like_answer && !is_repeat()
        };
        if let Some(column) = columns.unused().find(may_answer) {
            self.ask_to_choose(column.name, &log);
        }
    }

    fn ask_to_choose(&mut self, rival: &str, log: &str) {
        self.draft.unclear.get_or_insert(format!(
            "{} could each be the `text`; choose one with --map text=COLUMN or --map messages={}",
            quoted([rival, log].into_iter()),
            log.escape_debug()
        ));
    }
}
