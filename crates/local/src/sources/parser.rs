//! Turns a source of any shape into records.

use std::ops::Range;

use veriqueue_model::Evidence;

use super::about::{labels, reports_failure};
use super::json::{column_names, is_column_list, is_map_by_id, offsets_of_string};
use super::record::{Field, Form, Record, VALUE_BYTES};
use super::tables::{Table, printed_tables};
use super::xml;
use crate::language::Language;
use crate::text::{LineKind, Literal, Phrase, Shape, label_words, outline};
use crate::values::Mention;

/// A longer cell of a table is read as a text of its own.
const CELL_BYTES: usize = 4 * VALUE_BYTES;
/// Something shorter in brackets among words, such as `[1]`, is not data.
const LEAST_DATA_BYTES: usize = 13;
/// How often a string may hold JSON that holds such a string.
const MOST_NESTING: usize = 3;

/// Gives the place in the source of an offset in what is being read.
type Place<'a> = &'a dyn Fn(usize) -> usize;

/// The text that a literal was parsed from, which may be a part of the source or a string in it.
#[derive(Clone, Copy)]
struct Excerpt<'a> {
    text: &'a str,
    place: Place<'a>,
}

impl Excerpt<'_> {
    fn bytes_in_source(&self, literal: &Literal) -> Range<usize> {
        (self.place)(literal.bytes.start)..(self.place)(literal.bytes.end)
    }
}

pub struct RecordParser<'a> {
    records: &'a mut Vec<Record>,
    /// The position in the evidence.
    source: usize,
    /// The language of a text that is too short to show its own.
    usual: Language,
    nesting: usize,
}

impl<'a> RecordParser<'a> {
    /// Adds what the source is about, and then all that it holds.
    pub fn parse(records: &'a mut Vec<Record>, index: usize, source: &Evidence, usual: Language) {
        let mut parser = Self { records, source: index, usual, nesting: 0 };
        let about = parser.push(Form::About, 0..source.text.len(), None, "");
        parser.text(&source.text, &|at| at, about);
        let has_failed =
            source.failed || parser.records.get(about + 1).is_some_and(reports_failure);
        parser.records[about].fields = labels(source, has_failed, usual);
    }

    /// Adds a record with no fields yet, and returns its position.
    fn push(
        &mut self,
        form: Form,
        bytes: Range<usize>,
        parent: Option<usize>,
        title: &str,
    ) -> usize {
        let title = title.into();
        self.records.push(Record {
            source: self.source,
            bytes,
            parent,
            form,
            title,
            fields: Vec::new(),
        });
        self.records.len() - 1
    }

    /// Reads a text as data if it is that, and else as tables with prose between them.
    fn text(&mut self, text: &str, place: Place, parent: usize) {
        if self.nesting < MOST_NESTING && self.data(text, place, parent) {
            return;
        }
        let mut from = 0;
        for Table { bytes, rows } in printed_tables(text) {
            self.prose(&text[from..bytes.start], &|at| place(from + at), parent);
            for row in rows {
                let cells = row.cells.iter().map(|(header, cell)| (header.as_str(), cell.as_str()));
                self.row(cells, place(row.bytes.start)..place(row.bytes.end), parent);
            }
            from = bytes.end;
        }
        self.prose(&text[from..], &|at| place(from + at), parent);
    }

    /// Reads the text as JSON or XML, and says whether it was either.
    fn data(&mut self, text: &str, place: Place, parent: usize) -> bool {
        if let Some((bytes, literal)) = json_among_words(text) {
            let Range { start, end } = bytes;
            self.prose(&text[..start], place, parent);
            let excerpt = Excerpt { text: &text[start..], place: &|at| place(start + at) };
            self.item(&literal, excerpt, parent, &[], &[]);
            self.prose(text[end..].trim_end_matches(['`', '\n']), &|at| place(end + at), parent);
            return true;
        }
        if let Some(element) = xml::parse(text) {
            self.item(&element, Excerpt { text, place }, parent, &[], &[]);
            return true;
        }
        let Some(lines) = json_lines(text) else { return false };
        for (line, literal) in lines {
            let start = line.as_ptr().addr() - text.as_ptr().addr();
            let excerpt = Excerpt { text: line, place: &|at| place(start + at) };
            self.item(&literal, excerpt, parent, &[], &[]);
        }
        true
    }

    fn prose(&mut self, text: &str, place: Place, parent: usize) {
        let mut record_of_line = Vec::new();
        let lines = outline(text, Language::of(text).unwrap_or(self.usual));
        for line in &lines {
            let above = match line.parent {
                // The first sentence of an item is not the subject of its others.
                Some(at) if lines[at].kind == LineKind::Item && line.kind == LineKind::Sentence => {
                    lines[at].parent
                }
                above => above,
            };
            let parent = above.map_or(parent, |at| record_of_line[at]);
            let bytes = place(line.bytes.start)..place(line.bytes.end);
            let record = match &line.kind {
                LineKind::Header(_) => parent,
                LineKind::Row(cells) => self.row(
                    cells.iter().map(|cell| (&*cell.header, &*cell.text)),
                    bytes.clone(),
                    parent,
                ),
                _ => {
                    let record = self.push(Form::Sentence, bytes.clone(), Some(parent), "");
                    let sentence = Phrase::new(&line.text, line.language);
                    self.records[record].fields.push(Field::sentence(sentence, bytes.clone()));
                    record
                }
            };
            // The target of a link is a value that takes up none of the text.
            if let Some(field) = self.records[record].fields.first_mut() {
                let targets = line.links.iter().flat_map(|target| Phrase::english(target).values);
                let end = field.value.text.len();
                field.value.values.extend(targets.map(|it| Mention { bytes: end..end, ..it }));
            }
            record_of_line.push(record);
        }
    }

    fn row<'c>(
        &mut self,
        cells: impl Iterator<Item = (&'c str, &'c str)>,
        bytes: Range<usize>,
        parent: usize,
    ) -> usize {
        let record = self.push(Form::Fields, bytes.clone(), Some(parent), "");
        for (header, cell) in cells.filter(|(_, cell)| !cell.is_empty()) {
            if cell.len() > CELL_BYTES && self.nesting < MOST_NESTING {
                self.nesting += 1;
                self.prose(cell, &|at| bytes.end.min(bytes.start + at), record);
                self.nesting -= 1;
                continue;
            }
            let language = Language::of(cell).unwrap_or(self.usual);
            let field = Field::new(&[label_words(header)], cell, language, bytes.clone());
            self.records[record].fields.push(field);
        }
        record
    }

    /// Makes a record of an object or a tuple. `path` has the keys above it, and `columns` names a
    /// tuple's values.
    fn item(
        &mut self,
        item: &Literal,
        excerpt: Excerpt,
        parent: usize,
        path: &[String],
        columns: &[String],
    ) -> usize {
        let title = path.last().map_or("", String::as_str);
        let record = self.push(Form::Fields, excerpt.bytes_in_source(item), Some(parent), title);
        match &item.shape {
            Shape::List(cells) if cells.len() == columns.len() => {
                for (cell, column) in cells.iter().zip(columns) {
                    self.member(cell, excerpt, record, std::slice::from_ref(column), &[]);
                }
            }
            _ => self.member(item, excerpt, record, &[], &[]),
        }
        record
    }

    /// Adds a value to `record`, or under it. `columns` are the names that its object lists.
    fn member(
        &mut self,
        member: &Literal,
        excerpt: Excerpt,
        record: usize,
        path: &[String],
        columns: &[String],
    ) {
        let bytes = excerpt.bytes_in_source(member);
        match &member.shape {
            Shape::Object(entries) if is_map_by_id(entries) => {
                self.map_by_id(entries, excerpt, record, path);
            }
            Shape::Object(members) => self.object(members, excerpt, record, path),
            Shape::List(items) => self.list(items, bytes, excerpt, record, path, columns),
            Shape::Text(value) if is_text_of_its_own(value) => {
                let offsets = offsets_of_string(excerpt.text, member.bytes.clone());
                let place = |at: usize| (excerpt.place)(offsets[at.min(offsets.len() - 1)]);
                self.nesting += 1;
                self.text(value, &place, record);
                self.nesting -= 1;
            }
            Shape::Text(value) => {
                let language = Language::of(value).unwrap_or(self.usual);
                self.records[record].fields.push(Field::new(path, value, language, bytes));
            }
            Shape::Number(_) | Shape::Flag(_) | Shape::Null => {
                // A null is an unknown value, which supports no claim.
                if let Some(value) = member.scalar() {
                    let field = Field::new(path, value, Language::English, bytes);
                    self.records[record].fields.push(field);
                }
            }
        }
    }

    /// Each entry becomes a record, whose first field is its key.
    fn map_by_id(
        &mut self,
        entries: &[(String, Literal)],
        excerpt: Excerpt,
        record: usize,
        path: &[String],
    ) {
        for (key, entry) in entries {
            let item = self.item(entry, excerpt, record, path, &[]);
            let bytes = self.records[item].bytes.clone();
            self.records[item].fields.insert(0, Field::new(&[], key, Language::English, bytes));
        }
    }

    fn object(
        &mut self,
        members: &[(String, Literal)],
        excerpt: Excerpt,
        record: usize,
        path: &[String],
    ) {
        let mut column_lists = members.iter().filter(|(key, _)| is_column_list(key));
        let columns = column_lists.find_map(|(_, list)| column_names(list)).unwrap_or_default();
        let key_above = &path[path.len().saturating_sub(1)..];
        for (key, member) in members {
            if columns.is_empty() || !is_column_list(key) {
                let path = [key_above, &[label_words(key)]].concat();
                self.member(member, excerpt, record, &path, &columns);
            }
        }
    }

    /// Rows become records under `record`, and plain values become its fields.
    fn list(
        &mut self,
        items: &[Literal],
        bytes: Range<usize>,
        excerpt: Excerpt,
        record: usize,
        path: &[String],
        columns: &[String],
    ) {
        let header = header_row(items);
        let columns = header.as_deref().unwrap_or(columns);
        let items = if header.is_some() { &items[1..] } else { items };
        let is_row = |item: &Literal| matches!(item.shape, Shape::List(_) | Shape::Object(_));
        if !path.is_empty() || items.iter().all(is_row) {
            let things = path.last().map_or("results", String::as_str);
            self.records[record].fields.push(Field::count(things, items.len(), bytes));
        }
        for item in items {
            if is_row(item) {
                self.item(item, excerpt, record, path, columns);
            } else {
                self.member(item, excerpt, record, path, &[]);
            }
        }
    }
}

/// JSON that is the whole text or has a few words around it, with its place in the text.
fn json_among_words(text: &str) -> Option<(Range<usize>, Literal)> {
    let start = match text.find(['{', '[']) {
        Some(at) if at < VALUE_BYTES && !text.starts_with('(') => at,
        _ => 0,
    };
    let end = match text.rfind(['}', ']', ')']) {
        Some(at) if text.len() - at < VALUE_BYTES => start.max(at + 1),
        _ => start,
    };
    let json = &text[start..end];
    let literal = Literal::parse(json)?;
    let is_data = literal.bytes.len() >= LEAST_DATA_BYTES || json == text.trim();
    is_data.then_some((start..end, literal))
}

/// Each line with its JSON. `None` unless every line is JSON.
fn json_lines(text: &str) -> Option<Vec<(&str, Literal)>> {
    let lines = text.split_inclusive('\n').filter(|line| !line.trim().is_empty());
    lines.map(|line| Some((line, Literal::parse(line)?))).collect()
}

/// The names of the columns, if the first item is a list of texts and the second is not.
fn header_row(items: &[Literal]) -> Option<Vec<String>> {
    let [first, second, ..] = items else { return None };
    let names = column_names(first)?;
    column_names(second).is_none().then_some(names)
}

fn is_text_of_its_own(string: &str) -> bool {
    string.len() > VALUE_BYTES || string.contains('\n') || string.starts_with(['{', '['])
}
