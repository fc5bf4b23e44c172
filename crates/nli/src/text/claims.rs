//! Finds what a text asserts, leaving out questions, headings, courtesies and abstentions.

use std::collections::BTreeSet;

use veriqueue_core::text::sentences;

use super::passages::pieces;
use super::{Cue, Kind, Word, words};

/// A heading or lead-in with fewer words of content than this only names a topic.
const LEAD_IN_WORDS: usize = 6;
/// A polite clause with more words of content than this says something too.
const COURTESY_WORDS: usize = 5;
const CONTRASTS: [&str; 3] = ["but ", "though ", "although "];

pub struct Claim<'a> {
    /// The source's own characters.
    pub quote: &'a str,
    /// What the model reads: the assertion, without mark-up or asides.
    pub plain: String,
    /// The words of `plain`.
    pub words: Vec<Word>,
    /// A heading, or a line that ends in a colon.
    pub leads_in: bool,
}

impl Claim<'_> {
    /// The verb of an instruction, told by the object that follows it: "Boil the potatoes."
    pub fn instructs(&self) -> Option<&str> {
        let verb = self.words.first().filter(|word| word.bytes.start == 0)?;
        let next = self.plain[verb.bytes.end..].strip_prefix(' ')?.split(' ').next()?;
        ["the", "a", "an", "your", "it", "them"].contains(&next).then_some(&verb.key)
    }

    pub fn keys_of(&self, kind: Kind) -> BTreeSet<&str> {
        self.words.iter().filter(|word| word.kind == kind).map(|word| word.key.as_str()).collect()
    }
}

pub fn claims(text: &str) -> Vec<Claim<'_>> {
    let sentences = sentences(text).into_iter().map(|sentence| sentence.text(text));
    sentences.flat_map(pieces).filter_map(claim).collect()
}

fn claim(quote: &str) -> Option<Claim<'_>> {
    let body = without_marker(quote);
    let unmarked = without_citations(body).replace(['*', '`'], "");
    let unmarked = unmarked.trim();
    if unmarked.trim_end_matches(['"', '”', ')', '!']).ends_with(['?', '？']) {
        return None;
    }
    let plain = asserted(unmarked);
    let words = words(&plain);
    let all_bold = body.starts_with("**") && body.ends_with("**") && !unmarked.ends_with('.');
    let leads_in = quote.starts_with('#') || unmarked.ends_with(':') || all_bold;
    let has_number = words.iter().any(|word| word.kind == Kind::Number);
    let needed = if leads_in && !has_number { LEAD_IN_WORDS } else { 1 };
    (words.len() >= needed).then_some(Claim { quote, plain, words, leads_in })
}

/// Drops a bullet, an item's number or a heading's hashes.
fn without_marker(line: &str) -> &str {
    let line = line
        .strip_prefix("Step ")
        .filter(|rest| rest.starts_with(char::is_numeric))
        .unwrap_or(line);
    let (marker, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let label = marker.strip_suffix(['.', ')', ':']).filter(|label| label.len() <= 2);
    let numbered = label.is_some_and(|label| label.parse::<u8>().is_ok());
    if numbered || marker.chars().all(|c| "#-*+•–>".contains(c)) { rest } else { line }
}

/// Drops `[1]`, `(Passage 2)` and `source 3`, whose numbers are not facts.
fn without_citations(text: &str) -> String {
    const SOURCES: [&str; 6] =
        ["passage", "passages", "source", "sources", "document", "documents"];
    let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let is_count = |word: &str| bare(word).parse::<u8>().is_ok();
    let mut kept: Vec<&str> = Vec::new();
    let mut tokens = text.split_whitespace().peekable();
    while let Some(token) = tokens.next() {
        if SOURCES.contains(&bare(token).as_str())
            && tokens.peek().is_some_and(|next| is_count(next))
        {
            while tokens.next_if(|next| is_count(next) || matches!(*next, "and" | "&")).is_some() {}
            kept.extend((!token.starts_with(['(', '['])).then_some("the passage,"));
        } else {
            kept.push(token);
        }
    }
    let text = kept.join(" ");
    let mut parts = text.split('[');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| match part.split_once(']') {
        Some((inside, rest)) if inside.split(',').all(is_count) => {
            text.trim_end().to_owned() + rest
        }
        _ => text + "[" + part,
    })
}

/// The clauses that are left when courtesies, preambles and abstentions are dropped.
fn asserted(sentence: &str) -> String {
    let mut abstaining = false;
    let kept = clauses(sentence).into_iter().filter(|clause| {
        // An abstention goes on through a list of what is unknown, up to a contrast.
        let contrasts = CONTRASTS.iter().any(|link| clause.starts_with(link));
        abstaining = Cue::Abstention.is_in(clause) || abstaining && !contrasts;
        !abstaining && !is_only_manners(clause.trim_end())
    });
    kept.collect::<String>().trim_end_matches([',', ' ']).into()
}

fn clauses(sentence: &str) -> Vec<&str> {
    let ends_clause = |at: &usize| {
        sentence[..*at].ends_with([',', ':', ';'])
            || CONTRASTS.iter().any(|link| sentence[at + 1..].starts_with(link))
    };
    let ends = sentence.match_indices(' ').map(|(at, _)| at).filter(ends_clause).map(|at| at + 1);
    let mut start = 0;
    ends.chain([sentence.len()])
        .map(|end| &sentence[std::mem::replace(&mut start, end)..end])
        .collect()
}

/// A polite opening does not excuse a figure or a whole statement that follows it.
fn is_only_manners(clause: &str) -> bool {
    let is_slight = !clause.contains(char::is_numeric) && words(clause).len() <= COURTESY_WORDS;
    if Cue::Preamble.opens(clause) {
        clause.ends_with(':') || clause.ends_with(',') && is_slight
    } else {
        is_slight && Cue::Courtesy.opens(clause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_asserted_is_a_claim() {
        let cases: &[(&str, &[&str])] = &[
            ("Thanks for asking, and I'm glad to help! Who pays $6?", &[]),
            ("## Returns\nHere are the steps:\n1. **Pack** it [2].", &["Pack it."]),
            ("The notes don't say who pays, when, or how.", &[]),
            ("The notes do not say why, but the fee is waived.", &["but the fee is waived."]),
            ("Based on the passages, it opens at nine (Passage 2).", &["it opens at nine"]),
            ("Thanks for the $500 that you paid.", &["Thanks for the $500 that you paid."]),
            ("Based on the notes it is safe.", &["Based on the notes it is safe."]),
            ("I'm sorry but the claim failed.", &["but the claim failed."]),
            ("It cures flu although the notes do not say how.", &["It cures flu"]),
            ("# The fee is $6", &["The fee is $6"]),
            ("桥长三百米。", &["桥长三百米。"]),
        ];
        for (text, expected) in cases {
            let found: Vec<_> = claims(text).into_iter().map(|claim| claim.plain).collect();
            assert_eq!(found, *expected, "{text}");
        }
    }
}
