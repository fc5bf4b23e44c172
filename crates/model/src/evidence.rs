//! A source: one thing that the generator saw, and what kind of thing it is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::SourceKind;

/// This much evidence and the prompt before it make the shortest beginning that providers cache.
pub const LONG_EVIDENCE_BYTES: usize = 2000;

/// One source that the generator saw.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    #[serde(default, skip_serializing_if = "SourceKind::is_document")]
    pub kind: SourceKind,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The producer's own view of the source, in any shape; it is shown to the judge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reliability: Option<Value>,
    /// What a document is about, such as its product, where its words may not say.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
    /// The call that a result answers, if the log has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<ToolCall>,
    /// The call ended in an error, so it did not do what it was asked to.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// The same call was made again later, and succeeded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaced: bool,
    /// For a source from a conversation, how many turns of `history` came before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<usize>,
    /// The names of the assistant's tools, on the instructions that describe them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
}

/// A call that the assistant made to one of its tools.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    pub name: String,
    /// Null if the log does not have them.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub arguments: Value,
}

impl Evidence {
    pub fn document(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Whether it shows nothing. An empty result still shows that its call was made.
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty() && self.call.is_none() && !self.failed
    }

    /// Whether it was looked up for the answer, unlike the instructions and the user's words.
    pub fn is_retrieved(&self) -> bool {
        matches!(self.kind, SourceKind::Document | SourceKind::ToolResult)
    }
}

impl SourceKind {
    pub fn is_document(&self) -> bool {
        *self == Self::Document
    }
}

impl std::fmt::Display for ToolCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        /// A person sees no more of the arguments than this many bytes.
        const LONGEST: usize = 1000;
        let arguments = self.arguments.to_string();
        match &arguments[..arguments.floor_char_boundary(LONGEST)] {
            "null" => write!(f, "{}", self.name),
            shown if shown.len() < arguments.len() => write!(f, "{}({shown}…)", self.name),
            whole => write!(f, "{}({whole})", self.name),
        }
    }
}
