//! A row of a file as a message that says the same, for a person to mend.

use serde_json::{Map, Value, json};
use veriqueue_model::JOB_FIELDS;

use crate::adapter::Holds;
use crate::columns::{Column, Columns};
use crate::documents::list_in;
use crate::draft::{check_names, typed};
use crate::json::one_or_many;
use crate::object::Object;
use crate::reader::Reader;
use crate::row::ParsedRow;

/// The member that marks a restated row whose cells may be misplaced or missing, and its value.
pub const UNSURE: [&str; 2] =
    ["NOT READ WHOLE", "Put each field right against what came, and then remove this one."];

impl Reader {
    /// Each column goes under the name of the field that it holds, so no header or `--map` is
    /// needed to read it. A faulty value stays, or a mended copy could pass for lack of it.
    pub fn restate(&self, row: &Object) -> Option<Value> {
        let mut columns = Columns::new(row, self);
        if columns.all.iter().any(|column| column.fault.is_some()) {
            return None;
        }
        let whole = columns.to_value();
        // Reading the row is what gives each column to its field.
        ParsedRow::read(row, &mut columns, &whole, self);
        let mut message = Map::new();
        let mut evidence = Vec::new();
        let mut metadata = Map::new();
        for column in &columns.all {
            let choices = self.map.iter().filter(|choice| choice.names(column.name));
            let keys: Vec<_> = choices.filter_map(|choice| choice.key.clone()).collect();
            metadata.extend(keys.iter().map(|key| (key.clone(), typed(column))));
            let name = match column.field {
                Some("evidence") if !column.holds.contains(&Holds::Calls) => {
                    let list = list_in(&column.value).unwrap_or_else(|| column.value.clone());
                    evidence.push(if column.is_blank_cell() { json!([]) } else { list });
                    continue;
                }
                _ if column.value.is_null() => continue,
                Some(field) if is_renamed(field, column) => field.into(),
                None if column.content.is_none() || !keys.is_empty() => continue,
                None if JOB_FIELDS.contains(&column.name) => format!("{} (unused)", column.name),
                _ => column.name.into(),
            };
            // The reader refuses two columns for one field, and neither may hide the other here.
            let name = if message.contains_key(&name) { column.name.into() } else { name };
            message.insert(name, restated_value(column));
        }
        if let Some(all) = evidence.into_iter().reduce(concatenated) {
            message.insert("evidence".into(), all);
        }
        if !metadata.is_empty() {
            message.entry("metadata").or_insert(json!({})).as_object_mut()?.extend(metadata);
        }
        Some(message.into())
    }
}

/// One list of the items of both. A value that is no list counts as one item.
fn concatenated(first: Value, second: Value) -> Value {
    [one_or_many(&first), one_or_many(&second)].concat().into()
}

/// Whether the column takes its field's name. A model's reply, a trace and a list of calls are
/// recognised only under their own names, so they keep those.
fn is_renamed(field: &str, column: &Column) -> bool {
    match field {
        "text" => column.value.is_string() || column.holds.is_empty(),
        "messages" => column.name != "spans" && typed(column).is_array(),
        "evidence" => false,
        _ => true,
    }
}

fn restated_value(column: &Column) -> Value {
    let digits = column.content.filter(|_| column.is_cell()).and_then(|cell| cell.digits());
    match (column.field, typed(column)) {
        (Some("text" | "question"), _) => column.value.clone(),
        (Some("checks"), Value::String(cell)) if column.is_cell() => check_names(&cell).collect(),
        (Some(_), Value::String(cell)) if column.is_cell() => digits.unwrap_or(cell.trim()).into(),
        (_, value) => value,
    }
}
