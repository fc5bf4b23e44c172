//! The earlier turns that an answer could drift from.

use veriqueue_checks::Case;
use veriqueue_model::Turn;

use crate::language::Language;
use crate::text::{Keys, Phrase, Statement, statements};

/// How much of the history is read as one premise.
const PREMISE_BYTES: usize = 1000;
const MOST_NAMES: usize = 20;

pub struct History<'a> {
    all: &'a [Turn],
    /// The positions of the user's and the assistant's turns, but for answers on other subjects.
    kept: Vec<usize>,
    /// The words and values of what the user has just said.
    pub asked: Keys,
}

impl<'a> History<'a> {
    pub fn on_this_subject(case: &'a Case, usual: Language) -> Self {
        let last = case.history.iter().rfind(|it| is_user(it) || it.is_assistant());
        let last = last.filter(|turn| is_user(turn)).map(|turn| turn.content.as_str());
        let question = Question::new(case.question.as_deref().or(last).unwrap_or_default(), usual);
        let now = &question.keys | &Phrase::new(&case.text, usual).keys();

        let mut kept = Vec::new();
        let mut earlier = Question::default();
        for (at, turn) in case.history.iter().enumerate() {
            if is_user(turn) {
                earlier = Question::new(&turn.content, usual);
                kept.push(at);
            } else if turn.is_assistant() {
                // Each asks about names of which the other has none: Canada, then Australia.
                let answer = || Phrase::new(&turn.content, usual).keys();
                let is_other = earlier.is_apart_from(&[&now])
                    && question.is_apart_from(&[&earlier.keys, &answer()]);
                kept.extend((!is_other).then_some(at));
            }
        }
        Self { all: &case.history, kept, asked: question.keys }
    }

    /// What the assistant has said, each with the position of its turn.
    pub fn statements(&self, usual: Language) -> Vec<(usize, Statement)> {
        let answers = self.kept.iter().copied().filter(|at| self.all[*at].is_assistant());
        let said = |at: usize| {
            statements(&self.all[at].content, usual).into_iter().map(move |it| (at, it))
        };
        answers.flat_map(said).collect()
    }

    /// The latest turns as one text, with the turn `needed` among them.
    pub fn premise(&self, needed: usize, with_user: bool) -> String {
        let text = |at: usize| {
            let content = &self.all[at].content;
            content[..content.floor_char_boundary(PREMISE_BYTES / 2)].trim()
        };
        let is_read = |at: &&usize| **at != needed && (with_user || self.all[**at].is_assistant());
        let mut picked = vec![needed];
        let mut bytes = text(needed).len();
        for &at in self.kept.iter().rev().filter(is_read) {
            bytes += text(at).len() + 1;
            if bytes > PREMISE_BYTES {
                break;
            }
            picked.push(at);
        }
        picked.sort_unstable();
        picked.into_iter().map(text).collect::<Vec<_>>().join(" ")
    }
}

fn is_user(turn: &Turn) -> bool {
    !turn.is_assistant() && !matches!(turn.role.as_str(), "system" | "developer" | "tool")
}

#[derive(Default)]
struct Question {
    names: Vec<String>,
    keys: Keys,
}

impl Question {
    fn new(text: &str, usual: Language) -> Self {
        let phrase = Phrase::new(text, usual);
        let names = phrase.words.iter().filter(|word| word.is_name).take(MOST_NAMES);
        Self { names: names.map(|word| word.key.clone()).collect(), keys: phrase.keys() }
    }

    fn is_apart_from(&self, others: &[&Keys]) -> bool {
        let is_shared = |name: &String| others.iter().any(|keys| keys.contains(name));
        !self.names.is_empty() && !self.names.iter().any(is_shared)
    }
}
