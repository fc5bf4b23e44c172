//! Keeps an answer from supporting itself, through a source that repeats the model's own words.

use std::borrow::Cow;
use std::collections::VecDeque;

use serde_json::Value;
use veriqueue_model::Evidence;
use veriqueue_text::sentences;

use crate::json::{as_text, escape_non_ascii, members, mentions, parse_structure, strings};
use crate::prose::{is_sentence, keywords};
use crate::role::Role;
use crate::transcript::{Call, Part, Transcript};

/// Stands where the model's words were.
const CUT: &str = "[…]";

/// So many of the model's latest sentences are looked for, which keeps a long log quick to read.
const MOST_REMEMBERED: usize = 100;
/// A shorter argument is a name or an id, which a result rightly has too.
const LEAST_WORDS: usize = 4;

/// The model's own sentences, which a later result or prompt may give back.
#[derive(Default)]
pub struct Echoes(VecDeque<String>);

impl Echoes {
    /// `is_sourced` says whether a source had the sentence first, so that it is not the model's own.
    pub fn remember(&mut self, call: &Call, is_sourced: impl Fn(&str) -> bool) {
        // A search may well find the very sentence that it was given.
        let is_query = |name: &str| name == "q" || mentions(name, "quer search");
        if is_query(&call.name) {
            return;
        }
        let passed = members(&call.arguments)
            .filter(|(name, _)| !is_query(name))
            .flat_map(|(_, value)| strings(value))
            .chain(call.arguments.as_str());
        for words in passed.filter(|words| is_sentence(words)).take(MOST_REMEMBERED) {
            self.remember_words(words, &is_sourced);
        }
    }

    pub fn remember_words(&mut self, words: &str, is_sourced: impl Fn(&str) -> bool) {
        let each = sentences(words).into_iter().map(|sentence| sentence.text(words));
        for sentence in each.filter(|sentence| is_sentence(sentence)).take(MOST_REMEMBERED) {
            let sentence = sentence.trim_end_matches(['.', '!', '。']);
            if !sentence.is_empty() && !is_sourced(sentence) {
                self.0.push_front(sentence.into());
                self.0.truncate(MOST_REMEMBERED);
            }
        }
    }

    /// Cuts the model's words out of the result of `call`.
    pub fn cut(&self, result: &mut String, call: Option<&Call>) {
        let arguments = call.map(|call| strings(&call.arguments)).unwrap_or_default();
        for argument in
            arguments.into_iter().filter(|argument| is_long(argument)).take(MOST_REMEMBERED)
        {
            if result.trim() == argument.trim() {
                result.clear();
            }
            replace(result, &Value::from(argument).to_string(), &format!("\"{CUT}\""));
            replace(result, &format!("'{argument}'"), &format!("'{CUT}'"));
        }
        for sentence in &self.0 {
            cut_words(result, sentence);
        }
    }
}

/// A prompt without the model's earlier turns and thoughts, which a template may write into it.
pub fn without_earlier_turns(prompt: &str) -> Cow<'_, str> {
    let heading = pattern!(
        r"(?im)^\W*(?:(?:chat|conversation)[ _]history|(?:current|previous) conversation|conversation so far)\W*$"
    );
    let is_loop = prompt.contains("\nObservation:");
    let start = match heading.find(prompt) {
        Some(heading) => heading.end(),
        None if is_loop => 0,
        None => return prompt.into(),
    };
    let label = pattern!(
        r"^(?:(?<own>AI|Assistant|Bot|Thought)|Human|User|Question|Action|Observation):|^\s*$|^</"
    );
    let mut kept = String::from(&prompt[..start]);
    let mut is_own = false;
    for line in prompt[start..].split_inclusive('\n') {
        if let Some(label) = label.captures(line) {
            is_own = label.name("own").is_some();
        }
        if !is_own {
            kept += line;
        }
    }
    kept.into()
}

/// Cuts what a model wrote out of a later request's prompts and results. Says whether it was there.
pub fn cut_draft(request: &mut Transcript, draft: &str) -> bool {
    let mut was_there = false;
    let mut cut = |text: &mut String| {
        let length = text.len();
        cut_words(text, draft);
        was_there |= text.len() != length;
    };
    for instructions in &mut request.instructions {
        cut(instructions);
    }
    for message in request.messages.iter_mut().filter(|message| message.role != Role::Assistant) {
        cut(&mut message.words);
        for part in &mut message.parts {
            let Part::Result(result) = part else { continue };
            for value in &mut result.values {
                let mut text = as_text(value);
                cut(&mut text);
                if text.contains(CUT) {
                    *value = text.into();
                }
            }
        }
    }
    was_there
}

/// A citation holds a piece of the answer beside the passage that it cites. This cuts the piece.
pub fn cut_cited_piece(source: &mut Evidence, answer: &str) {
    // The facts beside a document's words are its last line.
    let (words, last_line) = source.text.rsplit_once('\n').unwrap_or(("", &source.text));
    if !last_line.starts_with('{') {
        return;
    }
    let Some(facts) = parse_structure(last_line) else { return };
    let mut passages = strings(&facts);
    passages.push(words);
    // A name that the answer repeats is a fact of the source, however long it is.
    passages.retain(|passage| is_sentence(passage) || (is_long(passage) && !is_name(passage)));
    passages.truncate(MOST_REMEMBERED);
    let (pieces, cited): (Vec<&str>, Vec<&str>) =
        passages.into_iter().partition(|passage| answer.contains(passage.trim()));
    // With no similar passage beside it, a piece is the source itself, which the answer copied.
    let is_cited = |piece: &&str| {
        let terms = keywords(piece);
        cited
            .iter()
            .any(|passage| 2 * keywords(passage).intersection(&terms).count() >= terms.len())
    };
    let pieces: Vec<String> = pieces.into_iter().filter(is_cited).map(Into::into).collect();
    for piece in pieces {
        if let Some(rest) = source.text.strip_prefix(&format!("{piece}\n")) {
            source.text = rest.into();
        }
        replace(&mut source.text, &Value::from(piece).to_string(), &format!("\"{CUT}\""));
    }
}

/// Cuts the words out wherever they stand: as they are, escaped as JSON, or escaped to ASCII.
fn cut_words(text: &mut String, words: &str) {
    let quoted = Value::from(words).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    replace(text, words, CUT);
    replace(text, in_json, CUT);
    if !words.is_ascii() {
        replace(text, &escape_non_ascii(in_json), CUT);
    }
}

fn is_long(words: &str) -> bool {
    words.split_whitespace().nth(LEAST_WORDS - 1).is_some()
}

/// At least half of its words begin with a capital or a digit, as in a title or an address.
fn is_name(words: &str) -> bool {
    let lower_case = words.split_whitespace().filter(|word| word.starts_with(char::is_lowercase));
    2 * lower_case.count() <= words.split_whitespace().count()
}

fn replace(text: &mut String, old: &str, new: &str) {
    if text.contains(old) {
        *text = text.replace(old, new);
    }
}
