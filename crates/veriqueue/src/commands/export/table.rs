//! Reports as the rows of a spreadsheet.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use veriqueue_model::{Finding, Report};
use veriqueue_store::ExportedFields;

use crate::sheet::Sheet;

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
    ("checks", |row| per_finding(row, |finding| finding.check.to_string())),
    ("quotes", |row| per_finding(row, |finding| finding.span.text.clone())),
    ("against", |row| {
        per_finding(row, |finding| {
            or_blank(finding.against.as_ref().map(|against| &against.span.text))
        })
    }),
    ("explanations", |row| per_finding(row, |finding| finding.explanation.clone())),
    ("skipped", |row| {
        Vec::from_iter(row.report.skipped.iter().map(|skipped| skipped.check.as_str())).join(" ")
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
    ("checked", |row| {
        Vec::from_iter(row.report.checked.iter().map(|check| check.as_str())).join(" ")
    }),
    ("fields", |row| as_json(&row.report.fields)),
    ("ended_at", |row| row.fields.ended_at.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true)),
    ("kinds", |row| per_finding(row, |finding| finding.kind.replace('\n', " "))),
    ("severities", |row| per_finding(row, |finding| finding.severity.to_string())),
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
fn per_finding(row: &Exported, part: impl Fn(&Finding) -> String) -> String {
    Vec::from_iter(row.report.findings.iter().map(part)).join("\n")
}

pub fn is_own_column(name: &str) -> bool {
    COLUMNS.iter().any(|(own, _)| own.eq_ignore_ascii_case(name.trim()))
}

/// The corpus's other columns and the keys of its metadata, each under its heading.
fn corpus_cells(report: &Report) -> impl Iterator<Item = (String, &Value)> {
    let fields = report.fields.iter().map(|(name, value)| {
        let heading = if is_own_column(name) { format!("fields.{name}") } else { name.clone() };
        (heading, value)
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
        let corpus_cell =
            |heading: &String| match of_corpus.iter().find(|(name, _)| name == heading) {
                None | Some((_, Value::Null)) => String::new(),
                Some((_, Value::String(text))) => text.clone(),
                Some((_, value)) => value.to_string(),
            };
        let own_cells = COLUMNS.iter().map(|(_, own_cell)| own_cell(row));
        own_cells.chain(self.0.iter().map(corpus_cell)).collect()
    }
}
