//! Turns a source of any shape into records.

use std::ops::Range;

use veriqueue_model::Evidence;

use super::about::{labels, reports_failure};
use super::json::{are_alike, is_column_list, names, offsets_of_string};
use super::record::{Field, Form, Record};
use super::tables::printed_tables;
use super::xml;
use crate::language::Language;
use crate::text::{LineKind, Literal, Phrase, Shape, label_words, outline};
use crate::values::Mention;

/// A longer string is read as a text of its own, and not as the value of a field.
pub const VALUE_BYTES: usize = 120;
/// How often a string may hold JSON that holds such a string.
const MOST_NESTING: usize = 3;

/// Gives the place in the source of an offset in what is being read.
type Place<'a> = &'a dyn Fn(usize) -> usize;

pub struct Reader<'a> {
    records: &'a mut Vec<Record>,
    source: usize,
    /// The language of what shows none.
    usual: Language,
    nesting: usize,
}

impl<'a> Reader<'a> {
    /// Adds what the source is about, and then all that it holds.
    pub fn read(records: &'a mut Vec<Record>, index: usize, source: &Evidence, usual: Language) {
        let mut reader = Self { records, source: index, usual, nesting: 0 };
        let about = reader.push(Form::About, 0..source.text.len(), None, "");
        reader.text(&source.text, &|at| at, about);
        let has_failed =
            source.failed || reader.records.get(about + 1).is_some_and(reports_failure);
        reader.records[about].fields = labels(source, has_failed, usual);
    }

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

    fn text(&mut self, text: &str, place: Place, parent: usize) {
        if self.nesting < MOST_NESTING && self.literals(text, place, parent) {
            return;
        }
        let mut from = 0;
        for (bytes, rows) in printed_tables(text) {
            self.prose(&text[from..bytes.start], &|at| place(from + at), parent);
            for row in rows {
                let cells = row.cells.iter().map(|(header, cell)| (header.as_str(), cell.as_str()));
                self.row(cells, place(row.bytes.start)..place(row.bytes.end), parent);
            }
            from = bytes.end;
        }
        self.prose(&text[from..], &|at| place(from + at), parent);
    }

    /// Reads XML, and JSON that is the whole text, stands among a few words or is on every line.
    fn literals(&mut self, text: &str, place: Place, parent: usize) -> bool {
        let start = text
            .find(['{', '['])
            .filter(|at| *at < VALUE_BYTES && !text.starts_with('('))
            .unwrap_or(0);
        let end = text.rfind(['}', ']', ')']).filter(|at| text.len() - at < VALUE_BYTES);
        let end = end.map_or(start, |at| start.max(at + 1));
        let is_data = |it: &Literal| it.bytes.len() > 12 || text[start..end] == *text.trim();
        let whole = Literal::parse(&text[start..end]).filter(is_data);
        if let Some(literal) = whole {
            self.prose(&text[..start], place, parent);
            self.item(&literal, &text[start..], &|at| place(start + at), parent, &[], &[]);
            self.prose(text[end..].trim_end_matches(['`', '\n']), &|at| place(end + at), parent);
            return true;
        }
        if let Some(element) = xml::parse(text) {
            self.item(&element, text, place, parent, &[], &[]);
            return true;
        }
        let lines = text.split_inclusive('\n').filter(|line| !line.trim().is_empty());
        let Some(lines) =
            lines.map(|it| Some((it, Literal::parse(it)?))).collect::<Option<Vec<_>>>()
        else {
            return false;
        };
        for (line, literal) in lines {
            let start = line.as_ptr().addr() - text.as_ptr().addr();
            self.item(&literal, line, &|at| place(start + at), parent, &[], &[]);
        }
        true
    }

    fn prose(&mut self, text: &str, place: Place, parent: usize) {
        let mut record_of_line = Vec::new();
        let lines = outline(text, Language::of(text).unwrap_or(self.usual));
        for line in &lines {
            // The first sentence of an item is not the subject of its others.
            let is_beside =
                |at: &usize| lines[*at].kind == LineKind::Item && line.kind == LineKind::Sentence;
            let above =
                line.parent.filter(is_beside).map_or(line.parent, |item| lines[item].parent);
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
            if cell.len() > 4 * VALUE_BYTES && self.nesting < MOST_NESTING {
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

    /// Makes a record of an object or a tuple. `columns` names a tuple's values.
    fn item(
        &mut self,
        item: &Literal,
        text: &str,
        place: Place,
        parent: usize,
        path: &[String],
        columns: &[String],
    ) -> usize {
        let bytes = place(item.bytes.start)..place(item.bytes.end);
        let record =
            self.push(Form::Fields, bytes, Some(parent), path.last().map_or("", String::as_str));
        match &item.shape {
            Shape::List(cells) if cells.len() == columns.len() => {
                for (cell, column) in cells.iter().zip(columns) {
                    self.member(cell, text, place, record, std::slice::from_ref(column), &[]);
                }
            }
            _ => self.member(item, text, place, record, &[], &[]),
        }
        record
    }

    /// Adds a value to `record`, or under it. `columns` are the names that its object lists.
    fn member(
        &mut self,
        member: &Literal,
        text: &str,
        place: Place,
        record: usize,
        path: &[String],
        columns: &[String],
    ) {
        let bytes = place(member.bytes.start)..place(member.bytes.end);
        match &member.shape {
            Shape::Object(members) => {
                let columns = members
                    .iter()
                    .filter(|(key, _)| is_column_list(key))
                    .find_map(|(_, it)| names(it));
                let is_object = |it: &Literal| matches!(it.shape, Shape::Object(_));
                let is_by_id = members.len() > 1
                    && members.iter().all(|(_, it)| is_object(it))
                    && are_alike(members);
                for (key, member) in members {
                    if is_by_id {
                        let item = self.item(member, text, place, record, path, &[]);
                        let name = Field::new(
                            &[],
                            key,
                            Language::English,
                            self.records[item].bytes.clone(),
                        );
                        self.records[item].fields.insert(0, name);
                    } else if !is_column_list(key) || columns.is_none() {
                        let path =
                            [&path[path.len().saturating_sub(1)..], &[label_words(key)]].concat();
                        self.member(
                            member,
                            text,
                            place,
                            record,
                            &path,
                            columns.as_deref().unwrap_or_default(),
                        );
                    }
                }
            }
            Shape::List(items) => {
                let is_row = |it: &Literal| matches!(it.shape, Shape::List(_) | Shape::Object(_));
                let first_row = items
                    .first()
                    .and_then(names)
                    .filter(|_| items.len() > 1 && items.get(1).and_then(names).is_none());
                let columns = first_row.as_deref().unwrap_or(columns);
                let items = &items[usize::from(first_row.is_some())..];
                if !path.is_empty() || items.iter().all(is_row) {
                    let label =
                        format!("number of {}", path.last().map_or("results", String::as_str));
                    let count =
                        Field::new(&[label], &items.len().to_string(), Language::English, bytes);
                    let name =
                        Phrase::english(path.last().map_or("results", String::as_str)).word_keys();
                    self.records[record].fields.push(Field { is_count: true, name, ..count });
                }
                for item in items {
                    if is_row(item) {
                        self.item(item, text, place, record, path, columns);
                    } else {
                        self.member(item, text, place, record, path, &[]);
                    }
                }
            }
            Shape::Text(value)
                if value.len() > VALUE_BYTES
                    || value.contains('\n')
                    || value.starts_with(['{', '[']) =>
            {
                let offsets = offsets_of_string(text, member.bytes.clone());
                let place = |at: usize| place(offsets[at.min(offsets.len() - 1)]);
                self.nesting += 1;
                self.text(value, &place, record);
                self.nesting -= 1;
            }
            Shape::Text(value) => {
                let language = Language::of(value).unwrap_or(self.usual);
                self.records[record].fields.push(Field::new(path, value, language, bytes));
            }
            // An unknown value supports no claim.
            _ => {
                let field =
                    member.scalar().map(|value| Field::new(path, value, Language::English, bytes));
                self.records[record].fields.extend(field);
            }
        }
    }
}
