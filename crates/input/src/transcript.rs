//! A conversation in one form, whichever tool logged it.

use serde_json::Value;
use veriqueue_model::Evidence;

use crate::role::Role;

#[derive(Debug, Clone, Default)]
pub struct Transcript {
    /// System prompts that a request has beside its messages.
    pub instructions: Vec<String>,
    pub tools: Vec<Tool>,
    pub messages: Vec<Message>,
    /// Calls, results and documents that the log has beside its messages, for the last answer.
    pub attached: Vec<Part>,
    /// Whether the log had messages with roles, and not just a question and an answer as strings.
    pub is_from_messages: bool,
}

/// A tool that the assistant was offered.
#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
}

#[derive(Debug, Clone)]
pub struct Message {
    pub role: Role,
    /// The role as a job's `history` gives it.
    pub role_name: String,
    /// What a reader saw of it.
    pub words: String,
    pub parts: Vec<Part>,
    /// A piece of a streamed answer, which runs on into the next.
    pub is_chunk: bool,
}

#[derive(Debug, Clone)]
pub enum Part {
    /// Exists only while a message is being read, and is then added to its `words`.
    Words(String),
    Call(Call),
    Result(ToolResult),
    Document(Box<Evidence>),
}

#[derive(Debug, Clone, Default)]
pub struct Call {
    pub id: Option<String>,
    pub name: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, Default)]
pub struct ToolResult {
    /// Its call's id and tool, as far as the log gives them.
    pub id: Option<String>,
    pub name: Option<String>,
    /// What came back. There may be nothing.
    pub values: Vec<Value>,
    pub failed: bool,
}

impl Part {
    pub fn document(document: Evidence) -> Self {
        Self::Document(document.into())
    }
}

impl Message {
    pub fn new(role: Role, role_name: &str, words: impl Into<String>) -> Self {
        let role_name = role_name.into();
        Self { role, role_name, words: words.into(), parts: Vec::new(), is_chunk: false }
    }

    pub fn user(words: impl Into<String>) -> Self {
        Self::new(Role::User, "user", words)
    }

    pub fn has_words(&self) -> bool {
        !self.words.trim().is_empty()
    }

    pub fn is_answer(&self) -> bool {
        self.role == Role::Assistant && self.has_words()
    }
}

impl Transcript {
    pub fn of(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }

    /// Whether some message is plainly a user's or an assistant's.
    pub fn has_speaker(&self) -> bool {
        self.messages.iter().any(|message| message.role.is_speaker())
    }

    pub fn has(&self, role: Role) -> bool {
        self.messages.iter().any(|message| message.role == role)
    }

    pub fn append(&mut self, later: Self) {
        self.instructions.extend(later.instructions);
        self.tools.extend(later.tools);
        self.messages.extend(later.messages);
        self.attached.extend(later.attached);
        self.is_from_messages |= later.is_from_messages;
    }
}
