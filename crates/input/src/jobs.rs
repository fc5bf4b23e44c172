//! Makes a job of each answer in a row, with the turns and the sources that came before it.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use veriqueue_model::{Check, Evidence, Job, JobKey, SourceKind, Turn};

use crate::draft::Draft;
use crate::role::Role;
use crate::row::{OwnSources, Row};
use crate::sources::{self, Placed, Sources};
use crate::{echoes, prose, recent};

/// An answer of a long conversation keeps no more system prompts than this from before its turns.
const MOST_INSTRUCTIONS: usize = 4;

/// A row's transcript, made ready to give a job for any of its answers.
pub struct Jobs {
    pub row: Row,
    sources: Sources,
    /// Only where each answer is a job.
    index: Option<recent::Index>,
    /// The positions of the messages that have instructions, and of those with retrieved sources.
    instructing: Vec<usize>,
    retrieving: Vec<usize>,
    /// Where something unread was found.
    pub unread: Option<String>,
}

impl Jobs {
    pub fn new(row: Row) -> Self {
        let sources = Sources::of(&row.transcript, row.documents.is_some());
        let places = |is_wanted: fn(&Evidence) -> bool| {
            let wanted = sources.placed.iter().filter(|it| is_wanted(&it.source));
            let mut seen = HashSet::new();
            wanted.filter(|it| seen.insert(&it.source.text)).map(|it| it.message).collect()
        };
        let instructing = places(|source| source.kind == SourceKind::Instructions);
        let retrieving = places(Evidence::is_retrieved);
        Self { row, sources, index: None, instructing, retrieving, unread: None }
    }

    /// Whether any of its answers has documents or results, be they blank.
    pub fn has_retrieval(&self) -> bool {
        self.row.documents.is_some()
            || !self.retrieving.is_empty()
            || self.beside_messages().iter().any(Evidence::is_retrieved)
    }

    /// A draft for the last answer, or for each. They are made as they are taken.
    pub fn drafts(mut self, every_turn: bool) -> Box<dyn Iterator<Item = Draft> + Send> {
        let transcript = &self.row.transcript;
        let mut answers = Vec::new();
        if let Some(log) = &self.row.log {
            answers = transcript.answers();
            if !self.row.has_own_text()
                && let Err(fault) = transcript.ensure_answer(every_turn)
            {
                self.row.draft.note("messages", log, &fault);
            }
        }
        let end = transcript.messages.len();
        if self.row.has_own_text() || answers.is_empty() {
            answers.push(end..end);
        }
        if !every_turn || self.row.log.is_none() {
            let draft = std::mem::replace(&mut self.row.draft, Draft::new());
            self.row.draft.job.question.clone_from(&draft.job.question);
            let last = answers.pop().unwrap_or_default();
            return Box::new(std::iter::once(self.complete(draft, last, true)));
        }
        let words = transcript.messages.iter().enumerate().map(|(at, message)| {
            let results = self.placed_in(at).iter().map(|it| &*it.source.text);
            results.chain([&*message.words]).map(move |text| (at, text))
        });
        self.index = Some(recent::Index::new(words.flatten()));
        let count = answers.len();
        Box::new(answers.into_iter().zip(1..).map(move |(answer, number)| {
            let mut draft = self.complete(self.row.draft.clone(), answer, number == count);
            if !draft.job.id.is_empty() {
                draft.job.id += &format!("#{number}");
                if let Err(fault) = JobKey::validate_name(&draft.job.id) {
                    draft.note("id", "id", &fault);
                }
            }
            draft
        }))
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
            .rposition(|it| it.role == Role::User && it.has_words());
        if self.row.log.is_some() && job.question.is_none() {
            job.question = asked.map(|at| self.question(at));
        }
        let before = self.turns_before(answer.start, job);
        let has_history = self.row.log.is_some() || self.row.has_history;
        job.history = has_history.then(|| before.iter().map(|at| self.turn(*at)).collect());

        let mut found = self.beside_messages();
        let attached = is_last.then_some(transcript.messages.len());
        let end = if is_last { usize::MAX } else { answer.end };
        for (turn, at) in before.iter().copied().chain(answer).chain(attached).enumerate() {
            found.extend(self.placed_in(at).iter().filter(|it| self.is_wanted(it)).map(|placed| {
                Evidence {
                    turn: has_history.then_some(turn.min(before.len())),
                    replaced: placed.replaced_at.is_some_and(|at| at < end),
                    ..placed.source.clone()
                }
            }));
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
        let earlier =
            |places: &[usize]| places[..places.partition_point(|at| *at < start)].to_vec();
        turns.extend(earlier(&self.instructing[..self.instructing.len().min(MOST_INSTRUCTIONS)]));
        // Without any, the answer would be taken for one that needs no sources.
        let retrieved = self.retrieving.partition_point(|at| *at < start);
        turns.extend(retrieved.checked_sub(1).map(|last| self.retrieving[last]));
        turns.into_iter().collect()
    }

    fn placed_in(&self, message: usize) -> &[Placed] {
        let placed = &self.sources.placed;
        let start = placed.partition_point(|it| it.message < message);
        &placed[start..placed.partition_point(|it| it.message <= message)]
    }

    fn is_wanted(&self, placed: &Placed) -> bool {
        let is_attached = placed.message == self.row.transcript.messages.len();
        self.row.sourcing != OwnSources::ReplaceResults
            || placed.is_from_prompt
            || (is_attached && placed.source.call.is_some())
    }

    /// The user's turn without the passages that were pasted into it.
    fn question(&self, at: usize) -> String {
        let own = self.placed_in(at).iter().find(|it| it.source.kind == SourceKind::User);
        own.map_or(&self.row.transcript.messages[at].words, |it| &it.source.text).clone()
    }

    fn turn(&self, at: usize) -> Turn {
        let message = &self.row.transcript.messages[at];
        let results =
            self.placed_in(at).iter().filter(|it| it.source.kind == SourceKind::ToolResult);
        let content = match message.role {
            Role::Tool => Vec::from_iter(results.map(|it| &*it.source.text)).join("\n"),
            _ => message.words.clone(),
        };
        Turn { role: message.role_name.clone(), content }
    }

    /// The system prompts beside the conversation, and the passages pasted into the row's `question`.
    fn beside_messages(&self) -> Vec<Evidence> {
        let has_retrieval = self.row.documents.is_some() || !self.retrieving.is_empty();
        let read = |words: &str, kind| sources::of_prompt(words, kind, has_retrieval);
        let prompts = self.row.transcript.instructions.iter();
        let mut found: Vec<_> = prompts.flat_map(|it| read(it, SourceKind::Instructions)).collect();
        let question = self.row.draft.job.question.as_deref().unwrap_or_default();
        found.extend(read(question, SourceKind::User).into_iter().filter(Evidence::is_retrieved));
        found
    }

    /// The row's own sources keep their places, and what its transcript has follows them.
    fn evidence(&self, mut found: Vec<Evidence>, job: &Job) -> Option<Vec<Evidence>> {
        let own = self.row.documents.clone();
        if self.row.sourcing == OwnSources::AreAll {
            return own;
        }
        found.splice(0..0, self.tools(&found));
        if !self.needs_prompts(&found, job) {
            found.retain(|it| {
                it.kind == SourceKind::ToolResult || (it.is_retrieved() && it.turn.is_some())
            });
        }
        let has_own = has_retrieved_words(own.as_deref().unwrap_or_default());
        if has_own || has_retrieved_words(&found) {
            // A blank source only stood for what was missing.
            found.retain(|source| !source.is_blank() || source.url.is_some());
        } else if own.is_some() {
            return own;
        }
        let mut all = own.filter(|_| has_own).unwrap_or_default();
        append_distinct(&mut all, found);
        for document in all.iter_mut().filter(|source| source.kind == SourceKind::Document) {
            echoes::cut_cited_piece(document, &job.text);
        }
        Some(all).filter(|all| !all.is_empty())
    }

    /// Whether any check would read the instructions and the user's words as sources.
    fn needs_prompts(&self, found: &[Evidence], job: &Job) -> bool {
        let reads_sources =
            |check: &Check| *check != Check::CONTRADICTION && *check != Check::DRIFT;
        if job.checks.as_ref().is_some_and(|checks| !checks.iter().any(reads_sources)) {
            return false;
        }
        let has_others =
            self.row.documents.is_some() || found.iter().any(|it| it.kind != SourceKind::User);
        // No answer conflicts with a greeting or a bare question. A job's own `history` is for drift.
        has_others
            || (self.row.log.is_some() && found.iter().any(|it| prose::tells_something(&it.text)))
    }

    /// What the assistant was told of its tools. A result shows by itself that it had some.
    fn tools(&self, found: &[Evidence]) -> Option<Evidence> {
        let mut seen = HashSet::new();
        let offered = self.row.transcript.tools.iter().filter(|tool| seen.insert(&tool.name));
        let mut tools: Vec<_> =
            offered.map(|it| (it.name.clone(), it.description.as_str())).collect();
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
    let identity = |it: &Evidence| (it.text.clone(), it.id.clone(), it.metadata.clone());
    let mut seen: HashSet<_> = all.iter().map(identity).collect();
    let is_event = |it: &Evidence| matches!(it.kind, SourceKind::ToolResult | SourceKind::User);
    all.extend(more.into_iter().filter(|source| is_event(source) || seen.insert(identity(source))));
}
