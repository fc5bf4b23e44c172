//! Whose turn it is, by the many names that tools have for a speaker.

use serde_json::Value;
use veriqueue_model::Turn;

use crate::json::{mentions, normalise_name};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    User,
    Assistant,
    Tool,
    Instructions,
    /// Reasoning, and calls to tools, which no reader sees.
    Aside,
    Unknown,
}

impl Role {
    pub fn named(name: &str) -> Self {
        let name = normalise_name(name);
        let name = name.trim_end_matches("chunk").trim_end_matches("message");
        let endings = ["response", "output", "result", "answer", "reply", "input"];
        let stem = endings.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
        match stem {
            "user" | "human" | "customer" | "client" => return Self::User,
            "system" | "developer" => return Self::Instructions,
            _ if stem == "final" || Turn::is_assistant_role(stem) => return Self::Assistant,
            _ => {}
        }
        let is_of_tool = mentions(name, "tool function call retriev execution mcp api");
        let is_returned = mentions(name, "result response output return execution summary");
        match name {
            _ if mentions(name, "approval reason think thought") => Self::Aside,
            "tool" | "tools" | "function" | "observation" | "ipython" => Self::Tool,
            _ if is_of_tool && is_returned => Self::Tool,
            _ if !stem.is_empty() && name.ends_with("result") => Self::Tool,
            _ if name.trim_end_matches('s').ends_with("call") => Self::Aside,
            _ if mentions(name, "tool mcp compaction reference") => Self::Aside,
            _ => Self::Unknown,
        }
    }

    /// Whether it is one of the two who hold the conversation.
    pub fn is_speaker(self) -> bool {
        matches!(self, Self::User | Self::Assistant)
    }
}

/// The role of a plain message, as it is written.
pub fn name_in(message: &Value) -> Option<&str> {
    let places = ["role", "from", "speaker", "sender", "author", "type"].map(|name| &message[name]);
    places.into_iter().find_map(|name| name.as_str().or(name["role"].as_str()))
}
