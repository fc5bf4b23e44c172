//! Which column holds which field of a job.

use crate::ColumnChoice;

/// Each field, with the names that Ragas and DeepEval give it. `messages` is a chat log, which
/// stands for the text, the history and the question at once.
pub(crate) const FIELDS: [(&str, &[&str]); 16] = [
    ("id", &[]),
    ("batch", &[]),
    ("text", &["response", "answer", "actual_output"]),
    ("messages", &[]),
    ("evidence", &["retrieved_contexts", "contexts", "retrieval_context", LAST_RESORT]),
    ("history", &[]),
    ("question", &["user_input", "input"]),
    ("checks", &[]),
    ("stakes", &[]),
    ("profile", &[]),
    ("priority", &[]),
    ("expires_at", &[]),
    ("owner", &[]),
    ("content_type", &[]),
    ("generation_id", &[]),
    ("metadata", &[]),
];

/// DeepEval's `context` is the ideal source and not the retrieved one, so it yields to any other.
const LAST_RESORT: &str = "context";

/// A message lists no more columns than this.
const MOST_LISTED: usize = 40;

/// `Actual Output` and `actualOutput` are both `actual_output`.
fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.trim().chars().filter(|c| !matches!(c, ' ' | '-' | '_')).flat_map(char::to_lowercase)
    }
    // `_id` and `_text` are a database's own, and stand beside the real ones.
    a.starts_with('_') == b.starts_with('_') && letters(a).eq(letters(b))
}

/// The field that a column of this name is a candidate for.
pub(crate) fn field_for(name: &str, map: &[ColumnChoice]) -> Option<&'static str> {
    let chosen = |choice: &&ColumnChoice| !name.is_empty() && same_name(&choice.column, name);
    if let Some(choice) = map.iter().find(chosen) {
        return Some(choice.field);
    }
    let is_named = |field, aliases: &[&str]| {
        same_name(field, name) || aliases.iter().any(|alias| same_name(alias, name))
    };
    let (field, _) = FIELDS.into_iter().find(|(field, aliases)| is_named(field, aliases))?;
    let is_taken = |choice: &ColumnChoice| {
        choice.field == field
            || (gives_text(choice.field) && gives_text(field) && choice.names_a_column())
    };
    (!map.iter().any(is_taken)).then_some(field)
}

fn gives_text(field: &str) -> bool {
    matches!(field, "text" | "messages")
}

impl ColumnChoice {
    fn names_a_column(&self) -> bool {
        !self.column.is_empty()
    }

    pub(crate) fn is_met_by(&self, columns: &[Column]) -> bool {
        !self.names_a_column() || columns.iter().any(|column| same_name(&self.column, &column.name))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Column {
    pub name: String,
    pub is_null: bool,
}

/// The meaning of one set of columns.
#[derive(Default)]
pub(crate) struct Mapping {
    pub columns: Vec<Column>,
    /// The field that each column holds, if any.
    pub fields: Vec<Option<&'static str>>,
    /// Why these columns make no job.
    pub fault: Option<String>,
}

impl Mapping {
    pub fn new(columns: Vec<Column>, map: &[ColumnChoice]) -> Self {
        let fields = columns.iter().map(|column| field_for(&column.name, map)).collect();
        let mut mapping = Self { columns, fields, fault: None };
        for (field, _) in FIELDS.into_iter().filter(|(field, _)| *field != "messages") {
            mapping.settle(field, map);
        }
        if mapping.fault.is_none() && !mapping.used().any(|(field, _)| gives_text(field)) {
            let found = mapping.found();
            let fault =
                format!("no column holds the `text`; name it with --map text=COLUMN. {found}");
            mapping.fault = Some(fault);
        }
        mapping
    }

    /// Leaves `field` with its best candidate, or notes that several are as good.
    fn settle(&mut self, field: &str, map: &[ColumnChoice]) {
        let competes = |other: &str| other == field || (gives_text(other) && gives_text(field));
        let mut rivals: Vec<_> =
            (0..self.fields.len()).filter(|&at| self.fields[at].is_some_and(competes)).collect();
        let rank = |at: usize| {
            let Column { name, is_null } = &self.columns[at];
            let is_spelt_as_chosen = map.iter().any(|choice| choice.column == *name);
            (is_spelt_as_chosen, !is_null, !same_name(name, LAST_RESORT))
        };
        let Some(best) = rivals.iter().map(|&at| rank(at)).max() else { return };
        for at in rivals.extract_if(.., |at| rank(*at) < best) {
            self.fields[at] = None;
        }
        if rivals.len() == 1 {
            return;
        }
        let all_null = self.columns[rivals[0]].is_null;
        if !all_null && self.fault.is_none() {
            let names = quoted(rivals.iter().map(|&at| &self.columns[at]));
            let found = self.found();
            self.fault = Some(format!(
                "{names} could each be the `{field}`; choose one with --map {field}=COLUMN. {found}"
            ));
        }
        rivals.into_iter().for_each(|at| self.fields[at] = None);
    }

    pub fn found(&self) -> String {
        if self.columns.is_empty() {
            return "There are no columns".into();
        }
        format!("The columns are {}", quoted(self.columns.iter()))
    }

    /// Whether `--map` could make a job of these columns, if they make none as they are.
    pub fn has_unused_columns(&self) -> bool {
        self.fields.contains(&None)
    }

    /// The name under which an unused column is kept, so that it cannot pass for a field.
    pub fn unused_name(name: &str) -> String {
        let is_field = FIELDS.iter().any(|(field, _)| *field == name);
        if is_field { format!("{name} (unused)") } else { name.into() }
    }

    /// Each field that has a column, and the name of that column.
    pub fn used(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.fields
            .iter()
            .zip(&self.columns)
            .filter_map(|(field, column)| Some(((*field)?, &*column.name)))
    }

    pub fn describe(&self) -> String {
        let pair = |(field, name): (&str, &str)| {
            if field == name { field.into() } else { format!("{field}={}", name.escape_debug()) }
        };
        let mut description = self.used().map(pair).collect::<Vec<_>>().join(", ");
        let unused = self.columns.iter().zip(&self.fields).filter(|(_, field)| field.is_none());
        // `expected` is no field of a job, but `eval` reads it.
        let ignored = unused.map(|(column, _)| column).filter(|column| &*column.name != "expected");
        if ignored.clone().next().is_some() {
            description += &format!("; ignoring {}", quoted(ignored));
        }
        description
    }
}

/// Names are cut short: without a header row they would be somebody's text.
fn quoted<'a>(mut columns: impl Iterator<Item = &'a Column>) -> String {
    let quote = |column: &Column| {
        format!("`{}`", column.name.chars().take(40).collect::<String>().escape_debug())
    };
    let names: Vec<_> = columns.by_ref().take(MOST_LISTED).map(quote).collect();
    match columns.count() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
