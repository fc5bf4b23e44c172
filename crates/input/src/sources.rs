//! Turns a transcript's instructions, user turns, results and documents into sources, in order.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;
use veriqueue_model::{Evidence, SourceKind, ToolCall};

use crate::echoes::{self, Echoes};
use crate::pasted::{self, PasteSigns};
use crate::role::Role;
use crate::transcript::{Call, Message, Part, ToolResult, Transcript};
use crate::{reasoning, results};

/// At most this many calls wait for their results at once, which keeps a long log quick to read.
const MOST_PENDING: usize = 256;
/// A sentence is looked for in this many of the latest sources, if they are not too long.
const MOST_SEARCHED: usize = 16;
const LONGEST_SEARCHED: usize = 64 << 10;
/// Each document in a result has its own copy of the call. Past this many bytes they become one.
const MOST_COPIED_BYTES: usize = 256 << 10;

/// A source with its place in the transcript.
pub struct PlacedSource {
    pub source: Evidence,
    /// The position of its message. What is attached comes after the last.
    pub message: usize,
    /// The position of the message with which the same call succeeded again.
    pub replaced_at: Option<usize>,
    /// Whether it is a prompt's words or was pasted into them, unlike what was retrieved.
    pub is_from_prompt: bool,
}

#[derive(Default)]
pub struct TranscriptSources {
    /// In the order of their messages.
    pub placed: Vec<PlacedSource>,
    /// The names of the tools that were called.
    pub called: Vec<String>,
    /// The calls that have had no result yet.
    pending: VecDeque<Call>,
    echoes: Echoes,
    /// For each call that has been made, where its latest results are among `placed`.
    latest: HashMap<String, Vec<usize>>,
}

impl TranscriptSources {
    /// `has_others` says whether the row has sources beside its conversation.
    pub fn of(transcript: &Transcript, has_others: bool) -> Self {
        let parts = transcript.messages.iter().flat_map(|message| &message.parts);
        let has_retrieval = has_others
            || parts.chain(&transcript.attached).any(|part| !matches!(part, Part::Call(_)));
        let mut sources = Self::default();
        for (at, message) in transcript.messages.iter().enumerate() {
            if message.is_answer() {
                sources.note_missing_results(at);
            }
            sources.add_prompt(&transcript.messages[..=at], has_retrieval);
            sources.add_parts(&message.parts, at);
        }
        sources.add_parts(&transcript.attached, transcript.messages.len());
        sources
    }

    /// Adds the last of these messages, if it is a prompt.
    fn add_prompt(&mut self, messages: &[Message], has_retrieval: bool) {
        let Some((message, earlier)) = messages.split_last() else { return };
        let kind = match message.role {
            Role::User => SourceKind::User,
            Role::Instructions => SourceKind::Instructions,
            _ => return,
        };
        let mut found = of_prompt(&message.words, kind, has_retrieval);
        if found.iter().any(Evidence::is_retrieved) {
            // A user may quote an earlier answer, which does not make it a document.
            let mut said = Echoes::default();
            for answer in
                earlier.iter().rev().take(MOST_SEARCHED).filter(|message| message.is_answer())
            {
                said.remember_words(&answer.words, |sentence| has_sentence(&self.placed, sentence));
            }
            for passage in found.iter_mut().filter(|source| source.is_retrieved()) {
                said.cut(&mut passage.text, None);
            }
            found.retain(|source| {
                !source.is_retrieved() || source.text.contains(char::is_alphanumeric)
            });
        }
        for source in found {
            self.placed.push(PlacedSource {
                source,
                message: earlier.len(),
                replaced_at: None,
                is_from_prompt: true,
            });
        }
    }

    fn add_parts(&mut self, parts: &[Part], at: usize) {
        for part in parts {
            match part {
                Part::Call(call) => self.add_call(call),
                Part::Result(result) => self.add_result(result, at),
                Part::Document(document) => self.add(Evidence::clone(document), at),
                Part::Words(_) => {}
            }
        }
    }

    fn add(&mut self, source: Evidence, message: usize) {
        self.placed.push(PlacedSource {
            source,
            message,
            replaced_at: None,
            is_from_prompt: false,
        });
    }

    fn add_call(&mut self, call: &Call) {
        self.echoes.remember(call, |sentence| has_sentence(&self.placed, sentence));
        if call.does_work() && self.called.len() < MOST_PENDING && !self.called.contains(&call.name)
        {
            self.called.push(call.name.clone());
        }
        if self.pending.len() == MOST_PENDING {
            self.pending.pop_front();
        }
        self.pending.push_back(call.clone());
    }

    fn add_result(&mut self, result: &ToolResult, at: usize) {
        let call = self.take_call(result);
        if call.as_ref().is_some_and(|call| !call.does_work()) {
            return;
        }
        let failed = result.failed || results::tells_of_failure(result);
        let shown = call.as_ref().filter(|call| !call.name.is_empty()).map(without_reasoning);
        let first = self.placed.len();
        let mut found = results::sources(result);
        let call_bytes =
            shown.as_ref().map_or(0, |call| call.name.len() + call.arguments.to_string().len());
        if (found.len() - 1) * call_bytes > MOST_COPIED_BYTES {
            let texts = Vec::from_iter(found.iter().map(|source| source.text.as_str()));
            found = vec![Evidence::document(texts.join("\n\n"))];
        }
        for mut source in found {
            self.echoes.cut(&mut source.text, call.as_ref());
            self.add(
                Evidence { kind: SourceKind::ToolResult, call: shown.clone(), failed, ..source },
                at,
            );
        }
        // Without its arguments, a call may have been about something else.
        if let Some(call) = shown
            && !failed
            && !call.arguments.is_null()
        {
            self.replace_earlier_results(call, first, at);
        }
    }

    /// Marks the results that the same call had before. Its new ones begin at `first` in `placed`.
    fn replace_earlier_results(&mut self, mut call: ToolCall, first: usize, at: usize) {
        call.arguments.sort_all_objects();
        let key = format!("{} {}", call.name, call.arguments);
        let newest = Vec::from_iter(first..self.placed.len());
        for older in self.latest.insert(key, newest).unwrap_or_default() {
            self.placed[older].replaced_at = Some(at);
        }
    }

    /// The call that a result answers: by its id, else by its tool, else the one that has waited longest.
    fn take_call(&mut self, result: &ToolResult) -> Option<Call> {
        let has_id = |call: &Call| call.id.is_some() && call.id == result.id;
        let may_fit = |call: &Call| {
            let is_other = call.id.is_some() && result.id.is_some() && result.name.is_none();
            !is_other && result.name.as_ref().is_none_or(|name| *name == call.name)
        };
        let by_id = self.pending.iter().rposition(has_id);
        let found = by_id.or_else(|| self.pending.iter().position(may_fit));
        let named = || Some(Call { name: result.name.clone()?, ..Call::default() });
        found.and_then(|at| self.pending.remove(at)).or_else(named)
    }

    /// An answer that follows a call rests on its result. If the log lacks that, a blank source
    /// stands for it, so that the answer cannot pass with nothing to check it against.
    fn note_missing_results(&mut self, at: usize) {
        if self.pending.drain(..).any(|call| call.does_work()) {
            self.add(Evidence::default(), at);
        }
    }
}

/// The sources in a system prompt or a user's turn: its own words, and what was pasted into it.
pub fn of_prompt(words: &str, kind: SourceKind, has_retrieval: bool) -> Vec<Evidence> {
    // Beside real sources, a user's mere claims must not be raised to a document's rank.
    let signs = match kind {
        _ if !has_retrieval && kind == SourceKind::User => PasteSigns::Any,
        SourceKind::Instructions if has_retrieval => PasteSigns::Marked,
        _ => PasteSigns::Long,
    };
    let prompt = pasted::split(&echoes::without_earlier_turns(words), signs);
    let own = Evidence { kind, ..Evidence::document(prompt.own_words) };
    let mut sources = prompt.passages;
    if !own.is_blank() {
        sources.insert(0, own);
    }
    sources
}

/// Whether one of the latest documents or results has the sentence.
fn has_sentence(placed: &[PlacedSource], sentence: &str) -> bool {
    let recent = placed.iter().rev().take(MOST_SEARCHED).map(|placed| &placed.source);
    let mut recent =
        recent.filter(|source| source.is_retrieved() && source.text.len() <= LONGEST_SEARCHED);
    recent.any(|source| source.text.contains(sentence))
}

fn without_reasoning(call: &Call) -> ToolCall {
    let mut arguments = call.arguments.clone();
    if let Value::Object(members) = &mut arguments {
        members.retain(|name, _| !reasoning::is_reasoning_name(name));
    }
    ToolCall { name: call.name.clone(), arguments }
}
