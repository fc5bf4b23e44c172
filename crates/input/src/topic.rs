//! Whether a passage or a record speaks of what a row's answer does, and so may be its source.

use std::collections::HashSet;

use serde_json::Value;
use veriqueue_text::sentences;

use crate::json::{as_text, is_one_of, members};
use crate::prose::{is_file_name, is_question, is_sentence, keywords, without_spaces};
use crate::reasoning;
use crate::role::Role;
use crate::row::ParsedRow;

/// With fewer words than this, and no figure or full stop, a string is a label.
const LEAST_WORDS: usize = 4;
/// A word this long is rare enough to tie two texts together on its own.
const RARE_LETTERS: usize = 10;
/// An answer with fewer keywords than this is too short to show a topic by itself.
const FEWEST_KEYWORDS: usize = 3;
/// In a script without spaces, a text with more keywords than this is no label.
const MOST_UNSPACED_LABEL_WORDS: usize = 6;
/// A longer string is more than a figure, even if it has digits.
const LONGEST_FIGURE: usize = 40;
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
    pub fn of(row: &ParsedRow) -> Self {
        let transcript = &row.transcript;
        let job = &row.draft.job;
        let answer = if row.has_own_text() {
            job.text.clone()
        } else {
            transcript.words(0..transcript.messages.len())
        };
        let question = job.question.as_deref().or(transcript.questions().next_back());
        let mut found = keywords(&answer);
        // A short answer such as "Yes." takes its topic from its question.
        if found.len() < FEWEST_KEYWORDS {
            found.extend(keywords(question.unwrap_or_default()));
        }
        let rare =
            if found.len() < FEWEST_KEYWORDS { found.clone() } else { rare_keywords(&answer) };

        let mut read = Vec::new();
        for message in transcript.messages.iter().filter(|message| message.role != Role::Unknown) {
            read.push(without_spaces(&message.words));
        }
        read.extend(transcript.instructions.iter().map(|prompt| without_spaces(prompt)));
        read.extend(job.question.as_deref().map(without_spaces));
        read.push(without_spaces(&answer));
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
        without_spaces(text) == without_spaces(&self.answer)
            || (!own.is_empty() && own == keywords(&self.answer))
    }

    /// Whether the text is an unread passage on the topic. If its name suggests a source, any
    /// sentence counts.
    pub fn is_passage(&self, text: &str, is_named_like_source: bool) -> bool {
        if is_file_name(text) {
            return false;
        }
        let text = reasoning::remove(text);
        let statements: Vec<_> = sentences(&text)
            .into_iter()
            .map(|sentence| sentence.text(&text))
            .filter(|sentence| !is_question(sentence))
            .collect();
        let stated = statements.join(" ");
        let own = keywords(&stated);
        let words = own.iter().filter(|word| !word.starts_with(char::is_numeric)).count();
        let spaced = stated.split_whitespace().count();
        let has_figures =
            words < own.len() && words + usize::from(is_named_like_source) > 1 && spaced > 1;
        // Some scripts put no spaces between their words.
        let is_unspaced = !stated.is_ascii() && words > MOST_UNSPACED_LABEL_WORDS;
        let says_more = spaced + usize::from(is_named_like_source) >= LEAST_WORDS
            && !own.is_subset(&self.keywords);
        if !is_sentence(&stated) && !has_figures && !is_unspaced && !says_more {
            return false;
        }
        let shared = own.intersection(&self.keywords).count();
        let is_related = if is_named_like_source {
            is_sentence(&stated) || shared > 0
        } else {
            shared > 1 || !own.is_disjoint(&self.rare)
        };
        is_related && !self.was_read(&text)
    }

    /// A row of a table has its subject and its figures side by side.
    pub fn is_table_row(&self, cells: &[Value]) -> bool {
        let is_subject = |cell: &str| !keywords(cell).is_disjoint(&self.rare);
        cells.iter().any(Value::is_number) && cells.iter().filter_map(Value::as_str).any(is_subject)
    }

    /// Whether the text was read already, or is the answer with next to nothing added.
    fn was_read(&self, text: &str) -> bool {
        let bare = without_spaces(text);
        let beside_answer = text.replacen(self.answer.trim(), "", 1);
        self.read.contains(&bare)
            || self.all_read.contains(&bare)
            || (beside_answer.len() < text.len() && keywords(&beside_answer).len() < 2)
    }

    /// A fact such as `"delivery_days": 3`, whose name the answer speaks of.
    pub fn is_fact(&self, name: &str, value: &Value, is_column: bool) -> bool {
        let is_figure =
            |text: &str| text.len() <= LONGEST_FIGURE && text.contains(char::is_numeric);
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

/// The keywords of an answer's figures, long words and names.
fn rare_keywords(answer: &str) -> HashSet<String> {
    let is_rare = |word: &&str| {
        let is_figure = word.len() > 1 && word.starts_with(char::is_numeric);
        is_figure || word.chars().count() >= RARE_LETTERS
    };
    let rare_words = answer.split(|c: char| !c.is_alphanumeric()).filter(is_rare);
    let name = pattern!(r"[\p{Ll},] (\p{Lu}\w+)");
    let names =
        name.captures_iter(answer).filter_map(|found| found.get(1)).map(|name| name.as_str());
    rare_words.chain(names).flat_map(keywords).collect()
}
