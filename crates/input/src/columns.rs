//! An object's members, parsed once, and which field of the job each has been given to.

use serde_json::{Map, Value};

use crate::adapter::Holds;
use crate::choice::{self, ColumnChoice};
use crate::object::{Content, Object};
use crate::reader::{Reader, field_named_like};

/// One member of an object, or one cell of a row.
pub struct Column<'a> {
    pub name: &'a str,
    /// Null if it could not be parsed, which `fault` then explains.
    pub value: Value,
    pub fault: Option<String>,
    /// `None` for a place inside a member, which only `--map` names.
    pub content: Option<&'a Content>,
    /// The field that it was given to. The other columns are kept as they are.
    pub field: Option<&'static str>,
    /// What adapters say that a member of this name may hold.
    pub holds: Vec<Holds>,
    /// The field whose name it has, in any spelling.
    named_like: Option<&'static str>,
}

pub struct Columns<'a> {
    pub all: Vec<Column<'a>>,
    map: &'a [ColumnChoice],
}

impl<'a> Column<'a> {
    fn of_member(name: &'a str, content: &'a Content, reader: &Reader) -> Self {
        let parsed = content.value(&reader.limits);
        let named_like = field_named_like(name);
        Column {
            name,
            fault: parsed.as_ref().err().cloned(),
            value: parsed.unwrap_or_default(),
            content: Some(content),
            field: None,
            holds: if named_like.is_some() { Vec::new() } else { reader.format.holds(name) },
            named_like,
        }
    }

    /// A place inside a member, to which a dotted path in `--map` leads.
    fn at_path(path: &'a str, value: Value) -> Self {
        Self {
            name: path,
            value,
            fault: None,
            content: None,
            field: None,
            holds: Vec::new(),
            named_like: None,
        }
    }

    /// Whether it is a member that no field has taken.
    pub fn is_unused(&self) -> bool {
        self.field.is_none() && self.content.is_some()
    }

    pub fn is_cell(&self) -> bool {
        matches!(self.content, Some(Content::Cell(_)))
    }

    pub fn is_blank_cell(&self) -> bool {
        self.content.is_some_and(Content::is_blank_cell)
    }

    /// Whether it holds anything. Settings do not count: OpenAI's Responses has them under `text`.
    fn is_filled(&self) -> bool {
        let is_settings = self.value.get("format").or(self.value.get("verbosity")).is_some();
        (!self.value.is_null() || self.fault.is_some()) && !(self.name == "text" && is_settings)
    }
}

impl<'a> Columns<'a> {
    pub fn new(object: &'a Object, reader: &'a Reader) -> Self {
        let members =
            object.0.iter().map(|(name, content)| Column::of_member(name, content, reader));
        let mut columns = Self { all: members.collect(), map: &reader.map };
        for choice in reader.map.iter().filter(|choice| !choice.column.is_empty()) {
            if !columns.all.iter().any(|column| choice.names(column.name))
                && let Some(value) = choice::find(&columns.to_value(), &choice.column)
            {
                columns.all.push(Column::at_path(&choice.column, value));
            }
        }
        // A column that `--map` gives to one field is not also guessed to be another.
        for column in &mut columns.all {
            if reader.map.iter().any(|choice| choice.key.is_none() && choice.names(column.name)) {
                column.holds.clear();
                column.named_like = None;
            }
        }
        columns
    }

    pub fn to_value(&self) -> Value {
        Map::from_iter(self.all.iter().map(|column| (column.name.to_owned(), column.value.clone())))
            .into()
    }

    /// Whether `--map` names the field, which then takes no other column.
    pub fn is_mapped(&self, field: &str) -> bool {
        self.map.iter().any(|choice| choice.field == field && choice.key.is_none())
    }

    /// Whether `--map FIELD=` asks to go on without it.
    pub fn leaves_out(&self, field: &str) -> bool {
        self.map.iter().any(|choice| choice.field == field && choice.column.is_empty())
    }

    /// The columns that `--map` gives to the field, or else those of its own name. Of several, the
    /// filled ones come before the empty, and the exact spelling before another.
    pub fn named(&self, field: &str) -> Vec<usize> {
        let choices =
            || self.map.iter().filter(|choice| choice.field == field && choice.key.is_none());
        let rank = |column: &Column| {
            let exact_name = if self.is_mapped(field) {
                choices().find(|choice| choice.names(column.name))?.column.as_str()
            } else {
                column.named_like.filter(|like| *like == field)?
            };
            let is_exact = exact_name == column.name;
            Some((column.is_filled(), is_exact))
        };
        let best = self.all.iter().filter_map(rank).max();
        // Every source counts, however `--map` spells its column.
        let takes_all = field == "evidence" && self.is_mapped(field);
        let is_taken = |rank: Option<_>| rank.is_some() && (takes_all || rank == best);
        (0..self.all.len()).filter(|at| is_taken(rank(&self.all[*at]))).collect()
    }

    pub fn has_filled(&self, field: &str) -> bool {
        self.named(field).into_iter().any(|at| self.all[at].is_filled())
    }

    /// The columns not yet given to a field whose names say that they may hold this.
    pub fn likely(&self, holds: Holds) -> Vec<usize> {
        let fits = |column: &Column| {
            column.field.is_none() && column.holds.contains(&holds) && column.is_filled()
        };
        (0..self.all.len()).filter(|at| fits(&self.all[*at])).collect()
    }

    /// Records that the column at `at` holds `field`.
    pub fn assign(&mut self, at: usize, field: &'static str) {
        self.all[at].field = Some(field);
    }

    /// Each field that has a column, and the name of that column.
    pub fn used(&self) -> Vec<(&'static str, String)> {
        self.all.iter().filter_map(|column| Some((column.field?, column.name.to_owned()))).collect()
    }

    pub fn unused(&self) -> impl Iterator<Item = &Column<'a>> {
        self.all.iter().filter(|column| column.is_unused())
    }
}

impl<'a> std::ops::Index<usize> for Columns<'a> {
    type Output = Column<'a>;

    fn index(&self, at: usize) -> &Column<'a> {
        &self.all[at]
    }
}
