//! The earlier turns that an answer could drift from.

use veriqueue_checks::Case;
use veriqueue_model::Turn;

use crate::language::Language;
use crate::text::{Keys, Phrase, Statement, statements};

/// How much of the history is read as one premise.
const PREMISE_BYTES: usize = 1000;
const MOST_NAMES: usize = 20;

/// Something that the assistant has said.
pub struct EarlierStatement {
    /// The position in the history.
    pub turn: usize,
    pub statement: Statement,
}

/// Whose turns make up a premise.
#[derive(Clone, Copy, PartialEq)]
pub enum Speakers {
    Assistant,
    Both,
}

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
        let unanswered = last.filter(|turn| is_user(turn)).map(|turn| turn.content.as_str());
        let question =
            Question::new(case.question.as_deref().or(unanswered).unwrap_or_default(), usual);
        let now = &question.keys | &Phrase::new(&case.text, usual).keys();

        let mut kept = Vec::new();
        let mut earlier = Question::default();
        for (at, turn) in case.history.iter().enumerate() {
            if is_user(turn) {
                earlier = Question::new(&turn.content, usual);
                kept.push(at);
            } else if turn.is_assistant() {
                // The subject has changed if each question has names that the other exchange lacks:
                // Canada, then Australia.
                let answer = || Phrase::new(&turn.content, usual).keys();
                let is_other = earlier.is_apart_from(&[&now])
                    && question.is_apart_from(&[&earlier.keys, &answer()]);
                if !is_other {
                    kept.push(at);
                }
            }
        }
        Self { all: &case.history, kept, asked: question.keys }
    }

    /// All that the assistant has said on this subject.
    pub fn statements(&self, usual: Language) -> Vec<EarlierStatement> {
        let mut earlier = Vec::new();
        for turn in self.kept.iter().copied().filter(|at| self.all[*at].is_assistant()) {
            for statement in statements(&self.all[turn].content, usual) {
                earlier.push(EarlierStatement { turn, statement });
            }
        }
        earlier
    }

    /// The latest turns as one text, with the turn `needed` among them.
    pub fn premise(&self, needed: usize, speakers: Speakers) -> String {
        let text = |at: usize| {
            let content = &self.all[at].content;
            content[..content.floor_char_boundary(PREMISE_BYTES / 2)].trim()
        };
        let is_read = |at: &&usize| {
            **at != needed && (speakers == Speakers::Both || self.all[**at].is_assistant())
        };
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
        let names = phrase.names().take(MOST_NAMES);
        Self { names: names.map(|word| word.key.clone()).collect(), keys: phrase.keys() }
    }

    /// Whether it has names, and the others have none of them.
    fn is_apart_from(&self, others: &[&Keys]) -> bool {
        let is_shared = |name: &String| others.iter().any(|keys| keys.contains(name));
        !self.names.is_empty() && !self.names.iter().any(is_shared)
    }
}
