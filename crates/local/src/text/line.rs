//! The statements in one sentence or row.

use super::citations::without_citations;
use super::clauses::parts;
use super::grammar::{asks, has_any, has_auxiliary, has_verb};
use super::outline::{Cell, Line, LineKind, pieces};
use super::phrase::Phrase;
use super::statement::{Role, Statement};
use crate::language::Language;
use crate::lexicon::{among, is_filler};

/// A heading with fewer words than this may only name a topic.
const TOPIC_WORDS: usize = 6;
const LABEL_WORDS: usize = 6;
/// How much of its first cell names a row.
const ROW_NAME_BYTES: usize = 120;

pub fn in_line(line: &Line) -> Vec<Statement> {
    let mut found = match &line.kind {
        LineKind::Row(cells) => in_row(line, cells),
        LineKind::Header(cells) => {
            let says_more = |cell: &&Cell| {
                has_auxiliary(&cell.text)
                    || cell.text.contains(['$', '€', '£']) && cell.text.contains(char::is_numeric)
            };
            cells.iter().filter(says_more).flat_map(|cell| in_sentence(line, &cell.text)).collect()
        }
        _ => in_sentence(line, &line.text),
    };
    if found.is_empty() && !line.links.is_empty() {
        found.push(Statement::new(line.bytes.clone(), Role::Citation, Phrase::default()));
    }
    let cites = found.iter().position(|it| it.role == Role::Citation);
    if let Some(statement) = found.get_mut(cites.unwrap_or(0)) {
        statement.links.clone_from(&line.links);
    }
    found
}

/// A statement for each cell. The first cell names the row's subject.
fn in_row(line: &Line, cells: &[Cell]) -> Vec<Statement> {
    let cells: Vec<_> =
        cells.iter().filter(|cell| cell.text.contains(char::is_alphanumeric)).collect();
    let [first, rest @ ..] = &cells[..] else { return Vec::new() };
    if rest.len() > 1 && cells.iter().all(|cell| cell.header.is_empty()) {
        let said = Phrase::new(&line.text, line.language);
        return vec![Statement::new(line.bytes.clone(), Role::Unreadable, said)];
    }
    let name = &first.text[..first.text.floor_char_boundary(ROW_NAME_BYTES)];
    let mut found = Vec::new();
    for cell in rest {
        let label = [name, &unless_generic(&first.header), &unless_generic(&cell.header)].join(" ");
        let label = label.split_whitespace().collect::<Vec<_>>().join(" ").replace(": ", " ");
        for piece in pieces(&cell.text, 0..cell.text.len()) {
            let (text, _) = without_citations(&cell.text[piece]);
            let mut said = Phrase::new(&format!("{label}: {text}"), line.language);
            let label_end = label.len() + 2;
            said.forget_names(label_end);
            let statement = Statement::new(line.bytes.clone(), Role::Assertion, said);
            found.push(Statement { label_end, is_fragment: true, ..statement });
        }
    }
    if rest.is_empty() || name.len() < first.text.len() {
        for piece in pieces(&first.text, 0..first.text.len()) {
            found.extend(in_sentence(line, &first.text[piece]));
        }
    }
    found
}

/// A header, or nothing if any table could have it.
fn unless_generic(header: &str) -> String {
    let generic = "# item field key attribute property feature name value detail description fact \
        info information topic category metric";
    let word = header.to_lowercase();
    if among(generic, word.trim_end_matches('s')) { String::new() } else { word }
}

fn in_sentence(line: &Line, sentence: &str) -> Vec<Statement> {
    let (mut text, titles) = without_citations(sentence);
    if is_shouted(&text) {
        text = text.to_lowercase();
    }
    let parts = match line.language {
        Language::English => parts(&text),
        _ if text.ends_with(['?', '？', '؟']) => vec![(Role::Aside, text.clone())],
        _ => vec![(Role::Assertion, text.clone())],
    };
    // All that the sentence asserts makes one statement, which comes first.
    let mut asserted = String::new();
    let mut others = Vec::new();
    for (role, part) in parts {
        if role == Role::Assertion {
            asserted += &part;
        } else {
            others.push((role, part));
        }
    }
    others.extend(titles.into_iter().map(|title| (Role::Citation, title)));

    let mut found = Vec::new();
    for (role, part) in std::iter::once((Role::Assertion, asserted)).chain(others) {
        let part = part.trim_matches([',', ';', ' ', '—', '–']);
        if !part.contains(char::is_alphanumeric) {
            continue;
        }
        let said = Phrase::new(part, line.language);
        let mut statement = Statement::new(line.bytes.clone(), role, said);
        find_label(&mut statement);
        if line.kind == LineKind::Heading {
            forget_title_capitals(&mut statement.said);
        }
        if role == Role::Assertion {
            classify(&mut statement, line, &text);
        }
        found.push(statement);
    }
    found
}

/// Whether it is several words, all in capitals.
fn is_shouted(text: &str) -> bool {
    text.matches(char::is_uppercase).count() > 12
        && !text.contains(char::is_lowercase)
        && text.contains(' ')
}

/// The "Price" of "Price: $8".
fn find_label(statement: &mut Statement) {
    let text = &statement.said.text;
    let Some(end) = [": ", " – ", " — "].iter().find_map(|mark| text.find(mark)) else {
        return;
    };
    let label = &text[..end];
    if label.split(' ').count() > LABEL_WORDS || has_auxiliary(label) {
        return;
    }
    statement.label_end = end + 1;
    if is_title_case(label) {
        statement.said.forget_names(end);
    }
}

/// In a title, a capital marks a name only after a word such as "by".
fn forget_title_capitals(heading: &mut Phrase) {
    if is_title_case(&heading.text) {
        let cues = [": ", " by ", " in ", " at ", " from "];
        let first_cue = cues.iter().filter_map(|cue| heading.text.find(cue)).min();
        heading.forget_names(first_cue.unwrap_or(usize::MAX));
    }
}

/// Decides whether an assertion, which is a part of `sentence`, is a fragment or only names a
/// topic.
fn classify(statement: &mut Statement, line: &Line, sentence: &str) {
    let text = &statement.said.text;
    let is_heading = line.kind == LineKind::Heading;
    let body = &text[statement.label_end..];
    let words = statement.said.words.len();
    let is_figure = statement.label_end > 0 && !body.trim_start().starts_with(char::is_alphabetic);
    let is_sentence = has_auxiliary(body) && !asks(body)
        || has_verb(body) && words > 2 && !is_title_case(body) && !is_figure;
    let introduces = text.ends_with([':', '：'])
        && (words < TOPIC_WORDS || has_any(text, "following follows below these"));
    let is_title = is_heading && !is_sentence && words < TOPIC_WORDS && statement.label_end == 0;
    let is_exclamation =
        text == sentence && text.ends_with('!') && statement.said.size() < 3 && !is_sentence;
    if introduces || is_title || is_exclamation {
        statement.role = Role::Topic;
    }
    statement.is_fragment =
        !is_sentence && (line.kind != LineKind::Sentence || statement.label_end > 0);
}

fn is_title_case(text: &str) -> bool {
    text.split(' ').all(|word| !word.starts_with(char::is_lowercase) || is_filler(word))
}
