//! Whether a passage or a record speaks of what a row's answer does, and so may be its source.

use std::collections::HashSet;

use serde_json::Value;
use veriqueue_text::sentences;

use crate::json::{as_text, is_one_of, members};
use crate::prose::{is_file_name, is_question, is_sentence, keywords, letters};
use crate::reasoning;
use crate::role::Role;
use crate::row::Row;

/// With fewer words than this, and no figure or full stop, a string is a label.
const LEAST_WORDS: usize = 4;
/// A word this long is rare enough to tie two texts together on its own.
const RARE_LETTERS: usize = 10;
/// Members that logs have about any answer, whatever it says.
const BOOKKEEPING: &str = "cost time date duration score rating number count total temperature seed \
    version turn round step index page length size rank position epoch year month week day hour \
    success done stream created updated timestamp latency status order";

/// What a row's answers speak of, and what has been read.
pub struct Topic {
    answer: String,
    keywords: HashSet<String>,
    /// The keywords that tie a passage to the answer on their own.
    rare: HashSet<String>,
    /// Each text that was read, without its white space, and all of them together.
    read: HashSet<String>,
    all_read: String,
    pub has_read_log: bool,
}

impl Topic {
    pub fn of(row: &Row) -> Self {
        let transcript = &row.transcript;
        let job = &row.draft.job;
        let answer = match row.has_own_text() {
            true => job.text.clone(),
            false => transcript.words(0..transcript.messages.len()),
        };
        let question = job.question.as_deref().or(transcript.questions().next_back());
        let mut found = keywords(&answer);
        // "Yes." speaks of what its question does.
        if found.len() < 3 {
            found.extend(keywords(question.unwrap_or_default()));
        }
        let is_rare = |word: &&str| {
            let is_figure = word.len() > 1 && word.starts_with(char::is_numeric);
            is_figure || word.chars().count() >= RARE_LETTERS
        };
        let names = pattern!(r"[\p{Ll},] (\p{Lu}\w+)")
            .captures_iter(&answer)
            .map(|it| it.extract::<1>().1[0]);
        let words = answer.split(|c: char| !c.is_alphanumeric()).filter(is_rare).chain(names);
        let rare = if found.len() < 3 { found.clone() } else { words.flat_map(keywords).collect() };

        let said =
            transcript.messages.iter().filter(|it| it.role != Role::Unknown).map(|it| &*it.words);
        let read = said.chain(transcript.instructions.iter().map(String::as_str));
        let read = read.chain(job.question.as_deref()).chain([&*answer]).map(letters);
        let read: Vec<_> = read.collect();
        Self {
            all_read: read.concat(),
            read: read.into_iter().collect(),
            has_read_log: row.log.is_some(),
            answer,
            keywords: found,
            rare,
        }
    }

    /// Whether the text is the answer, perhaps with other marks.
    pub fn is_copy(&self, text: &str) -> bool {
        let own = keywords(text);
        letters(text) == letters(&self.answer) || (!own.is_empty() && own == keywords(&self.answer))
    }

    /// `is_named_so` says that its name suggests a source, so that any sentence counts.
    pub fn is_passage(&self, text: &str, is_named_so: bool) -> bool {
        if is_file_name(text) {
            return false;
        }
        let text = reasoning::remove(text);
        let stated =
            sentences(&text).into_iter().map(|it| it.text(&text)).filter(|it| !is_question(it));
        let stated = Vec::from_iter(stated).join(" ");
        let own = keywords(&stated);
        let words = own.iter().filter(|word| !word.starts_with(char::is_numeric)).count();
        let spaced = stated.split_whitespace().count();
        let has_figures = words < own.len() && words + usize::from(is_named_so) > 1 && spaced > 1;
        // Some scripts put no spaces between their words.
        let is_unspaced = !stated.is_ascii() && words > 6;
        let says_more =
            spaced + usize::from(is_named_so) >= LEAST_WORDS && !own.is_subset(&self.keywords);
        if !is_sentence(&stated) && !has_figures && !is_unspaced && !says_more {
            return false;
        }
        let shared = own.intersection(&self.keywords).count();
        let is_related = match is_named_so {
            true => is_sentence(&stated) || shared > 0,
            false => shared > 1 || !own.is_disjoint(&self.rare),
        };
        is_related && !self.was_read(&text)
    }

    /// A row of a table has its subject and its figures side by side.
    pub fn is_table_row(&self, cells: &[Value]) -> bool {
        let is_subject = |cell: &str| !keywords(cell).is_disjoint(&self.rare);
        cells.iter().any(Value::is_number) && cells.iter().filter_map(Value::as_str).any(is_subject)
    }

    fn was_read(&self, text: &str) -> bool {
        let bare = letters(text);
        let beside_answer = text.replacen(self.answer.trim(), "", 1);
        self.read.contains(&bare)
            || self.all_read.contains(&bare)
            || (beside_answer.len() < text.len() && keywords(&beside_answer).len() < 2)
    }

    /// A fact such as `"delivery_days": 3`, whose name the answer speaks of.
    pub fn is_fact(&self, name: &str, value: &Value, is_column: bool) -> bool {
        let is_figure = |text: &str| text.len() <= 40 && text.contains(char::is_numeric);
        let has_value =
            value.is_number() || value.is_boolean() || value.as_str().is_some_and(is_figure);
        let words = pattern!(r"\p{Lu}?\p{Ll}+|\p{Lu}+").find_iter(name).map(|word| word.as_str());
        let words: Vec<_> = words.collect();
        let is_id = words.last().is_some_and(|last| is_one_of(last, "id ids uuid tokens ms"));
        if !has_value || is_id || is_one_of(name, BOOKKEEPING) {
            return false;
        }
        let named = keywords(&words.join(" "));
        let shared = named.intersection(&self.keywords).count();
        shared > usize::from(is_column) && 2 * shared >= named.len()
    }

    /// A record such as `{"flight": "HA217", "gate": "B4"}`, which is about something that the answer names.
    pub fn is_record(&self, object: &Value) -> bool {
        let mut facts = members(object).filter(|(name, _)| !is_one_of(name, BOOKKEEPING));
        let is_named = |value: &Value| {
            let own = keywords(&as_text(value));
            !value.is_object()
                && !value.is_array()
                && !own.is_disjoint(&self.rare)
                && own.is_subset(&self.keywords)
        };
        let is_spoken_of =
            |name: &str| !keywords(&name.replace('_', " ")).is_disjoint(&self.keywords);
        let named = members(object).filter(|(_, value)| is_named(value)).count();
        named > 1
            || (named == 1 && facts.any(|(name, value)| is_spoken_of(name) && !is_named(value)))
    }
}
