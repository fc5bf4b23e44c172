//! Turns an answer into statements, each with its subject.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::citations::without_citations;
use super::fields::fields_as_lines;
use super::grammar::{has_any, skeleton};
use super::line::in_line;
use super::literal::Literal;
use super::outline::{Line, LineKind, outline};
use super::phrase::{Keys, Phrase};
use super::statement::{Role, Statement};
use crate::language::Language;
use crate::lexicon::among;

/// How many of the lines above a statement make up its subject.
const SUBJECT_LINES: usize = 4;
/// A list with more fields than this describes no single thing.
const MOST_FIELDS: usize = 24;

/// What a line passes on to the lines under it.
#[derive(Clone, Default)]
struct Inherited {
    subject: Vec<Rc<Phrase>>,
    /// The line asks for what is listed under it, as "I will need:" does.
    is_asked_for: bool,
}

/// `usual` is the language of a paragraph that shows none.
pub fn statements(text: &str, usual: Language) -> Vec<Statement> {
    let lines = match Literal::parse(text) {
        Some(literal) => fields_as_lines(&literal, usual),
        None => outline(text, usual),
    };
    let mut statements: Vec<Statement> = Vec::new();
    let mut passed_on: Vec<Inherited> = Vec::new();
    // The positions of the labelled statements under each line.
    let mut fields: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        let inherited = line.parent.map(|parent| passed_on[parent].clone()).unwrap_or_default();
        let mut own = in_line(line);
        passed_on.push(pass_on(line, &own, &inherited));
        for statement in &mut own {
            inherit(statement, &inherited);
            let Some(before) = statements.last() else { continue };
            if refers_back(&statement.said) {
                statement.is_fragment |= line.parent.is_some_and(|parent| parent + 1 == at);
                statement.neighbours =
                    Rc::new(&before.said.keys() | &first_few(&before.neighbours));
            } else if goes_on_from(before, line, text) {
                let named = named_in(&before.said);
                statement.neighbours =
                    if named.is_empty() { Rc::clone(&before.neighbours) } else { Rc::new(named) };
            }
        }
        let is_labelled = own.first().is_some_and(|first| first.label_end > 0);
        if is_labelled && !matches!(line.kind, LineKind::Row(_)) {
            fields.entry(line.parent).or_default().push(statements.len());
        }
        statements.extend(own);
    }
    for list in fields.into_values() {
        share_neighbours(&mut statements, &list);
    }
    statements
}

fn pass_on(line: &Line, own: &[Statement], inherited: &Inherited) -> Inherited {
    let name = name_of(line, own);
    let subject = name.into_iter().chain(inherited.subject.iter().cloned());
    let is_aside = own.iter().all(|statement| statement.role == Role::Aside);
    Inherited {
        subject: subject.take(SUBJECT_LINES).collect(),
        is_asked_for: is_aside && has_any(&line.text, "need provide please"),
    }
}

fn inherit(statement: &mut Statement, inherited: &Inherited) {
    statement.subject.extend(inherited.subject.iter().cloned());
    statement.subject.truncate(SUBJECT_LINES);
    if inherited.is_asked_for && statement.is_fragment && statement.label_end == 0 {
        statement.role = Role::Aside;
    }
}

/// Keeps the keys from piling up over a run of sentences that each refer back.
fn first_few(keys: &Keys) -> Keys {
    keys.iter().take(MOST_FIELDS).cloned().collect()
}

/// Whether the line is the next sentence of the paragraph that `before` is in.
fn goes_on_from(before: &Statement, line: &Line, text: &str) -> bool {
    let between = text.get(before.bytes.end..line.bytes.start);
    line.kind == LineKind::Sentence && between.is_some_and(|it| !it.contains('\n'))
}

/// The names and ids that say what a sentence is about.
fn named_in(said: &Phrase) -> Keys {
    let names = said.names().map(|word| word.key.clone());
    let ids = said.stated().filter(|it| it.value.is_id());
    names.chain(ids.map(|it| it.value.key())).collect()
}

fn refers_back(said: &Phrase) -> bool {
    skeleton(&said.text)
        .first()
        .is_some_and(|first| among("it its they their that this he she", first))
}

/// What a line adds to the subject of those under it. "Here are the details:" adds nothing.
fn name_of(line: &Line, own: &[Statement]) -> Option<Rc<Phrase>> {
    let is_aside = own.iter().all(|it| it.role == Role::Aside);
    let (text, _) = without_citations(&line.text);
    let mut name = Phrase::new(&text, line.language);
    if is_aside {
        let values = name.stated().map(|mention| &name.text[mention.bytes.clone()]);
        let names = name.names().map(|word| &name.text[word.bytes.clone()]);
        name = Phrase::new(&names.chain(values).collect::<Vec<_>>().join(", "), line.language);
    }
    (name.size() > 0).then(|| Rc::new(name))
}

/// A list whose labels all differ describes one thing, so an id in any field names it for all.
fn share_neighbours(statements: &mut [Statement], fields: &[usize]) {
    let labels: HashSet<_> = fields.iter().map(|at| statements[*at].label()).collect();
    if labels.len() < fields.len() || fields.len() > MOST_FIELDS {
        return;
    }
    let mut keys = Keys::new();
    for statement in fields.iter().map(|at| &statements[*at]) {
        let ids = statement.said.values.iter().filter(|it| it.value.is_id());
        let ids = ids.filter(|it| it.bytes.start >= statement.label_end);
        keys.extend(ids.map(|mention| mention.value.key()));
        keys.extend(statement.body().map(|word| word.key.clone()));
    }
    let keys = Rc::new(keys);
    for &at in fields {
        statements[at].neighbours = Rc::clone(&keys);
    }
}
