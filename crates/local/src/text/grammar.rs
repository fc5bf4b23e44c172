//! Guesses at the shape of an English clause from its grammatical words.

use std::ops::Range;

use crate::lexicon::{NEGATIONS, among, is_filler};

const AUXILIARIES: &str = "is are was were am has have had do does did can cannot could will \
    would shall should may might must";
const QUESTION_WORDS: &str = "who whom whose what which when where why how whether if";
const PRONOUNS: &str = "i you he she it we they there this that these those";
/// Words that join a clause to the one before.
const LINKS: &str = "and or nor as but though although so because since while whereas yet \
    however therefore hence thus except";
/// Adverbs that tell nothing of a clause's shape.
const ADVERBS: &str = "unfortunately sadly currently also just then now still already only \
    really actually first otherwise alternatively successfully";
/// The irregular ones come first, since "n't" is also a part of them.
const CONTRACTIONS: [(&str, &str); 11] = [
    ("can't", "cannot"),
    ("won't", "will not"),
    ("n't", " not"),
    ("'ll", " will"),
    ("'ve", " have"),
    ("'re", " are"),
    ("'m", " am"),
    ("'d", " would"),
    ("it's", "it is"),
    ("here's", "here is"),
    ("that's", "that is"),
];

pub fn is_auxiliary(token: &str) -> bool {
    among(AUXILIARIES, token)
}

pub fn is_question_word(token: &str) -> bool {
    among(QUESTION_WORDS, token)
}

pub fn is_pronoun(token: &str) -> bool {
    among(PRONOUNS, token)
}

/// The words in lower case, with contractions written out.
pub fn tokens(text: &str) -> Vec<String> {
    let mut text = text.to_lowercase().replace('’', "'");
    if text.contains('\'') {
        for (short, long) in CONTRACTIONS {
            text = text.replace(short, long);
        }
    }
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(String::from).collect()
}

/// The tokens without adverbs, from the first that does more than link the clause to another.
pub fn skeleton(clause: &str) -> Vec<String> {
    let tokens = tokens(clause).into_iter().filter(|token| !among(ADVERBS, token));
    tokens.skip_while(|token| among(LINKS, token)).collect()
}

/// Whether the text has any of these words, which are parted by spaces.
pub fn has_any(text: &str, words: &str) -> bool {
    tokens(text).iter().any(|token| among(words, token))
}

/// Whether the first word is one of these, which are parted by spaces.
pub fn opens_with(text: &str, words: &str) -> bool {
    tokens(text).first().is_some_and(|first| among(words, first))
}

/// As "Upgrading would allow it" does.
pub fn opens_with_gerund(text: &str) -> bool {
    tokens(text).first().is_some_and(|first| first.ends_with("ing"))
}

pub fn is_negated(text: &str) -> bool {
    has_any(text, NEGATIONS)
}

/// Whether the clause opens as a question or a condition does.
pub fn asks(clause: &str) -> bool {
    skeleton(clause).first().is_some_and(|first| is_auxiliary(first) || is_question_word(first))
}

/// Whether a subject is followed by a word that can only be a verb: "dogs are", "it will".
pub fn has_auxiliary(clause: &str) -> bool {
    let tokens = tokens(clause);
    let mut rest = tokens.iter().skip_while(|token| is_filler(token) && !is_pronoun(token));
    rest.any(|token| is_auxiliary(token) && token != "am" && token != "may")
}

/// Whether the clause seems to have a subject and a verb, as "the ferry leaves at" and "the mill
/// closed in" do.
pub fn has_verb(clause: &str) -> bool {
    let is_verb = |[subject, verb, next]: &[&str; 3]| {
        subject.ends_with(char::is_alphanumeric)
            && (!is_filler(subject) || is_pronoun(subject))
            && verb.chars().all(char::is_alphabetic)
            && !is_filler(verb)
            && (verb.ends_with("ed") || verb.ends_with('s') && !verb.ends_with("ss"))
            && !among("and & or of for", next)
    };
    let lower_case = clause.to_lowercase();
    let words: Vec<_> = lower_case.split_whitespace().collect();
    let skeleton = skeleton(clause);
    let has_subject = skeleton.len() > 1 && among("i you he she it we they", &skeleton[0]);
    has_subject || has_auxiliary(clause) || words.array_windows().any(is_verb)
}

/// The sentence cut at punctuation and before each linking word. No byte is left out.
pub fn clauses(sentence: &str) -> Vec<Range<usize>> {
    let mut starts = vec![0];
    let mut at = 0;
    let mut previous = "";
    for word in sentence.split_inclusive([' ', '—']) {
        let is_dash = among("- -- –", previous) || previous.ends_with(['—', '…']);
        let follows_mark = is_dash || previous.ends_with([',', ':', ';', '!', ')']);
        if at > 0 && (follows_mark || word.starts_with('(') || among(LINKS, word.trim_end())) {
            starts.push(at);
        }
        at += word.len();
        previous = word.trim_end();
    }
    starts.push(sentence.len());
    starts.array_windows().map(|[start, end]| *start..*end).collect()
}
