//! Which of a transcript's words are an answer to the user.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use crate::json::{is_one_of, members, normalise_name};
use crate::prose::without_spaces;
use crate::role::Role;
use crate::transcript::{Call, Message, Part, Transcript};
use crate::{message, reasoning};

/// The tools through which agent libraries have a model speak to its reader.
const ANSWERING: &str = "finalanswer finalresult finalresponse finaloutput answer respond reply \
    sendmessage submitanswer attemptcompletion finish";

impl Call {
    /// Whether its arguments are the model's answer. Pydantic AI adds a type's name to the tool's.
    pub fn is_answer(&self) -> bool {
        is_one_of(&self.name, ANSWERING) || normalise_name(&self.name).starts_with("finalresult")
    }

    /// A tool for thinking or for answering finds nothing out, and does nothing.
    pub fn does_work(&self) -> bool {
        !self.is_answer() && !reasoning::is_reasoning_name(&self.name)
    }

    /// The arguments as text. A lone string is given bare, and several values keep their names.
    fn as_answer(&self) -> String {
        let shown: Vec<_> = members(&self.arguments)
            .filter(|(name, value)| !value.is_null() && !reasoning::is_reasoning_name(name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        match (shown.as_slice(), &self.arguments) {
            ([(_, Value::String(words))], _) | (_, Value::String(words)) => words.trim().into(),
            ([], Value::Null | Value::Object(_)) => String::new(),
            ([], other) => other.to_string(),
            _ => Value::Object(shown.into_iter().collect()).to_string(),
        }
    }
}

impl Transcript {
    /// Turns each call to an answering tool into the assistant's words, unless the call failed.
    pub fn turn_answer_calls_into_words(&mut self) {
        let mut refused = HashSet::new();
        // Backwards, so that a failed result is seen before its call.
        for message in self.messages.iter_mut().rev() {
            let mut said = Vec::new();
            for part in message.parts.iter_mut().rev() {
                match part {
                    Part::Result(result) if result.failed => refused.extend(result.id.clone()),
                    Part::Call(call) if call.is_answer() => {
                        let is_refused = call.id.as_ref().is_some_and(|id| refused.remove(id));
                        if !is_refused {
                            said.push(call.as_answer());
                        }
                        // Cleared, so that a second pass does not add the words again.
                        call.arguments = Value::Null;
                    }
                    _ => {}
                }
            }
            for words in said.iter().rev().filter(|words| !words.is_empty()) {
                message::append_paragraph(&mut message.words, words);
                message.role = Role::Assistant;
                message.role_name = "assistant".into();
            }
        }
    }

    /// Adds what the model replied, which a log may also hold among its messages.
    pub fn add_reply(&mut self, mut reply: Self) {
        self.turn_answer_calls_into_words();
        reply.turn_answer_calls_into_words();
        let first_question = |transcript: &Self| transcript.questions().next().map(String::from);
        if reply.has(Role::User) && first_question(&reply) == first_question(self) {
            // An agent's graph returns the whole conversation.
            self.messages.clear();
        } else if self.already_says(&reply.current_answer()) {
            let parts = reply.messages.drain(..).flat_map(|message| message.parts);
            self.attached.extend(parts.filter(|part| matches!(part, Part::Document(_))));
        }
        self.append(reply);
    }

    /// Whether the words are already in the answer to the last question.
    pub fn already_says(&self, words: &str) -> bool {
        let said = without_spaces(&self.current_answer());
        let words = without_spaces(words);
        let as_json = Value::from(words.as_str()).to_string();
        !words.is_empty() && (said.ends_with(&words) || said.contains(&as_json))
    }

    pub fn ends_in_answer(&self) -> bool {
        self.messages.last().is_some_and(Message::is_answer)
    }

    /// What the assistant has said since the last user turn.
    pub fn current_answer(&self) -> String {
        let asked = self.messages.iter().rposition(|message| message.role == Role::User);
        self.words(asked.map_or(0, |at| at + 1)..self.messages.len())
    }

    /// The messages between one user turn and the next, where the assistant says something in them.
    pub fn answers(&self) -> Vec<Range<usize>> {
        let mut answers = Vec::new();
        let mut start = 0;
        for run in self.messages.split(|message| message.role == Role::User) {
            let end = start + run.len();
            if run.iter().any(Message::is_answer) {
                answers.push(start..end);
            }
            start = end + 1;
        }
        answers
    }

    /// Refuses a conversation in which the answer may be in a turn that could not be made out.
    pub fn ensure_answer(&self, every_turn: bool) -> Result<(), String> {
        let answers = self.answers();
        let last = answers.last().ok_or("has no assistant turn with text")?;
        let from = if every_turn { 0 } else { last.start };
        let is_unknown = |at: &usize| self.messages[*at].role == Role::Unknown;
        if let Some(at) = (from..self.messages.len()).find(is_unknown) {
            return Err(format!(
                "item {at} has a role that is not a user's, an assistant's or a tool's"
            ));
        }
        if self.ends_in_tool_use() && !every_turn {
            return Err("has no assistant turn with text after its last question".into());
        }
        Ok(())
    }

    /// Whether the assistant has only called tools since the last question.
    pub fn ends_in_tool_use(&self) -> bool {
        let answered = self.answers().last().map_or(0, |last| last.end);
        self.messages[answered..].iter().any(|message| {
            matches!(message.role, Role::Assistant | Role::Tool)
                || message.parts.iter().any(|part| matches!(part, Part::Call(_)))
        })
    }

    /// All that the assistant showed its reader in these messages.
    pub fn words(&self, range: Range<usize>) -> String {
        let mut words = String::new();
        let mut follows_chunk = false;
        for message in &self.messages[range] {
            if follows_chunk && message.is_chunk {
                words += &message.words;
            } else if message.is_answer() {
                message::append_paragraph(&mut words, &message.words);
            }
            follows_chunk = message.is_chunk;
        }
        words
    }

    pub fn questions(&self) -> impl DoubleEndedIterator<Item = &str> {
        let asked = self
            .messages
            .iter()
            .filter(|message| message.role == Role::User && message.has_words());
        asked.map(|message| message.words.as_str())
    }
}
