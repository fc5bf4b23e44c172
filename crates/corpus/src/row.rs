//! What the reader gives for each row, and how a record becomes it.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use veriqueue_core::{DEFAULT_BATCH, Failure, Job, JobKey, Limits, Rejection, sha256_hex};

use crate::columns::Mapping;
use crate::record::{Content, Record, invalid};
use crate::{cell, chat};

/// One row of a corpus.
#[derive(Debug, Clone)]
pub struct Row {
    pub place: Place,
    /// What came, cut at the size limit.
    pub raw: Vec<u8>,
    /// A rejection's message starts with the place. It always has `remains`, whose key is the
    /// row's own if that could be read, else a hash of `raw`.
    pub job: Result<Job, Rejection>,
}

/// Where a row starts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub(crate) file: Arc<str>,
    pub(crate) position: Position,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    WholeFile,
    Line(u64),
    /// A JSON array is often one long line, where the line alone would not help.
    Item {
        line: u64,
        item: u64,
    },
    Row(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        match self.position {
            Position::WholeFile => Ok(()),
            Position::Line(line) => write!(f, ", line {line}"),
            Position::Item { line, item } => write!(f, ", line {line}, item {item}"),
            Position::Row(row) => write!(f, ", row {row}"),
        }
    }
}

impl Row {
    /// The job, or what could be read of a rejected one.
    pub fn job_or_remains(&self) -> &Job {
        match &self.job {
            Ok(job) => job,
            Err(rejection) => rejection.remains.as_ref().expect("a rejected row has remains"),
        }
    }

    pub(crate) fn new(file: Arc<str>, record: Record, mapping: &Mapping, limits: &Limits) -> Self {
        let place = Place { file, position: record.position };
        let fault = record.fault.clone().or_else(|| mapping.fault.as_ref().map(invalid));
        let job = match fault.map_or_else(|| members(&record, mapping).map_err(invalid), Err) {
            Ok(members) => Job::parse(&object(&members), limits),
            Err(failure) => Err(Rejection { failure, remains: None }),
        };
        let job = job.map_err(|Rejection { failure, remains }| Rejection {
            failure: Failure::new(failure.reason, format!("{place}: {}", failure.message)),
            remains: remains.or_else(|| Some(Box::new(bare_job(&record, mapping)))),
        });
        Self { place, raw: record.raw, job }
    }
}

/// The names and JSON values of the job that a record stands for.
fn members(record: &Record, mapping: &Mapping) -> Result<Vec<(String, String)>, String> {
    let mut members = Vec::new();
    let mut log = None;
    for ((name, content), field) in record.columns.iter().zip(&mapping.fields) {
        let Some(json) = cell::to_json(name, content, *field) else { continue };
        match *field {
            Some("text") if is_pandas_column(&json) => {
                return Err(
                    "this object holds columns, not a row; save with to_json(orient=\"records\")"
                        .into(),
                );
            }
            Some("messages") => log = Some((name, json)),
            Some("history") if name != "history" => {
                members.push(("history".into(), chat::as_history(&json).unwrap_or(json)));
            }
            Some(field) => members.push((field.into(), json)),
            None => members.push((Mapping::unused_name(name), json)),
        }
    }
    if let Some((name, json)) = log {
        let said = chat::split(&json).map_err(|why| format!("`{}` {why}", name.escape_debug()))?;
        for (field, value) in said {
            if !members.iter().any(|(name, json)| name == field && json != "null") {
                members.retain(|(name, _)| name != field);
                members.push((field.into(), value.to_string()));
            }
        }
    }
    drop_needless_blank_evidence(&mut members);
    Ok(members)
}

/// By default pandas writes each column as an object, from the row's index to its value.
fn is_pandas_column(json: &str) -> bool {
    json.strip_prefix('{').is_some_and(|members| members.trim_start().starts_with("\"0\":"))
}

/// An empty cell under `evidence` may be a retrieval that found nothing, so it is kept, unless the
/// row itself says that it wants no grounding.
fn drop_needless_blank_evidence(members: &mut Vec<(String, String)>) {
    let omits_grounding = |json: &str| json != "null" && !json.to_lowercase().contains("grounding");
    if members.iter().any(|(name, json)| name == "checks" && omits_grounding(json)) {
        members.retain(|(name, json)| name != "evidence" || json != cell::BLANK_EVIDENCE);
    }
}

fn object(members: &[(String, String)]) -> Vec<u8> {
    let members: Vec<_> =
        members.iter().map(|(name, json)| format!("{}:{json}", Value::from(&**name))).collect();
    format!("{{{}}}", members.join(",")).into_bytes()
}

/// A job with only a key, under which a row that cannot be read is counted and kept.
fn bare_job(record: &Record, mapping: &Mapping) -> Job {
    let name = |field| {
        let at = mapping.fields.iter().position(|mapped| *mapped == Some(field))?;
        let name = match &record.columns[at].1 {
            Content::Cell(cell) => cell::label(cell).to_owned(),
            Content::Json(json) => match serde_json::from_str(json.get()).ok()? {
                Value::String(name) => name,
                Value::Number(_) => cell::label(json.get()).to_owned(),
                _ => return None,
            },
        };
        (record.is_legible() && JobKey::validate_name(&name).is_ok()).then_some(name)
    };
    Job {
        id: name("id").unwrap_or_else(|| sha256_hex(&record.raw)[..32].into()),
        batch: name("batch").unwrap_or_else(|| DEFAULT_BATCH.into()),
        owner: name("owner"),
        ..Job::default()
    }
}
