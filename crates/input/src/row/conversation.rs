//! Reads a row's trace or conversation, its history, its system prompt and its question.

use serde_json::Value;

use super::ParsedRow;
use crate::adapter::Holds;
use crate::columns::Columns;
use crate::exchange::{self, Direction};
use crate::json::{parse_embedded, wrong_type};
use crate::span::TraceSpan;
use crate::transcript::Transcript;
use crate::{tools, trace};

/// The members in which a row that is one span holds its attributes, input and output.
const SPAN_MEMBERS: &[&str] = &["attributes", "input", "output", "inputs", "outputs"];

/// The spans that a row holds.
struct RowSpans {
    trace_id: Option<String>,
    spans: Vec<TraceSpan>,
    /// The row's members that hold them.
    members: &'static [&'static str],
}

impl ParsedRow {
    pub(super) fn read_history(&mut self, columns: &mut Columns) {
        let own = self.draft.choose_column("history", &columns.named("history"), columns);
        if let Some(at) = own {
            columns.assign(at, "history");
        }
        if let Some(at) = own
            && columns.has_filled("history")
        {
            let column = &columns[at];
            let read = match (&column.fault, &*parse_embedded(&column.value)) {
                (Some(fault), _) => Err(fault.clone()),
                (_, list @ Value::Array(_)) => {
                    exchange::read_history(column.name, list, self.format)
                }
                (_, other) => exchange::read_required(column.name, other, self.format)
                    .map_err(|_| wrong_type("a list of turns", other)),
            };
            match read {
                Ok(history) => self.set_history(history),
                Err(fault) => self.draft.note_fault("history", column.name, &fault),
            }
        } else if !columns.is_mapped("history") {
            for at in columns.likely(Holds::History) {
                let read =
                    exchange::read_history(columns[at].name, &columns[at].value, self.format);
                if let Some(history) = read.ok().filter(Transcript::has_speaker) {
                    columns.assign(at, "history");
                    return self.set_history(history);
                }
            }
        }
    }

    fn set_history(&mut self, history: Transcript) {
        self.transcript = history;
        self.has_history = true;
    }

    /// The row's list of spans, or else the row itself as the only span.
    fn find_spans(&self, columns: &Columns, whole: &Value) -> Option<RowSpans> {
        if let Some(trace) = self.format.ask(|adapter| (adapter.trace)(whole)) {
            let spans: Vec<_> =
                trace.spans.iter().filter_map(|row| self.format.span(row)).collect();
            if !spans.is_empty() {
                return Some(RowSpans { trace_id: trace.id, spans, members: trace.members });
            }
        }
        let span = self.format.span(whole)?;
        if !columns.likely(Holds::Answer).is_empty() {
            return None;
        }
        Some(RowSpans { trace_id: span.trace_id.clone(), spans: vec![span], members: SPAN_MEMBERS })
    }

    /// Says whether the row is a trace, or a span that stands for one.
    pub(super) fn read_trace(&mut self, columns: &mut Columns, whole: &Value) -> bool {
        let format = self.format;
        if !format.allows_traces() || columns.is_mapped("messages") {
            return false;
        }
        let Some(RowSpans { trace_id, spans, members }) = self.find_spans(columns, whole) else {
            return false;
        };
        let has_text = columns.has_filled("text");
        let is_of_trace = |name: &str| members.contains(&name) || name.starts_with("attributes.");
        let mut log = None;
        for column in columns.all.iter_mut().filter(|column| column.is_unused()) {
            if is_of_trace(column.name) && !column.value.is_null() {
                column.field = Some("messages");
                log.get_or_insert(column.name);
            }
        }
        let log = log.unwrap_or("spans");
        if self.draft.job.id.is_empty() {
            let is_usable = |id: &String| veriqueue_model::JobKey::validate_name(id).is_ok();
            self.draft.job.id = trace_id.filter(is_usable).unwrap_or_default();
        }
        match trace::read(spans, has_text, format) {
            Ok(trace) => {
                self.is_only_a_step = !trace.has_answer && !has_text;
                self.transcript.append(trace.transcript);
                self.unread_spans = Some(trace.unread);
            }
            Err(fault) => self.draft.note_fault("messages", log, &fault),
        }
        self.log = Some(log.into());
        true
    }

    pub(super) fn read_conversation(&mut self, columns: &mut Columns) {
        if columns.is_mapped("messages") {
            return self.read_required(&columns.named("messages"), columns);
        }
        // Beside a text, what cannot be read as a conversation may be something else.
        let has_text = columns.has_filled("text");
        for holds in [Holds::Messages, Holds::Request] {
            let mut found = Vec::new();
            for at in columns.likely(holds) {
                let column = &columns[at];
                match exchange::read(column.name, &column.value, Direction::Request, self.format) {
                    Ok(None) => {}
                    Ok(Some(conversation)) => found.push((at, Ok(conversation))),
                    Err(_) if has_text => {}
                    Err(fault) => found.push((at, Err(fault))),
                }
            }
            if !has_text {
                let positions: Vec<_> = found.iter().map(|(at, _)| *at).collect();
                self.draft.choose_column("messages", &positions, columns);
            }
            if let Some((at, read)) = found.into_iter().next() {
                return self.set_conversation(at, read, columns);
            }
        }
        if !has_text && columns.likely(Holds::Answer).is_empty() {
            self.read_required(&columns.likely(Holds::Messages), columns);
        }
    }

    fn read_required(&mut self, found: &[usize], columns: &mut Columns) {
        let Some(at) = self.draft.choose_column("messages", found, columns) else { return };
        let column = &columns[at];
        let read = match &column.fault {
            Some(fault) => Err(fault.clone()),
            None if column.value.is_null() => return columns.assign(at, "messages"),
            None => exchange::read_required(column.name, &column.value, self.format),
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
            Err(fault) => self.draft.note_fault("messages", columns[at].name, &fault),
        }
        self.transcript.turn_answer_calls_into_words();
        self.log = Some(columns[at].name.into());
        columns.assign(at, "messages");
    }

    /// The system prompt and the tools, where they stand beside the conversation.
    pub(super) fn read_settings(&mut self, columns: &mut Columns) {
        for at in columns.likely(Holds::Instructions) {
            if let Some(words) = exchange::instructions(&columns[at].value, self.format) {
                self.transcript.instructions.push(words);
                columns.assign(at, "instructions");
            }
        }
        for at in columns.likely(Holds::Tools) {
            let offered = tools::definitions(&columns[at].value);
            if !offered.is_empty() {
                self.transcript.tools.extend(offered);
                columns.assign(at, "tools");
            }
        }
        if self.log.is_none() {
            return;
        }
        for holds in [Holds::Extras, Holds::Variables, Holds::Request] {
            for at in columns.likely(holds) {
                let settings = parse_embedded(&columns[at].value);
                exchange::add_settings(&mut self.transcript, &settings, self.format);
            }
        }
    }

    pub(super) fn read_question(&mut self, columns: &mut Columns) {
        if self.draft.job.question.is_some() || columns.is_mapped("question") {
            return;
        }
        for holds in [Holds::Question, Holds::Query] {
            for at in columns.likely(holds) {
                if let Some(question) = columns[at].value.as_str() {
                    self.draft.job.question = Some(question.into());
                    return columns.assign(at, "question");
                }
            }
        }
        if self.log.is_some() {
            return;
        }
        // A request may be an object with no turns, but with the question and its sources.
        for at in
            [Holds::Variables, Holds::Request].into_iter().flat_map(|holds| columns.likely(holds))
        {
            let request = parse_embedded(&columns[at].value);
            let asked = exchange::question_in(&request, self.format).or(request["text"].as_str());
            if let Some(question) = asked {
                self.draft.job.question = Some(question.into());
                return;
            }
        }
    }
}
