//! Gives a table's cell the type that its field needs.

use serde_json::Value;

use crate::python;
use crate::record::Content;

/// What an empty cell under `evidence` becomes. The space tells it from a list that was written out.
pub(crate) const BLANK_EVIDENCE: &str = "[ ]";

/// The JSON for a column that holds `field`; `None` for an empty cell.
pub(crate) fn to_json(name: &str, content: &Content, field: Option<&str>) -> Option<String> {
    match (content, field) {
        (Content::Cell(cell), Some("evidence")) if cell.trim().is_empty() => {
            Some(BLANK_EVIDENCE.into())
        }
        (Content::Cell(cell), _) if cell.trim().is_empty() => None,
        (Content::Cell(cell), _) => Some(typed(cell, field).to_string()),
        // A list that went through a CSV file on its way here is a string by now.
        (Content::Json(json), Some(list @ ("evidence" | "history" | "messages")))
            if name != list || list == "messages" =>
        {
            let cell = serde_json::from_str::<String>(json.get());
            Some(cell.map_or_else(|_| json.get().into(), |cell| typed(&cell, field).to_string()))
        }
        (Content::Json(json), _) => Some(json.get().into()),
    }
}

fn typed(cell: &str, field: Option<&str>) -> Value {
    match field {
        Some("text" | "question") => cell.into(),
        Some("evidence") => structure(cell).filter(is_sources).unwrap_or_else(|| cell.into()),
        Some("checks") => structure(cell).unwrap_or_else(|| {
            cell.split([',', ';', '|', ' ']).filter(|word| !word.is_empty()).collect()
        }),
        Some("history" | "messages" | "metadata") | None => {
            structure(cell).unwrap_or_else(|| cell.into())
        }
        Some(_) => label(cell).into(),
    }
}

/// pandas writes the id 17 as `17.0` once its column has a gap.
pub(crate) fn label(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_suffix(".0").filter(|whole| whole.parse::<i128>().is_ok()).unwrap_or(cell)
}

/// A list or an object, written as JSON or by Python.
fn structure(cell: &str) -> Option<Value> {
    let cell = cell.trim();
    if !cell.starts_with(['[', '{', '(']) {
        return None;
    }
    serde_json::from_str(cell).ok().or_else(|| python::literal(cell))
}

/// A source can itself be JSON, or start with `[1]`; then the whole cell is one source.
fn is_sources(value: &Value) -> bool {
    let is_source = |item: &Value| item.is_string() || item["text"].is_string();
    value.as_array().is_some_and(|items| items.iter().all(is_source))
}
