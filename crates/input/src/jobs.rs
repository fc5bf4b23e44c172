//! Makes a job of each answer in a row, with the turns and the sources that came before it.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use veriqueue_model::{Check, Evidence, Job, JobKey, SourceKind, Turn};

use crate::draft::Draft;
use crate::role::Role;
use crate::row::{OwnSources, ParsedRow};
use crate::sources::{self, PlacedSource, TranscriptSources};
use crate::{echoes, prose, recent};

/// An answer of a long conversation keeps at most this many system prompts from its early turns.
const MOST_INSTRUCTIONS: usize = 4;

/// A row's transcript, made ready to give a job for any of its answers.
pub struct JobBuilder {
    pub row: ParsedRow,
    sources: TranscriptSources,
    /// Built only if each answer is a job.
    index: Option<recent::TurnIndex>,
    /// The positions of the messages that have instructions.
    with_instructions: Vec<usize>,
    /// The positions of the messages that have retrieved sources.
    with_retrieval: Vec<usize>,
    /// The path to something that looks like a source and was not read.
    pub unread: Option<String>,
}

impl JobBuilder {
    pub fn new(row: ParsedRow) -> Self {
        let sources = TranscriptSources::of(&row.transcript, row.documents.is_some());
        // A text that several messages repeat counts only for the first.
        let places = |is_wanted: fn(&Evidence) -> bool| {
            let mut seen = HashSet::new();
            let mut positions = Vec::new();
            for placed in &sources.placed {
                if is_wanted(&placed.source) && seen.insert(&placed.source.text) {
                    positions.push(placed.message);
                }
            }
            positions
        };
        let with_instructions = places(|source| source.kind == SourceKind::Instructions);
        let with_retrieval = places(Evidence::is_retrieved);
        Self { row, sources, index: None, with_instructions, with_retrieval, unread: None }
    }

    /// Whether any of its answers has documents or results, even blank ones.
    pub fn has_retrieval(&self) -> bool {
        self.row.documents.is_some()
            || !self.with_retrieval.is_empty()
            || self.beside_messages().iter().any(Evidence::is_retrieved)
    }

    /// A draft for the last answer, or for each. They are made as they are taken.
    pub fn drafts(mut self, every_turn: bool) -> Box<dyn Iterator<Item = Draft> + Send> {
        let mut answers = self.answers(every_turn);
        if !every_turn || self.row.log.is_none() {
            let draft = std::mem::replace(&mut self.row.draft, Draft::new());
            // The row's question is still searched for pasted passages.
            self.row.draft.job.question.clone_from(&draft.job.question);
            let last = answers.pop().unwrap_or_default();
            return Box::new(std::iter::once(self.complete(draft, last, true)));
        }
        self.index = Some(self.index_turns());
        let count = answers.len();
        Box::new(answers.into_iter().zip(1..).map(move |(answer, number)| {
            let mut draft = self.complete(self.row.draft.clone(), answer, number == count);
            if !draft.job.id.is_empty() {
                draft.job.id += &format!("#{number}");
                if let Err(fault) = JobKey::validate_name(&draft.job.id) {
                    draft.note_fault("id", "id", &fault);
                }
            }
            draft
        }))
    }

    /// The messages of each answer. An empty range at the end stands for the row's own text.
    fn answers(&mut self, every_turn: bool) -> Vec<Range<usize>> {
        let transcript = &self.row.transcript;
        let mut answers = Vec::new();
        if let Some(log) = &self.row.log {
            answers = transcript.answers();
            if !self.row.has_own_text()
                && let Err(fault) = transcript.ensure_answer(every_turn)
            {
                self.row.draft.note_fault("messages", log, &fault);
            }
        }
        let end = transcript.messages.len();
        if self.row.has_own_text() || answers.is_empty() {
            answers.push(end..end);
        }
        answers
    }

    fn index_turns(&self) -> recent::TurnIndex {
        let mut index = recent::TurnIndex::default();
        for (at, message) in self.row.transcript.messages.iter().enumerate() {
            for placed in self.placed_in(at) {
                index.add(at, &placed.source.text);
            }
            index.add(at, &message.words);
        }
        index
    }

    /// An empty `answer` stands for the row's own text.
    fn complete(&self, mut draft: Draft, answer: Range<usize>, is_last: bool) -> Draft {
        let job = &mut draft.job;
        let transcript = &self.row.transcript;
        if !answer.is_empty() {
            job.text = transcript.words(answer.clone());
        }
        let asked = transcript.messages[..answer.start]
            .iter()
            .rposition(|message| message.role == Role::User && message.has_words());
        if self.row.log.is_some() && job.question.is_none() {
            job.question = asked.map(|at| self.question(at));
        }
        let before = self.turns_before(answer.start, job);
        let has_history = self.row.log.is_some() || self.row.has_history;
        job.history = has_history.then(|| before.iter().map(|at| self.turn(*at)).collect());

        let mut found = self.beside_messages();
        // What is attached to the transcript stands after its messages, and is for the last answer.
        let attached = is_last.then_some(transcript.messages.len());
        let end = if is_last { usize::MAX } else { answer.end };
        let positions = before.iter().copied().chain(answer).chain(attached);
        for (turn, at) in positions.enumerate() {
            for placed in self.placed_in(at).iter().filter(|placed| self.is_wanted(placed)) {
                found.push(Evidence {
                    turn: has_history.then_some(turn.min(before.len())),
                    replaced: placed.replaced_at.is_some_and(|at| at < end),
                    ..placed.source.clone()
                });
            }
        }
        job.evidence = self.evidence(found, job);
        if !job.has_retrieval() && job.unread_sources.is_none() {
            job.unread_sources.clone_from(&self.unread);
        }
        draft
    }

    /// The positions of the turns that the answer is checked against.
    fn turns_before(&self, start: usize, job: &Job) -> Vec<usize> {
        let Some(index) = &self.index else { return Vec::from_iter(0..start) };
        let words = format!("{} {}", job.question.as_deref().unwrap_or_default(), job.text);
        let mut turns: BTreeSet<_> = index.turns_for(&words, start);
        let instructions = self.with_instructions.iter().take(MOST_INSTRUCTIONS);
        turns.extend(instructions.filter(|at| **at < start));
        // Without the latest retrieval, the answer would be taken for one that needs no sources.
        let earlier = self.with_retrieval.partition_point(|at| *at < start);
        turns.extend(self.with_retrieval[..earlier].last());
        turns.into_iter().collect()
    }

    fn placed_in(&self, message: usize) -> &[PlacedSource] {
        let placed = &self.sources.placed;
        let start = placed.partition_point(|source| source.message < message);
        let end = placed.partition_point(|source| source.message <= message);
        &placed[start..end]
    }

    /// False for a source that the row's own `evidence` replaces.
    fn is_wanted(&self, placed: &PlacedSource) -> bool {
        let is_attached = placed.message == self.row.transcript.messages.len();
        self.row.own_sources != OwnSources::ReplaceResults
            || placed.is_from_prompt
            || (is_attached && placed.source.call.is_some())
    }

    /// The user's turn without the passages that were pasted into it.
    fn question(&self, at: usize) -> String {
        let own = self.placed_in(at).iter().find(|placed| placed.source.kind == SourceKind::User);
        own.map_or(&self.row.transcript.messages[at].words, |placed| &placed.source.text).clone()
    }

    fn turn(&self, at: usize) -> Turn {
        let message = &self.row.transcript.messages[at];
        let results =
            self.placed_in(at).iter().filter(|placed| placed.source.kind == SourceKind::ToolResult);
        let content = match message.role {
            Role::Tool => Vec::from_iter(results.map(|placed| &*placed.source.text)).join("\n"),
            _ => message.words.clone(),
        };
        Turn { role: message.role_name.clone(), content }
    }

    /// The system prompts beside the conversation, and the passages pasted into the row's `question`.
    fn beside_messages(&self) -> Vec<Evidence> {
        let has_retrieval = self.row.documents.is_some() || !self.with_retrieval.is_empty();
        let read = |words: &str, kind| sources::of_prompt(words, kind, has_retrieval);
        let prompts = self.row.transcript.instructions.iter();
        let mut found: Vec<_> =
            prompts.flat_map(|prompt| read(prompt, SourceKind::Instructions)).collect();
        let question = self.row.draft.job.question.as_deref().unwrap_or_default();
        found.extend(read(question, SourceKind::User).into_iter().filter(Evidence::is_retrieved));
        found
    }

    /// The row's own sources keep their places, and what its transcript has follows them.
    fn evidence(&self, mut found: Vec<Evidence>, job: &Job) -> Option<Vec<Evidence>> {
        let own = self.row.documents.clone();
        if self.row.own_sources == OwnSources::AreAll {
            return own;
        }
        found.splice(0..0, self.tools(&found));
        if !self.needs_prompts(&found, job) {
            found.retain(|source| {
                source.kind == SourceKind::ToolResult
                    || (source.is_retrieved() && source.turn.is_some())
            });
        }
        let has_own = has_retrieved_words(own.as_deref().unwrap_or_default());
        if has_own || has_retrieved_words(&found) {
            // A blank source only stood for what was missing.
            found.retain(|source| !source.is_blank() || source.url.is_some());
        } else if own.is_some() {
            return own;
        }
        let mut all = if has_own { own.unwrap_or_default() } else { Vec::new() };
        append_distinct(&mut all, found);
        for document in all.iter_mut().filter(|source| source.kind == SourceKind::Document) {
            echoes::cut_cited_piece(document, &job.text);
        }
        (!all.is_empty()).then_some(all)
    }

    /// Whether any check would read the instructions and the user's words as sources.
    fn needs_prompts(&self, found: &[Evidence], job: &Job) -> bool {
        let reads_sources =
            |check: &Check| *check != Check::CONTRADICTION && *check != Check::DRIFT;
        if job.checks.as_ref().is_some_and(|checks| !checks.iter().any(reads_sources)) {
            return false;
        }
        let has_others = self.row.documents.is_some()
            || found.iter().any(|source| source.kind != SourceKind::User);
        // No answer conflicts with a greeting or a bare question. A job's own `history` is for drift.
        has_others
            || (self.row.log.is_some()
                && found.iter().any(|source| prose::tells_something(&source.text)))
    }

    /// What the assistant was told of its tools. A result shows by itself that it had some.
    fn tools(&self, found: &[Evidence]) -> Option<Evidence> {
        let mut seen = HashSet::new();
        let offered = self.row.transcript.tools.iter().filter(|tool| seen.insert(&tool.name));
        let mut tools: Vec<_> =
            offered.map(|tool| (tool.name.clone(), tool.description.as_str())).collect();
        if tools.is_empty() && !found.iter().any(|source| source.kind == SourceKind::ToolResult) {
            tools.extend(self.sources.called.iter().map(|name| (name.clone(), "")));
        }
        let line = |(name, description): &(String, &str)| match *description {
            "" => format!("The assistant has the tool {name}."),
            _ => format!("The assistant has the tool {name}: {description}"),
        };
        let text = Vec::from_iter(tools.iter().map(line)).join("\n");
        let tools: Vec<_> = tools.into_iter().map(|(name, _)| name).collect();
        (!tools.is_empty()).then(|| Evidence {
            kind: SourceKind::Instructions,
            tools,
            ..Evidence::document(text)
        })
    }
}

fn has_retrieved_words(sources: &[Evidence]) -> bool {
    sources.iter().any(|source| source.is_retrieved() && !source.is_blank())
}

/// Each turn of a log may carry the same documents, but each call and each user's turn counts.
fn append_distinct(all: &mut Vec<Evidence>, more: Vec<Evidence>) {
    let identity =
        |source: &Evidence| (source.text.clone(), source.id.clone(), source.metadata.clone());
    let mut seen: HashSet<_> = all.iter().map(identity).collect();
    let is_event =
        |source: &Evidence| matches!(source.kind, SourceKind::ToolResult | SourceKind::User);
    all.extend(more.into_iter().filter(|source| is_event(source) || seen.insert(identity(source))));
}
