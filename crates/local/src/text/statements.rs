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
use crate::values::Value;

/// How many of the lines above a statement make up its subject.
const SUBJECT_LINES: usize = 4;
/// A list with more fields than this describes no single thing.
const MOST_FIELDS: usize = 24;

pub fn statements(text: &str, usual: Language) -> Vec<Statement> {
    let lines = match Literal::parse(text) {
        Some(literal) => fields_as_lines(&literal, usual),
        None => outline(text, usual),
    };
    let mut statements: Vec<Statement> = Vec::new();
    // For each line: the subject that it hands down, and whether it asks for what is listed under it.
    let mut handed_down: Vec<(Vec<Rc<Phrase>>, bool)> = Vec::new();
    let mut fields: HashMap<_, Vec<usize>> = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        let (subject, is_asked_for) =
            line.parent.map(|at| handed_down[at].clone()).unwrap_or_default();
        let mut own = in_line(line);
        let name = name_of(line, &own);
        let asks_for_items = own.iter().all(|it| it.role == Role::Aside)
            && has_any(&line.text, "need provide please");
        for statement in &mut own {
            statement.subject.extend(subject.iter().cloned());
            statement.subject.truncate(SUBJECT_LINES);
            if is_asked_for && statement.is_fragment && statement.label_end == 0 {
                statement.role = Role::Aside;
            }
            if refers_back(&statement.said)
                && let Some(before) = statements.last()
            {
                statement.is_fragment |= line.parent.is_some_and(|parent| parent + 1 == at);
                statement.neighbours = Rc::new(&before.said.keys() | &names(&before.neighbours));
            } else if let Some(before) = statements.last().filter(|it| goes_on_from(it, line, text))
            {
                let named = named_in(&before.said);
                statement.neighbours =
                    if named.is_empty() { Rc::clone(&before.neighbours) } else { Rc::new(named) };
            }
        }
        if own.first().is_some_and(|it| it.label_end > 0) && !matches!(line.kind, LineKind::Row(_))
        {
            fields.entry(line.parent).or_default().push(statements.len());
        }
        handed_down
            .push((name.into_iter().chain(subject).take(SUBJECT_LINES).collect(), asks_for_items));
        statements.extend(own);
    }
    fields.into_values().for_each(|fields| introduce_fields(&mut statements, &fields));
    statements
}

fn names(keys: &Keys) -> Keys {
    keys.iter().take(MOST_FIELDS).cloned().collect()
}

/// Whether the line is the next sentence of the paragraph that `before` is in.
fn goes_on_from(before: &Statement, line: &Line, text: &str) -> bool {
    let between = text.get(before.bytes.end..line.bytes.start);
    line.kind == LineKind::Sentence && between.is_some_and(|it| !it.contains('\n'))
}

/// The names and ids that say what a sentence is about.
fn named_in(said: &Phrase) -> Keys {
    let names = said.words.iter().filter(|word| word.is_name).map(|word| word.key.clone());
    let ids = said.stated().filter(|it| matches!(it.value, Value::Id(_)));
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
        let names =
            name.words.iter().filter(|it| it.is_name).map(|it| &name.text[it.bytes.clone()]);
        name = Phrase::new(&names.chain(values).collect::<Vec<_>>().join(", "), line.language);
    }
    (name.size() > 0).then(|| Rc::new(name))
}

/// A list whose labels all differ describes one thing, so an id in any field names it for all.
fn introduce_fields(statements: &mut [Statement], fields: &[usize]) {
    let labels: HashSet<_> = fields.iter().map(|at| statements[*at].label()).collect();
    if labels.len() < fields.len() || fields.len() > MOST_FIELDS {
        return;
    }
    let mut keys = Keys::new();
    for statement in fields.iter().map(|at| &statements[*at]) {
        let ids = statement.said.values.iter().filter(|it| matches!(it.value, Value::Id(_)));
        let ids = ids.filter(|it| it.bytes.start >= statement.label_end);
        keys.extend(ids.map(|mention| mention.value.key()));
        keys.extend(statement.body().map(|word| word.key.clone()));
    }
    let keys = Rc::new(keys);
    fields.iter().for_each(|at| statements[*at].neighbours = Rc::clone(&keys));
}
