//! One thing that a text says, with the subject that it is said of.

use std::ops::Range;
use std::rc::Rc;

use super::grammar::{asks, clauses, has_any, has_auxiliary, has_verb};
use super::phrase::{Keys, Phrase, Word};
use crate::language::Language;
use crate::lexicon::among;

/// Links that open a clause which can be read alone.
const COORDINATORS: &str = "and but so though although while whereas yet since because";

/// A longer line above a statement is one of its own, and would only distract the model.
const CONTEXT_BYTES: usize = 90;
const CONTEXT_LINES: usize = 2;

/// How a statement is worded sets how it is checked. Its values are traced whatever its role.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// Needs the support of the sources.
    Assertion,
    /// A short answer, joined to its question. A "no" `denies` what it is joined to.
    Answer { denies: bool },
    /// What the speaker asks, offers, wishes or will do next.
    Aside,
    /// A heading. It needs no support, but can conflict with the sources.
    Topic,
    /// The words of a citation, whose names and figures are no facts.
    Citation,
    /// What the text says that the sources are silent on.
    Silence,
    /// A "yes" without its question, or a table's row without its headers.
    Unreadable,
}

#[derive(Debug, Clone)]
pub struct Statement {
    /// The sentence or row that it is in.
    pub bytes: Range<usize>,
    pub role: Role,
    pub said: Phrase,
    /// Where the value starts in "Price: $8"; 0 if there is no label.
    pub label_end: usize,
    /// The row, items, lead-ins and headings above it, nearest first.
    pub subject: Vec<Rc<Phrase>>,
    /// Whether it is an item, a cell or a field, which says little without its subject.
    pub is_fragment: bool,
    /// The ids and names in the other fields of its list, and in a sentence that it refers back to.
    pub neighbours: Rc<Keys>,
    /// The targets of its links.
    pub links: Vec<String>,
}

impl Statement {
    pub fn new(bytes: Range<usize>, role: Role, said: Phrase) -> Self {
        Self {
            bytes,
            role,
            said,
            label_end: 0,
            subject: Vec::new(),
            is_fragment: false,
            neighbours: Rc::default(),
            links: Vec::new(),
        }
    }

    pub fn language(&self) -> Language {
        self.said.language
    }

    pub fn is_answer(&self) -> bool {
        matches!(self.role, Role::Answer { .. })
    }

    pub fn needs_support(&self) -> bool {
        matches!(self.role, Role::Assertion | Role::Answer { .. })
    }

    /// Whether it says enough to be set against another statement.
    pub fn states(&self) -> bool {
        let text = &self.said.text;
        match self.role {
            Role::Assertion => self.said.size() > 0,
            Role::Topic => {
                self.said.size() > 1 && !text.ends_with(':') && has_verb(text) && !asks(text)
            }
            _ => false,
        }
    }

    /// Whether it may be about the user, who can then vouch for it.
    pub fn is_personal(&self) -> bool {
        self.is_addressed() || self.is_fragment || self.language().is_foreign()
    }

    /// Whether it speaks of the user or of the assistant.
    pub fn is_addressed(&self) -> bool {
        has_any(&self.said.text, "you your yours i we")
    }

    pub fn label(&self) -> Keys {
        self.said.keys_in(0..self.label_end)
    }

    /// The words after the label.
    pub fn body(&self) -> impl Iterator<Item = &Word> {
        self.said.words.iter().filter(|word| word.bytes.start >= self.label_end)
    }

    /// The keys of all the lines above it.
    pub fn subject_keys(&self) -> Keys {
        self.subject.iter().flat_map(|above| above.keys()).collect()
    }

    /// The part of the subject that the model reads it with.
    pub fn context(&self) -> impl DoubleEndedIterator<Item = &Rc<Phrase>> {
        let lines = if self.is_fragment { CONTEXT_LINES } else { 0 };
        self.subject.iter().take(lines).filter(|above| {
            let is_sentence_above_field = self.label_end > 0 && has_auxiliary(&above.text);
            self.is_answer() || above.text.len() <= CONTEXT_BYTES && !is_sentence_above_field
        })
    }

    /// "Solo plan, Price: $24 a month".
    pub fn with_context(&self) -> String {
        let mut text = String::new();
        for above in self.context().rev() {
            text += above.text.trim_end_matches('.');
            text += if above.text.ends_with([':', '?', '？']) { " " } else { ", " };
        }
        text + &self.said.text
    }

    /// Each clause that can be read alone, as a statement of its own, with its place in this one.
    pub fn main_clauses(&self) -> Vec<(Range<usize>, Self)> {
        let text = &self.said.text;
        let is_divisible = self.role == Role::Assertion && !self.is_fragment;
        let mut parts: Vec<Range<usize>> = Vec::new();
        for bytes in clauses(text) {
            let is_new =
                is_divisible && opens_main_clause(&text[..bytes.start], &text[bytes.clone()]);
            match parts.last_mut() {
                Some(last) if !is_new || self.said.keys_in(last.clone()).len() < 2 => {
                    last.end = bytes.end
                }
                _ => parts.push(bytes),
            }
        }
        match &parts[..] {
            [whole] => vec![(whole.clone(), self.clone())],
            _ => parts.into_iter().map(|bytes| (bytes.clone(), self.clause_at(bytes))).collect(),
        }
    }

    /// The clause as a statement of its own, without the word that links it to the one before.
    fn clause_at(&self, bytes: Range<usize>) -> Self {
        let clause = self.said.text[bytes].trim_matches([' ', ',', ';']);
        let unlinked = match clause.split_once(' ') {
            Some((link, rest)) if among(COORDINATORS, link) => rest,
            _ => clause,
        };
        let mut said = Phrase::new(unlinked, self.language());
        said.keep_only_words_of(&self.said);
        Self { said, label_end: 0, ..self.clone() }
    }

    /// Its own keys and those of its context.
    pub fn keys(&self) -> Keys {
        self.context().flat_map(|above| above.keys()).chain(self.said.keys()).collect()
    }
}

fn opens_main_clause(before: &str, clause: &str) -> bool {
    let link = clause.split(' ').next().unwrap_or_default();
    let is_whole = has_verb(clause) || before.ends_with(", ") && clause.split(' ').count() > 4;
    among(COORDINATORS, link) && is_whole || before.ends_with("; ")
}
