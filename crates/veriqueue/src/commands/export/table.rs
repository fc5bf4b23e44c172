//! Reports as the rows of a spreadsheet, and those rows read back.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::Context;
use serde::Serialize;
use serde_json::{Map, Value, json};
use veriqueue_corpus::TableRow;
use veriqueue_model::{Finding, Report};
use veriqueue_store::ExportedFields;
use veriqueue_summary::Row;

use crate::sheet::{Sheet, unguarded};

/// Any further ones are only in the cells `fields` and `metadata`.
const MOST_CORPUS_COLUMNS: usize = 200;

/// What one row is made from.
pub struct Exported {
    pub report: Report,
    pub fields: ExportedFields,
    /// Empty if the job was erased.
    pub text: String,
}

type Column = (&'static str, fn(&Exported) -> String);

/// Programs may read these by position, so new ones go at the end.
const COLUMNS: [Column; 33] = [
    ("batch", |row| row.report.batch.clone()),
    ("id", |row| row.report.id.clone()),
    ("state", |row| row.report.state.to_string()),
    ("verdict", |row| row.report.verdict.to_string()),
    ("serve", |row| row.report.serve.to_string()),
    ("disposition", |row| row.report.disposition.to_string()),
    ("revision", |row| row.report.revision.to_string()),
    ("findings", |row| row.report.findings.len().to_string()),
    ("severity", |row| or_blank(row.report.worst_severity())),
    ("checks", |row| each(row, |found| found.check.to_string())),
    ("quotes", |row| each(row, |found| found.span.text.clone())),
    ("against", |row| each(row, |found| or_blank(found.against.as_ref().map(|it| &it.span.text)))),
    ("explanations", |row| each(row, |found| found.explanation.clone())),
    ("skipped", |row| {
        Vec::from_iter(row.report.skipped.iter().map(|it| it.check.as_str())).join(" ")
    }),
    ("error_reason", |row| or_blank(row.report.error.as_ref().map(|error| error.reason))),
    ("error_message", |row| or_blank(row.report.error.as_ref().map(|error| &error.message))),
    ("revised_text", |row| or_blank(row.report.revised_text.as_ref())),
    ("content_type", |row| or_blank(row.report.content_type.as_ref())),
    ("generation_id", |row| or_blank(row.report.generation_id.as_ref())),
    ("judge", |row| or_blank(row.report.judge.as_ref())),
    ("calls", |row| row.report.usage.calls.to_string()),
    ("cost_usd", |row| or_blank(row.report.usage.cost_usd.map(|usd| format!("{usd:.6}")))),
    ("metadata", |row| as_json(&row.report.metadata)),
    ("text", |row| row.text.clone()),
    ("checked", |row| Vec::from_iter(row.report.checked.iter().map(|it| it.as_str())).join(" ")),
    ("fields", |row| as_json(&row.report.fields)),
    ("ended_at", |row| row.fields.ended_at.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true)),
    ("kinds", |row| each(row, |found| found.kind.replace('\n', " "))),
    ("severities", |row| each(row, |found| found.severity.to_string())),
    ("decision", |row| or_blank(row.report.decision)),
    ("profile", |row| or_blank(row.report.profile.as_ref())),
    ("sample_weight", |row| or_blank(row.fields.sample_weight)),
    ("text_sha256", |row| row.report.text_sha256.clone()),
];

fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn as_json(value: &impl Serialize) -> String {
    or_blank(serde_json::to_string(value).ok())
}

/// A line of the cell for each finding.
fn each(row: &Exported, part: impl Fn(&Finding) -> String) -> String {
    Vec::from_iter(row.report.findings.iter().map(part)).join("\n")
}

fn is_own_column(name: &str) -> bool {
    COLUMNS.iter().any(|(own, _)| own.eq_ignore_ascii_case(name.trim()))
}

/// The corpus's other columns and the keys of its metadata, each under its heading.
fn corpus_cells(report: &Report) -> impl Iterator<Item = (String, &Value)> {
    let fields = report.fields.iter().map(|(name, value)| match is_own_column(name) {
        true => (format!("fields.{name}"), value),
        false => (name.clone(), value),
    });
    let metadata = report.metadata.as_object().into_iter().flatten();
    fields.chain(metadata.map(|(key, value)| (format!("metadata.{key}"), value)))
}

/// The headings that come after the report's own.
#[derive(Default)]
pub struct CorpusColumns(BTreeSet<String>);

impl CorpusColumns {
    pub fn add(&mut self, report: &Report) {
        for (heading, _) in corpus_cells(report) {
            if self.0.len() < MOST_CORPUS_COLUMNS {
                self.0.insert(heading);
            }
        }
    }

    pub fn start_sheet<W: Write>(&self, out: W) -> io::Result<Sheet<W>> {
        let own = COLUMNS.iter().map(|(name, _)| *name);
        Sheet::new(out, own.chain(self.0.iter().map(String::as_str)))
    }

    pub fn cells(&self, row: &Exported) -> Vec<String> {
        let of_corpus: Vec<_> = corpus_cells(&row.report).collect();
        let cell = |heading: &String| match of_corpus.iter().find(|(name, _)| name == heading) {
            None | Some((_, Value::Null)) => String::new(),
            Some((_, Value::String(text))) => text.clone(),
            Some((_, value)) => value.to_string(),
        };
        COLUMNS.iter().map(|(_, cell)| cell(row)).chain(self.0.iter().map(cell)).collect()
    }
}

/// What a summary needs of an exported row. A column that somebody added counts as the corpus's.
pub fn read_row(row: &TableRow) -> anyhow::Result<Row> {
    let cell = |name| row.cell(name).map(unguarded).filter(|cell| !cell.is_empty());
    let lines = |name| cell(name).unwrap_or_default().lines();
    // A spreadsheet may save a decimal comma.
    let number = |name| {
        let parsed = cell(name).map(|cell| cell.replace(',', ".").parse::<f64>()).transpose();
        parsed.with_context(|| format!("`{name}` is no number"))
    };
    let object = |name| cell(name).and_then(|cell| serde_json::from_str::<Map<_, _>>(cell).ok());

    let mut findings = Vec::new();
    let mut kinds = lines("kinds");
    let mut severities = lines("severities");
    for check in lines("checks") {
        findings.push(json!({
            "check": check,
            "kind": kinds.next().unwrap_or_default(),
            "severity": severities.next().or(cell("severity")),
            "explanation": "",
            "span": { "start": 0, "end": 0, "text": "" },
        }));
    }
    let mut fields = object("fields").unwrap_or_default();
    for (heading, value) in &row.cells {
        if !is_own_column(heading) && !value.trim().is_empty() {
            let name = heading.strip_prefix("fields.").unwrap_or(heading);
            fields.insert(unguarded(name).into(), unguarded(value).into());
        }
    }
    let checked = Vec::from_iter(cell("checked").unwrap_or_default().split_whitespace());
    let is_erased = row.cell("text") == Some("");
    let results = checked.iter().filter(|_| !is_erased).map(|check| (check.to_string(), json!({})));
    let report = json!({
        "batch": cell("batch"),
        "id": cell("id"),
        "revision": number("revision")?.map(|revision| revision as i32),
        "state": cell("state"),
        "verdict": cell("verdict"),
        "decision": cell("decision"),
        "error": cell("error_reason").map(|reason| json!({ "reason": reason, "message": cell("error_message").unwrap_or_default() })),
        "ended_at": cell("ended_at"),
        "sample_weight": number("sample_weight")?,
        "findings": findings,
        "results": Map::from_iter(results),
        "checked": checked,
        "skipped": Vec::from_iter(lines("skipped")),
        "text_sha256": cell("text_sha256").unwrap_or_default(),
        "judge": cell("judge"),
        "usage": { "cost_usd": number("cost_usd")? },
        "fields": fields,
        "profile": cell("profile"),
        "content_type": cell("content_type"),
        "generation_id": cell("generation_id"),
        "metadata": object("metadata"),
    });
    let mut read: Row = serde_json::from_value(report)?;
    read.lacks_quotes = true;
    Ok(read)
}
