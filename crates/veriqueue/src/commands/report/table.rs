//! Reads back the rows that `export --format csv` wrote.

use anyhow::Context;
use serde_json::{Map, Value, json};
use veriqueue_corpus::TableRow;
use veriqueue_summary::Row;

use crate::commands::export::table::is_own_column;
use crate::sheet::unguarded;

/// What a summary needs of an exported row.
pub fn read_row(row: &TableRow) -> anyhow::Result<Row> {
    let cell = |name| filled_cell(row, name);
    let checked = Vec::from_iter(cell("checked").unwrap_or_default().split_whitespace());
    let is_erased = row.cell("text") == Some("");
    let mut results = Map::new();
    if !is_erased {
        for check in &checked {
            results.insert(check.to_string(), json!({}));
        }
    }
    let error = cell("error_reason").map(
        |reason| json!({ "reason": reason, "message": cell("error_message").unwrap_or_default() }),
    );
    let report = json!({
        "batch": cell("batch"),
        "id": cell("id"),
        "revision": number(row, "revision")?.map(|revision| revision as i32),
        "state": cell("state"),
        "verdict": cell("verdict"),
        "decision": cell("decision"),
        "error": error,
        "ended_at": cell("ended_at"),
        "sample_weight": number(row, "sample_weight")?,
        "findings": findings(row),
        "results": results,
        "checked": checked,
        "skipped": Vec::from_iter(lines(row, "skipped")),
        "text_sha256": cell("text_sha256").unwrap_or_default(),
        "judge": cell("judge"),
        "usage": { "cost_usd": number(row, "cost_usd")? },
        "fields": corpus_fields(row),
        "profile": cell("profile"),
        "content_type": cell("content_type"),
        "generation_id": cell("generation_id"),
        "metadata": object(row, "metadata"),
    });
    let mut read: Row = serde_json::from_value(report)?;
    read.lacks_quotes = true;
    Ok(read)
}

/// Each of these cells has a line for each finding.
fn findings(row: &TableRow) -> Vec<Value> {
    let mut findings = Vec::new();
    let mut kinds = lines(row, "kinds");
    let mut severities = lines(row, "severities");
    for check in lines(row, "checks") {
        findings.push(json!({
            "check": check,
            "kind": kinds.next().unwrap_or_default(),
            "severity": severities.next().or(filled_cell(row, "severity")),
            "explanation": "",
            "span": { "start": 0, "end": 0, "text": "" },
        }));
    }
    findings
}

/// A column that somebody added counts as the corpus's.
fn corpus_fields(row: &TableRow) -> Map<String, Value> {
    let mut fields = object(row, "fields").unwrap_or_default();
    for (heading, value) in &row.cells {
        if !is_own_column(heading) && !value.trim().is_empty() {
            let name = heading.strip_prefix("fields.").unwrap_or(heading);
            fields.insert(unguarded(name).into(), unguarded(value).into());
        }
    }
    fields
}

fn filled_cell<'a>(row: &'a TableRow, name: &str) -> Option<&'a str> {
    row.cell(name).map(unguarded).filter(|cell| !cell.is_empty())
}

fn lines<'a>(row: &'a TableRow, name: &str) -> std::str::Lines<'a> {
    filled_cell(row, name).unwrap_or_default().lines()
}

fn number(row: &TableRow, name: &str) -> anyhow::Result<Option<f64>> {
    let Some(cell) = filled_cell(row, name) else { return Ok(None) };
    // A spreadsheet may save a decimal comma.
    let number =
        cell.replace(',', ".").parse().with_context(|| format!("`{name}` is no number"))?;
    Ok(Some(number))
}

fn object(row: &TableRow, name: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(filled_cell(row, name)?).ok()
}
