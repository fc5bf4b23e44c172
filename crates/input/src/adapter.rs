//! What an adapter can say of its format. Each fills in only what the format has of its own.
//!
//! Real logs mix formats, such as Anthropic's blocks in LangChain's messages in a Langfuse trace.
//! So adapters are asked about each piece of an object, and not once about the whole.

use serde_json::Value;

use crate::role::Role;
use crate::span::{SpanStep, TraceSpan};
use crate::transcript::Part;

pub struct Adapter {
    /// What `--from` calls it.
    pub name: &'static str,
    /// What each member of its rows, requests, replies and messages holds, by normalised name.
    /// These names count in every format, and not only in this one.
    pub members: &'static [(&'static str, Holds)],
    /// Names that other formats use otherwise, and so count only with `--from`.
    pub members_if_chosen: &'static [(&'static str, Holds)],
    /// Its documents that hold many rows.
    pub pages: &'static [PageLayout],
    /// Rewrites one of its messages as plain ones, each with a `role` and a `content`. A tool's
    /// result is `{"role": "tool", "name": …, "content": …}`, and goes before the answer that used it.
    pub messages: fn(&Value) -> Option<Vec<Value>>,
    /// Reads one of its blocks of content. One that holds no words and no source gives no part.
    pub block: fn(&Value) -> Option<Vec<Part>>,
    /// Finds the calls and results that it writes among a speaker's words.
    pub markup: fn(Role, &str) -> Option<Vec<Part>>,
    /// Reads an item of a list of sources that is more than one plain document.
    pub source: fn(&Value) -> Option<Vec<Part>>,
    /// Reads a row that is one span.
    pub span: fn(&Value) -> Option<TraceSpan>,
    /// Finds the spans of a row that is a whole trace.
    pub trace: fn(&Value) -> Option<TraceRow>,
    /// Says what a span did, from its attributes.
    pub step: fn(&TraceSpan) -> Option<SpanStep>,
    /// Whether `--from` it asks for traces.
    pub is_tracing: bool,
    /// Whether a row is one of a log of every call to a model, where many hold no answer.
    pub logs_each_call: fn(&Value) -> bool,
}

impl Adapter {
    /// Recognises nothing. An adapter takes from it the parts that its format lacks.
    pub const EMPTY: Self = Self {
        name: "",
        members: &[],
        members_if_chosen: &[],
        pages: &[],
        messages: |_| None,
        block: |_| None,
        markup: |_, _| None,
        source: |_| None,
        span: |_| None,
        trace: |_| None,
        step: |_| None,
        is_tracing: false,
        logs_each_call: |_| false,
    };
}

/// What a member holds. A member whose value has another shape is left unread, unless the variant
/// says "surely", in which case it is taken whatever its shape.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// Surely the answer, as a string or as a model's reply.
    Answer,
    /// A model's reply, or a plain answer if there is a question or a conversation.
    Output,
    /// A model's reply as its API returned it.
    Reply,
    /// Replies of which only one was used.
    Choices,
    /// Surely a conversation.
    Messages,
    /// A conversation, or a request that has one.
    Request,
    /// The turns before the question.
    History,
    Question,
    /// The question, if there is no other.
    Query,
    Instructions,
    /// The definitions of the assistant's tools.
    Tools,
    /// Surely what was retrieved, even if that is nothing.
    Retrieved,
    Documents,
    /// Sources that the answer names. There may be none, and the answer's own words may be among them.
    Citations,
    /// A passage, or as often a label or a tracer's own data.
    Context,
    /// Calls to tools, each of which may have its result.
    Calls,
    Results,
    /// An object in which a library keeps extra data, such as `metadata`.
    Extras,
    /// The values that were filled into a prompt's template.
    Variables,
    /// What a person expects of the answer, which the model never saw.
    Label,
}

/// An object whose rows are in an inner list.
pub struct PageLayout {
    /// The members that identify it. The last is the one that holds the rows.
    pub marks: &'static [&'static str],
    /// Where the rows are. `*` stands for every item of a list.
    pub path: &'static str,
}

/// A row that holds a whole trace.
pub struct TraceRow {
    pub id: Option<String>,
    /// Rows that some adapter reads as one span each.
    pub spans: Vec<Value>,
    /// The row's members that hold them.
    pub members: &'static [&'static str],
}
