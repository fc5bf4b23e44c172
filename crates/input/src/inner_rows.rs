//! One JSON object whose rows are in an inner list.

use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use veriqueue_model::Limits;

use crate::adapter::{Holds, PageLayout};
use crate::carried::sounds_like_sources;
use crate::choice::ColumnChoice;
use crate::json::{is_one_of, items, members};
use crate::object::{Content, Object};
use crate::reader::Reader;

/// How deep in an object a list of rows is looked for, to suggest it.
const DEEPEST: usize = 3;
/// No path has more steps than this.
const MOST_STEPS: usize = 16;
/// A larger list or object is not handed down to rows, unless its name says that it is a source.
const LONGEST_HANDED_DOWN: usize = 4096;

/// The rows that one object holds, and the path to them.
pub struct InnerRows {
    pub path: String,
    pub rows: Vec<InnerRow>,
}

/// One row, not yet parsed, so that a bad one does not spoil the others.
pub struct InnerRow {
    json: String,
    /// The members that the objects around it hand down, from the nearest.
    outer: Arc<Object>,
}

impl InnerRow {
    /// The row with the outer members that it lacks, such as the passage that its question is on.
    pub fn into_json(self) -> String {
        if self.outer.0.is_empty() {
            return self.json;
        }
        let Ok(mut row) = Object::parse(self.json.as_bytes(), &Limits::NONE) else {
            return self.json;
        };
        row.add_missing(&self.outer);
        row.to_json()
    }
}

impl Reader {
    /// The rows that an object holds, if `--rows` or a format says where they are.
    pub fn inner_rows(&self, object: &Object) -> Option<InnerRows> {
        let path = self.rows_path(object)?;
        let steps: Vec<_> = path.split('.').take(MOST_STEPS).collect();
        let mut found = Collector { rows: Vec::new(), reader: self };
        let is_there = found.collect(object, &steps, &Object::default());
        // An export of spans may well have none.
        let is_export = self.rows.is_none() && steps.contains(&"*") && path.starts_with("resource");
        (is_there || is_export).then(|| InnerRows { path: path.into(), rows: found.rows })
    }

    /// Whether an object that begins like this holds rows, and so may be larger than a job.
    pub fn may_hold_rows(&self, beginning: &Object) -> bool {
        let last = beginning.0.last().map(|(name, _)| name.as_str());
        let is_cut_in_rows = |page: &&PageLayout| page.path.split('.').next() == last;
        self.rows.is_some()
            || self.format.ask(|adapter| adapter.pages.iter().find(is_cut_in_rows)).is_some()
    }

    fn rows_path(&self, object: &Object) -> Option<&str> {
        if self.rows.is_some() {
            return self.rows.as_deref();
        }
        let fits = |page: &&PageLayout| page.marks.iter().all(|mark| object.get(mark).is_some());
        let page = self.format.ask(|adapter| adapter.pages.iter().find(fits))?;
        // One item of a list may be chosen as the text, which makes the object itself the row.
        let list = page.marks[page.marks.len() - 1];
        let picks_item = |choice: &ColumnChoice| {
            choice.starts_at(list) && (choice.field == "evidence" || !choice.column.contains('*'))
        };
        let has_text = self.map.iter().any(picks_item)
            || object.0.iter().any(|(name, _)| self.may_name_text(name));
        (!has_text).then_some(page.path)
    }

    /// The inner list whose items would make jobs, for an object that makes none itself.
    pub(crate) fn suggest_rows(&self, row: &Value) -> Option<String> {
        let mut level = vec![(String::new(), row)];
        for _ in 0..DEEPEST {
            let mut next = Vec::new();
            for (path, object) in level {
                for (name, value) in members(object) {
                    let path = format!("{path}{name}");
                    if items(value).first().is_some_and(|first| self.is_row(first)) {
                        return Some(path);
                    }
                    next.push(match items(value).first() {
                        Some(first) => (format!("{path}.*."), first),
                        None => (format!("{path}."), value),
                    });
                }
            }
            level = next;
        }
        None
    }

    fn is_row(&self, item: &Value) -> bool {
        let may_be_text = |(name, value): (&String, &Value)| {
            self.may_name_text(name) || value.as_str().is_some_and(crate::prose::is_sentence)
        };
        members(item).any(may_be_text) || self.format.span(item).is_some()
    }
}

/// Follows a path through an object, and gathers the rows at its end.
struct Collector<'a> {
    rows: Vec<InnerRow>,
    reader: &'a Reader,
}

impl Collector<'_> {
    /// Says whether the path led to a list.
    fn collect(&mut self, object: &Object, steps: &[&str], further_out: &Object) -> bool {
        let Some((name, rest)) = steps.split_first() else { return false };
        let Some(Content::Json(json)) = object.get(name) else { return false };
        let mut outer = self.handed_down(object, name);
        outer.add_missing(further_out);
        let parse = |json: &RawValue| Object::parse(json.get().as_bytes(), &Limits::NONE).ok();
        let Ok(list) = serde_json::from_str::<Vec<&RawValue>>(json.get()) else {
            return parse(json).is_some_and(|inner| self.collect(&inner, rest, &outer));
        };
        match rest {
            [] | ["*"] => {
                let outer = Arc::new(outer);
                let row =
                    |row: &&RawValue| InnerRow { json: row.get().into(), outer: outer.clone() };
                self.rows.extend(list.iter().map(row));
                true
            }
            ["*", rest @ ..] => {
                let mut is_there = false;
                for inner in list.into_iter().filter_map(parse) {
                    is_there |= self.collect(&inner, rest, &outer);
                }
                is_there
            }
            [index, rest @ ..] => {
                let inner = index.parse().ok().and_then(|at: usize| parse(list.get(at)?));
                inner.is_some_and(|inner| self.collect(&inner, rest, &outer))
            }
        }
    }

    /// The members of an object that each row in its member `list` inherits.
    fn handed_down(&self, object: &Object, list: &str) -> Object {
        let reader = self.reader;
        // In a known export, only an option can ask for what a span's resource says.
        let has_options = !reader.conditions.is_empty() || !reader.map.is_empty();
        let is_wanted = |name: &str| match reader.rows {
            Some(_) => name != list && !is_one_of(name, "id") && !reader.may_name_text(name),
            None => name == "resource" && has_options,
        };
        let is_for_sources =
            |holds: &Holds| matches!(holds, Holds::Retrieved | Holds::Documents | Holds::Results);
        let mut outer = Object::default();
        let mut room = reader.limits.job_bytes / 2;
        for (name, content) in object.0.iter().filter(|(name, _)| is_wanted(name)) {
            let Content::Json(json) = content else { continue };
            let may_be_source = json.get().starts_with('"')
                || sounds_like_sources(name)
                || reader.format.holds(name).iter().any(is_for_sources);
            let size = json.get().len();
            if size <= room && (may_be_source || size <= LONGEST_HANDED_DOWN) {
                room -= size;
                outer.0.push((name.clone(), content.clone()));
            } else if may_be_source {
                outer.0.push(("unread_sources".into(), Content::json(name)));
            }
        }
        outer
    }
}
