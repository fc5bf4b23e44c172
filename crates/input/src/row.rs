//! All that one object says, before an answer is taken from it.
//!
//! A job's own fields and `--map` come first. The adapters' names then fill what is still absent.

mod answer;
mod conversation;
mod evidence;

use serde_json::Value;
use veriqueue_model::Evidence;

use crate::columns::Columns;
use crate::draft::Draft;
use crate::formats::LogFormat;
use crate::object::Object;
use crate::reader::Reader;
use crate::transcript::Transcript;

pub struct ParsedRow {
    /// Its `text` is set only if the row has one beside its conversation.
    pub draft: Draft,
    pub transcript: Transcript,
    /// The column that the conversation or the trace came from, if there is one.
    pub log: Option<String>,
    pub has_history: bool,
    /// A trace or a logged call in which the model gave no answer. It is no job, and no fault.
    pub is_only_a_step: bool,
    /// The sources that the row lists itself.
    pub documents: Option<Vec<Evidence>>,
    pub own_sources: OwnSources,
    /// The row has a member for evidence, which is null.
    pub names_evidence: bool,
    /// What a trace holds that is neither an answer nor a known kind of source.
    pub unread_spans: Option<Value>,
    format: LogFormat,
}

/// How the sources that a row lists itself combine with those of its transcript.
#[derive(Clone, Copy, PartialEq)]
pub enum OwnSources {
    /// Both count.
    AddToTranscript,
    /// `evidence` stands in for what the transcript retrieved, but not for its prompts.
    ReplaceResults,
    /// Only the row's count: they came from a transcript before, or `--map evidence=` wants none.
    AreAll,
}

impl ParsedRow {
    pub fn read(object: &Object, columns: &mut Columns, whole: &Value, reader: &Reader) -> Self {
        let mut row = Self {
            draft: Draft::new(),
            transcript: Transcript::default(),
            log: None,
            has_history: false,
            is_only_a_step: false,
            documents: None,
            own_sources: OwnSources::AddToTranscript,
            names_evidence: false,
            unread_spans: None,
            format: reader.format,
        };
        if let Some(name) = object.repeated_name() {
            row.draft.note_fault(name, name, "appears twice");
        }
        row.draft.read_labels(columns, &reader.checks);
        row.read_history(columns);
        if !row.read_trace(columns, whole) {
            row.read_conversation(columns);
            row.read_settings(columns);
            row.read_question(columns);
        }
        row.read_answer(columns);
        row.read_evidence(columns);
        if !row.has_own_text() && reader.format.logs_each_call(whole) {
            row.is_only_a_step |= row.transcript.ends_in_tool_use() && !row.draft.has_fault();
        }
        row
    }

    pub fn has_own_text(&self) -> bool {
        !self.draft.job.text.trim().is_empty()
    }
}
