//! One JSON object whose rows are in an inner list.

use serde_json::Value;
use serde_json::value::RawValue;
use veriqueue_core::Limits;

use crate::adapter::Page;
use crate::choice::ColumnChoice;
use crate::json::{items, members};
use crate::object::{Content, Object};
use crate::reader::Reader;

/// How deep in an object a list of rows is looked for, to suggest it.
const DEEPEST: usize = 3;
/// No path has more steps than this.
const MOST_STEPS: usize = 16;

pub struct InnerRows {
    pub path: String,
    /// The JSON of each. They are not parsed yet, so that a bad one costs only itself.
    pub rows: Vec<String>,
}

impl Reader {
    /// The rows that an object holds, if `--rows` or a format says where they are.
    pub fn inner_rows(&self, object: &Object) -> Option<InnerRows> {
        let path = self.rows_path(object)?;
        let steps: Vec<_> = path.split('.').take(MOST_STEPS).collect();
        // Only an option can ask for what a span's resource says.
        let with_resources = !self.conditions.is_empty() || !self.map.is_empty();
        let mut found = Collector { rows: Vec::new(), with_resources };
        let is_there = found.collect(object, &steps, None);
        // An export of spans may well have none.
        let is_export = self.rows.is_none() && steps.contains(&"*") && path.starts_with("resource");
        (is_there || is_export).then(|| InnerRows { path: path.into(), rows: found.rows })
    }

    /// Whether an object that begins like this holds rows, and so may be larger than a job.
    pub fn may_hold_rows(&self, beginning: &Object) -> bool {
        let last = beginning.0.last().map(|(name, _)| name.as_str());
        let is_cut_in_rows = |page: &&Page| page.path.split('.').next() == last;
        self.rows.is_some()
            || self.format.ask(|adapter| adapter.pages.iter().find(is_cut_in_rows)).is_some()
    }

    fn rows_path(&self, object: &Object) -> Option<&str> {
        if self.rows.is_some() {
            return self.rows.as_deref();
        }
        let fits = |page: &&Page| page.marks.iter().all(|mark| object.get(mark).is_some());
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
                    next.push((format!("{path}."), value));
                }
            }
            level = next;
        }
        None
    }

    fn is_row(&self, item: &Value) -> bool {
        let has_sentence =
            |(_, value): (_, &Value)| value.as_str().is_some_and(crate::prose::is_sentence);
        members(item).any(|(name, value)| self.may_name_text(name) || has_sentence((name, value)))
            || crate::span::Span::read(item, self.format).is_some()
    }
}

struct Collector {
    rows: Vec<String>,
    with_resources: bool,
}

impl Collector {
    /// Says whether the path led to a list. An OTLP `resource` is handed down to the spans under it.
    fn collect(&mut self, object: &Object, steps: &[&str], resource: Option<&str>) -> bool {
        let Some((name, rest)) = steps.split_first() else { return false };
        let Some(Content::Json(json)) = object.get(name) else { return false };
        let resource = match object.get("resource") {
            Some(Content::Json(own)) if self.with_resources => Some(own.get()),
            _ => resource,
        };
        let parse = |json: &RawValue| Object::parse(json.get().as_bytes(), &Limits::NONE).ok();
        let Ok(list) = serde_json::from_str::<Vec<&RawValue>>(json.get()) else {
            return parse(json).is_some_and(|inner| self.collect(&inner, rest, resource));
        };
        match rest {
            [] | ["*"] => {
                self.rows.extend(list.iter().map(|row| with_resource(row.get(), resource)));
                true
            }
            ["*", rest @ ..] => {
                let inner = list.into_iter().filter_map(parse);
                inner.filter(|inner| self.collect(inner, rest, resource)).count() > 0
            }
            [index, rest @ ..] => {
                let inner = index.parse().ok().and_then(|at: usize| parse(list.get(at)?));
                inner.is_some_and(|inner| self.collect(&inner, rest, resource))
            }
        }
    }
}

fn with_resource(row: &str, resource: Option<&str>) -> String {
    /// A larger one would multiply the size of the file.
    const LONGEST: usize = 4096;
    let is_span = row.contains("\"spanId\"") && !row.contains("\"resource\"");
    match (row.strip_prefix('{'), resource.filter(|it| is_span && it.len() <= LONGEST)) {
        (Some(rest), Some(resource)) => format!("{{\"resource\":{resource},{rest}"),
        _ => row.into(),
    }
}
