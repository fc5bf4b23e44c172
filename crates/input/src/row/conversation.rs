//! Reads a row's trace or conversation, its history, its system prompt and its question.

use serde_json::Value;

use super::Row;
use crate::adapter::Holds;
use crate::columns::Columns;
use crate::exchange::{self, Side};
use crate::json::{opened, wrong_type};
use crate::span::Span;
use crate::transcript::Transcript;
use crate::{tools, trace};

impl Row {
    pub(super) fn read_history(&mut self, columns: &mut Columns) {
        let own = self.draft.only("history", &columns.named("history"), columns);
        if let Some(at) = own {
            columns.give(at, "history");
        }
        if let Some(column) = own.map(|at| &columns[at]).filter(|_| columns.has_filled("history")) {
            let read = match (&column.fault, &*opened(&column.value)) {
                (Some(fault), _) => Err(fault.clone()),
                (_, list @ Value::Array(_)) => {
                    exchange::read_history(column.name, list, self.format)
                }
                (_, other) => exchange::read_surely(column.name, other, self.format)
                    .map_err(|_| wrong_type("a list of turns", other)),
            };
            match read {
                Ok(history) => self.set_history(history),
                Err(fault) => self.draft.note("history", column.name, &fault),
            }
        } else if !columns.is_mapped("history") {
            for at in columns.likely(Holds::History) {
                let read =
                    exchange::read_history(columns[at].name, &columns[at].value, self.format);
                if let Some(history) = read.ok().filter(Transcript::has_speaker) {
                    columns.give(at, "history");
                    return self.set_history(history);
                }
            }
        }
    }

    fn set_history(&mut self, history: Transcript) {
        self.transcript = history;
        self.has_history = true;
    }

    /// Says whether the row is a trace, or a span that stands for one.
    pub(super) fn read_trace(&mut self, columns: &mut Columns, whole: &Value) -> bool {
        let format = self.format;
        if !format.allows_traces() || columns.is_mapped("messages") {
            return false;
        }
        let listed = format.ask(|adapter| (adapter.trace)(whole)).map(|trace| {
            let spans = trace.spans.iter().filter_map(|row| Span::read(row, format));
            (spans.collect::<Vec<_>>(), trace.id, trace.members)
        });
        let listed = listed.filter(|(spans, ..)| !spans.is_empty());
        let single = || {
            let span =
                Span::read(whole, format).filter(|_| columns.likely(Holds::Answer).is_empty())?;
            let id = span.trace_id.clone();
            Some((vec![span], id, &["attributes", "input", "output", "inputs", "outputs"][..]))
        };
        let Some((spans, id, members)) = listed.or_else(single) else { return false };
        let has_text = columns.has_filled("text");
        let is_of_trace = |name: &str| members.contains(&name) || name.starts_with("attributes.");
        let mut log = None;
        for column in columns.all.iter_mut().filter(|it| it.field.is_none() && it.content.is_some())
        {
            if is_of_trace(column.name) && !column.value.is_null() {
                column.field = Some("messages");
                log.get_or_insert(column.name);
            }
        }
        let log = log.unwrap_or("spans");
        if self.draft.job.id.is_empty() {
            let is_usable = |id: &String| veriqueue_model::JobKey::validate_name(id).is_ok();
            self.draft.job.id = id.filter(is_usable).unwrap_or_default();
        }
        match trace::read(spans, has_text, format) {
            Ok(trace) => {
                self.is_only_a_step = !trace.has_answer && !has_text;
                self.transcript.append(trace.transcript);
                self.unread_spans = Some(trace.unread);
            }
            Err(fault) => self.draft.note("messages", log, &fault),
        }
        self.log = Some(log.into());
        true
    }

    pub(super) fn read_conversation(&mut self, columns: &mut Columns) {
        if columns.is_mapped("messages") {
            return self.read_surely(&columns.named("messages"), columns);
        }
        // Beside a text, what cannot be read as a conversation may be something else.
        let has_text = columns.has_filled("text");
        for holds in [Holds::Messages, Holds::Request] {
            let mut found = Vec::new();
            for at in columns.likely(holds) {
                match exchange::read(
                    columns[at].name,
                    &columns[at].value,
                    Side::Request,
                    self.format,
                ) {
                    Ok(None) => {}
                    Err(_) if has_text => {}
                    read => found.push((at, read.map(Option::unwrap_or_default))),
                }
            }
            if !has_text {
                self.draft.only("messages", &Vec::from_iter(found.iter().map(|it| it.0)), columns);
            }
            if let Some((at, read)) = found.into_iter().next() {
                return self.set_conversation(at, read, columns);
            }
        }
        if !has_text && columns.likely(Holds::Answer).is_empty() {
            self.read_surely(&columns.likely(Holds::Messages), columns);
        }
    }

    fn read_surely(&mut self, found: &[usize], columns: &mut Columns) {
        let Some(at) = self.draft.only("messages", found, columns) else { return };
        let column = &columns[at];
        let read = match &column.fault {
            Some(fault) => Err(fault.clone()),
            None if column.value.is_null() => return columns.give(at, "messages"),
            None => exchange::read_surely(column.name, &column.value, self.format),
        };
        self.set_conversation(at, read, columns);
    }

    fn set_conversation(
        &mut self,
        at: usize,
        read: Result<Transcript, String>,
        columns: &mut Columns,
    ) {
        match read {
            Ok(conversation) => self.transcript.append(conversation),
            Err(fault) => self.draft.note("messages", columns[at].name, &fault),
        }
        self.transcript.voice_answering_tools();
        self.log = Some(columns[at].name.into());
        columns.give(at, "messages");
    }

    /// The system prompt and the tools, where they stand beside the conversation.
    pub(super) fn read_settings(&mut self, columns: &mut Columns) {
        for at in columns.likely(Holds::Instructions) {
            if let Some(words) = exchange::instructions(&columns[at].value, self.format) {
                self.transcript.instructions.push(words);
                columns.give(at, "instructions");
            }
        }
        for at in columns.likely(Holds::Tools) {
            let offered = tools::definitions(&columns[at].value);
            if !offered.is_empty() {
                self.transcript.tools.extend(offered);
                columns.give(at, "tools");
            }
        }
        for holds in [Holds::Pocket, Holds::Variables, Holds::Request] {
            for at in columns.likely(holds).into_iter().filter(|_| self.log.is_some()) {
                exchange::add_settings(
                    &mut self.transcript,
                    &opened(&columns[at].value),
                    self.format,
                );
            }
        }
    }

    pub(super) fn read_question(&mut self, columns: &mut Columns) {
        if self.draft.job.question.is_some() || columns.is_mapped("question") {
            return;
        }
        let named = [Holds::Question, Holds::Query].into_iter().flat_map(|it| columns.likely(it));
        if let Some(at) =
            Vec::from_iter(named).into_iter().find(|at| columns[*at].value.is_string())
        {
            self.draft.job.question = columns[at].value.as_str().map(Into::into);
            return columns.give(at, "question");
        }
        if self.log.is_some() {
            return;
        }
        // A request may be an object with no turns, but with the question and its sources.
        for at in [Holds::Variables, Holds::Request].into_iter().flat_map(|it| columns.likely(it)) {
            let request = opened(&columns[at].value);
            let asked = exchange::question_in(&request, self.format).or(request["text"].as_str());
            if let Some(question) = asked.filter(|_| self.draft.job.question.is_none()) {
                self.draft.job.question = Some(question.into());
            }
        }
    }
}
