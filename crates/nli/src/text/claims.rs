//! Turns a text into claims. How a claim is worded sets how it is checked, never whether it is.

use std::collections::BTreeSet;

use veriqueue_core::text::sentences;

use super::clauses::parts;
use super::grammar::{asks, has_auxiliary, has_verb};
use super::lexicon::is_filler;
use super::markup::{Unmarked, unmarked};
use super::passages::{PIECE_BYTES, pieces};
use super::tables::{self, Line};
use super::{Cue, Kind, Language, Word, any_language, words};

/// A heading or lead-in with fewer words of content than this may only name a topic.
const LEAD_IN_WORDS: usize = 6;
/// The same for an exclamation: "Good news!"
const EXCLAMATION_WORDS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// Needs the support of the evidence.
    Assertion,
    /// A short answer, joined to its question. A "no" `denies` what it is joined to.
    Answer {
        denies: bool,
    },
    /// A heading or a courtesy. Like the next three it needs no support, but can conflict.
    Aside,
    Question,
    /// The words of a citation, whose names and figures are no facts.
    Citation,
    /// What the text says that the sources are silent on.
    Unknown,
    /// The model found that it says nothing but a greeting, thanks or an apology.
    Courtesy,
    /// A "yes" without its question, or a table's row without its headers.
    Unreadable,
}

pub struct Claim<'a> {
    /// The source's own characters.
    pub quote: &'a str,
    /// What the model reads: the words without their mark-up and citations.
    pub plain: String,
    /// The words of `plain`.
    pub words: Vec<Word>,
    pub role: Role,
    /// A heading, or a line that ends in a colon.
    pub leads_in: bool,
    pub language: Language,
}

impl<'a> Claim<'a> {
    pub fn new(quote: &'a str, plain: &str, role: Role) -> Self {
        let plain = plain.trim_matches([',', ';', ' ', '—', '–']).to_owned();
        let mut words = words(&plain);
        // In a label such as "Pro Tip:", capitals mark no name.
        let label = plain.find(": ").filter(|end| is_title_case(&plain[..*end])).unwrap_or(0);
        forget_names(words.iter_mut().filter(|word| word.bytes.end <= label));
        Self { quote, plain, words, role, leads_in: false, language: Language::English }
    }

    pub fn in_any_language(quote: &'a str, plain: &str, role: Role) -> Self {
        let language = Language::Any;
        Self {
            quote,
            plain: plain.into(),
            words: language.words(plain),
            role,
            leads_in: false,
            language,
        }
    }

    pub fn is_english(&self) -> bool {
        self.language == Language::English
    }

    pub fn has(&self, cue: Cue) -> bool {
        self.is_english() && cue.is_in(&self.plain)
    }

    pub fn keys(&self) -> BTreeSet<String> {
        self.words.iter().map(|word| word.key.clone()).collect()
    }

    pub fn keys_of(&self, kind: Kind) -> BTreeSet<&str> {
        self.words.iter().filter(|word| word.kind == kind).map(|word| word.key.as_str()).collect()
    }

    /// A number, unless it counts parts of the text itself, as "in 80 words" and "3 tips" do.
    pub fn is_figure(&self, word: &Word) -> bool {
        let part = pattern!(
            r"(?i-u)^[ -](?:word|sentence|point|step|tip|way|thing|option|reason|fact)s?\b"
        );
        word.kind == Kind::Number && !part.is_match(&self.plain[word.bytes.end..])
    }

    pub fn needs_support(&self) -> bool {
        matches!(self.role, Role::Assertion | Role::Answer { .. })
    }

    /// Whether it says enough to be set against another claim of the text or of an earlier turn.
    pub fn states(&self) -> bool {
        match self.role {
            Role::Assertion => !self.words.is_empty(),
            Role::Aside if self.is_english() => {
                self.words.len() > 1 && has_verb(&self.plain) && !asks(&self.plain)
            }
            _ => false,
        }
    }
}

/// Every claim of each segment. A segment comes with its table's header row, if that is known.
pub fn claims_by_segment<'a>(
    segments: &[(&'a str, Option<&str>)],
    language: Language,
) -> Vec<Vec<Claim<'a>>> {
    let in_sentence =
        if language == Language::English { in_sentence } else { any_language::in_sentence };
    let read = |(&(quote, _), line): (&(&'a str, _), _)| match line {
        Line::Rule => Vec::new(),
        Line::Prose if unmarked(quote, language).text.len() <= PIECE_BYTES => {
            in_sentence(quote, quote)
        }
        Line::Prose => pieces(quote).flat_map(|piece| in_sentence(piece, piece)).collect(),
        Line::Header(cells) => {
            cells.iter().flat_map(|cell| in_header(quote, cell, language)).collect()
        }
        Line::Rows(rows) => rows.iter().flat_map(|row| in_row(quote, row, in_sentence)).collect(),
    };
    segments.iter().zip(tables::read(segments)).map(read).collect()
}

/// Every claim of each sentence of a text.
pub fn claims(text: &str, language: Language) -> Vec<Vec<Claim<'_>>> {
    let lines: Vec<_> = sentences(text).iter().map(|line| (line.text(text), None)).collect();
    claims_by_segment(&lines, language)
}

/// A header is read with the cells under it, unless it has a sentence or a figure of its own.
fn in_header<'a>(quote: &'a str, cell: &str, language: Language) -> Vec<Claim<'a>> {
    let read = |piece| match piece {
        piece if language == Language::Any => {
            any_language::in_sentence(quote, &format!("# {piece}"))
        }
        piece if has_verb(piece) => in_sentence(quote, &format!("# {piece}")),
        piece if piece.contains(['$', '€', '£']) => {
            vec![Claim::new(quote, &unmarked(piece, language).text, Role::Aside)]
        }
        _ => Vec::new(),
    };
    pieces(cell).flat_map(read).collect()
}

fn in_row<'a>(
    quote: &'a str,
    row: &tables::Row,
    in_sentence: fn(&'a str, &str) -> Vec<Claim<'a>>,
) -> Vec<Claim<'a>> {
    let lacks_headers = row.0.len() > 2 && row.0.iter().all(|(header, _)| header.is_empty());
    let statements = if lacks_headers { vec![row.record()] } else { row.statements() };
    let pieces = statements.iter().flat_map(|statement| pieces(statement));
    let unreadable = lacks_headers.then(|| Claim::new(quote, "", Role::Unreadable));
    pieces.flat_map(|piece| in_sentence(quote, piece)).chain(unreadable).collect()
}

fn in_sentence<'a>(quote: &'a str, sentence: &str) -> Vec<Claim<'a>> {
    let Unmarked { text, leads_in, cited } = unmarked(sentence, Language::English);
    let (asserted, excused): (Vec<_>, Vec<_>) =
        parts(&text).into_iter().partition(|(role, _)| *role == Role::Assertion);
    let asserted: String = asserted.into_iter().map(|(_, part)| part).collect();
    let mut claim = Claim::new(quote, &asserted, Role::Assertion);
    if only_names_a_topic(&claim, &text, leads_in) {
        claim.role = Role::Aside;
    }
    let excused = excused.iter().map(|(role, part)| Claim::new(quote, part, *role));
    let mut claims: Vec<_> = [claim].into_iter().chain(excused).collect();
    let titles = cited.iter().map(|words| words.replace(char::is_numeric, ""));
    claims.extend(titles.map(|title| Claim::new(quote, &title, Role::Citation)));
    claims.retain(|claim| claim.plain.contains(char::is_alphanumeric));
    for claim in &mut claims {
        claim.leads_in = leads_in;
        if leads_in && is_title_case(&text) {
            // In a title, capitals mark a name only where one is due.
            let due = pattern!(r"(?:: | (?i-u:by|in|at|from) )\p{Lu}").find(&claim.plain);
            let end = due.map_or(usize::MAX, |due| due.start());
            forget_names(claim.words.iter_mut().filter(|word| word.bytes.end <= end));
        }
    }
    claims
}

fn only_names_a_topic(claim: &Claim, sentence: &str, leads_in: bool) -> bool {
    let Claim { plain, words, .. } = claim;
    let is_brief = match words.len() {
        0 => false,
        count if leads_in => count < LEAD_IN_WORDS,
        count => count < EXCLAMATION_WORDS && plain == sentence && sentence.ends_with('!'),
    };
    // Without its article, "Ticket prices at a glance" would look like a sentence too.
    let has_subject = ["The ", "It ", "Our ", "Your "].iter().any(|word| plain.starts_with(word));
    let is_sentence = has_auxiliary(plain) && !asks(plain) || has_subject && has_verb(plain);
    let has_figure = words.iter().any(|word| claim.is_figure(word));
    is_brief && !has_figure && (!is_sentence || sentence.ends_with(':'))
}

fn is_title_case(text: &str) -> bool {
    text.split(' ').all(|word| !word.starts_with(char::is_lowercase) || is_filler(word))
}

fn forget_names<'w>(words: impl Iterator<Item = &'w mut Word>) {
    words.filter(|word| word.kind == Kind::Name).for_each(|word| word.kind = Kind::Term);
}

#[cfg(test)]
mod tests;
