//! A job that is being filled in: its labels and options, and the first thing that was wrong.

use chrono::{DateTime, Utc};
use serde_json::{Map, Value};
use veriqueue_checks::Registry;
use veriqueue_model::{Check, DEFAULT_BATCH, JOB_FIELDS, Job, JobKey, Rejection, sha256_hex};

use crate::choice::ColumnChoice;
use crate::columns::{Column, Columns};
use crate::json::{parse_embedded, wrong_type};
use crate::object::quoted;

/// The fields that are read from the transcript too, and so not here.
const CONTENT: [&str; 3] = ["text", "evidence", "history"];
/// An id that is made from a hash has this many hexadecimal digits.
const ID_DIGITS: usize = 32;
/// An error repeats no more of a wrong word than this, since it could be megabytes of text.
const LONGEST_ECHO: usize = 65;

#[derive(Clone)]
pub struct Draft {
    pub job: Job,
    fault: Option<String>,
    has_unusable_key: bool,
    /// Why the columns make no job, in a way that `--map` could mend.
    pub unclear: Option<String>,
}

impl Draft {
    pub fn new() -> Self {
        let job = Job { batch: DEFAULT_BATCH.into(), ..Job::default() };
        Self { job, fault: None, has_unusable_key: false, unclear: None }
    }

    /// Notes that `column`, which holds `field`, could not be read. The first fault is kept, unless
    /// a later one is the first in the job's key.
    pub fn note_fault(&mut self, field: &str, column: &str, fault: &str) {
        let is_key = matches!(field, "id" | "batch");
        if self.fault.is_none() || (is_key && !self.has_unusable_key) {
            self.fault = Some(format!("`{}` {fault}", column.escape_debug()));
        }
        self.has_unusable_key |= is_key;
    }

    pub fn refuse(&mut self, fault: String) {
        self.fault.get_or_insert(fault);
    }

    pub fn has_fault(&self) -> bool {
        self.fault.is_some()
    }

    /// The one of these columns that holds the field. If there are several, the user must choose.
    pub fn choose_column(
        &mut self,
        field: &str,
        found: &[usize],
        columns: &Columns,
    ) -> Option<usize> {
        if found.len() > 1 && !columns[found[0]].value.is_null() {
            let names = quoted(found.iter().map(|at| columns[*at].name));
            let advice = format!("choose one with --map {field}=COLUMN");
            self.unclear.get_or_insert(format!("{names} could each be the `{field}`; {advice}"));
        }
        found.first().copied()
    }

    /// Reads the fields that are no more than one column's value.
    pub fn read_labels(&mut self, columns: &mut Columns, checks: &Registry) {
        for field in JOB_FIELDS.into_iter().filter(|field| !CONTENT.contains(field)) {
            let Some(at) = self.choose_column(field, &columns.named(field), columns) else {
                continue;
            };
            let column = &columns[at];
            let read = match &column.fault {
                Some(fault) => Err(fault.clone()),
                None => self.set(field, column),
            };
            // `Priority: P1` is somebody's own column, but a wrong value under `Stakes` is a fault.
            let is_guess = column.name != field
                && !columns.is_mapped(field)
                && !matches!(field, "stakes" | "checks");
            match read {
                Err(_) if is_guess => continue,
                Err(fault) => self.note_fault(field, column.name, &fault),
                Ok(()) => {}
            }
            columns.assign(at, field);
        }
        let unknown = self.job.checks.iter().flatten().find_map(|check| checks.get(*check).err());
        if let Some(fault) = unknown {
            self.job.checks = None;
            self.note_fault("checks", "checks", &format!("has an item that is wrong: {fault}"));
        }
    }

    /// `null` stands for a field that is not there.
    fn set(&mut self, field: &str, column: &Column) -> Result<(), String> {
        let value = &column.value;
        let label = || match column.content.and_then(|content| content.digits()) {
            Some(digits) => Ok(digits.to_owned()),
            None if column.is_cell() => string(value).map(|cell| cell.trim().into()),
            None if value.is_number() => Ok(value.to_string()),
            None => string(value),
        };
        let job = &mut self.job;
        match field {
            _ if value.is_null() => {}
            "id" => job.id = key_part(label()?)?,
            "batch" => job.batch = key_part(label()?)?,
            "question" => job.question = Some(string(value)?),
            "checks" => job.checks = Some(checks(column)?),
            "stakes" => job.stakes = Some(word(value)?),
            "profile" if column.is_cell() => job.profile = Some(label()?),
            "profile" => job.profile = Some(string(value)?),
            "priority" => job.priority = word(value)?,
            "expires_at" => job.expires_at = Some(time(value)?),
            "owner" => job.owner = Some(label()?),
            "content_type" => job.content_type = Some(label()?),
            "generation_id" => job.generation_id = Some(label()?),
            "unread_sources" => job.unread_sources = Some(string(value)?),
            _ => job.metadata = Some(typed(column)),
        }
        Ok(())
    }

    /// Carries out `--map metadata.KEY=COLUMN`, and keeps the columns that no field took.
    pub fn keep_the_rest(&mut self, columns: &mut Columns, map: &[ColumnChoice]) {
        for choice in map {
            let Some(key) = &choice.key else { continue };
            for column in columns.all.iter_mut().filter(|column| choice.names(column.name)) {
                column.field.get_or_insert("metadata");
                self.add_to_metadata(key, column);
            }
        }
        for column in columns.unused().filter(|column| !column.is_blank_cell()) {
            if let Some(fault) = &column.fault {
                self.note_fault("", column.name, fault);
                continue;
            }
            // Under its own name it would pass for the field when the job is read back.
            let name = if JOB_FIELDS.contains(&column.name) {
                format!("{} (unused)", column.name)
            } else {
                column.name.into()
            };
            self.job.ignored.insert(name, typed(column));
        }
    }

    fn add_to_metadata(&mut self, key: &str, column: &Column) {
        let metadata = self.job.metadata.get_or_insert_with(|| Map::new().into());
        let Value::Object(members) = metadata else {
            return self.note_fault(
                "metadata",
                column.name,
                "cannot join a `metadata` that is no object",
            );
        };
        if !column.value.is_null() {
            members.insert(key.into(), typed(column));
        }
    }

    /// A faulty job lost some fields in reading, so if it has no id it takes `faulty_id`.
    pub fn finish(self, faulty_id: &str) -> Result<Job, Rejection> {
        let Self { mut job, fault, has_unusable_key, .. } = self;
        let fault = fault.or_else(|| job.missing_material());
        if job.id.is_empty() {
            job.id = if fault.is_some() { faulty_id.into() } else { id_by_content(&mut job) };
        }
        let Some(message) = fault else { return Ok(job) };
        let remains = (!has_unusable_key).then(|| Box::new(job));
        Err(Rejection { remains, ..Rejection::invalid(message) })
    }
}

/// The id of something that has none of its own.
pub fn id_of_bytes(bytes: &[u8]) -> String {
    sha256_hex(bytes)[..ID_DIGITS].into()
}

/// Leaving the batch out gives a text the same id in each batch, so that two can be compared.
fn id_by_content(job: &mut Job) -> String {
    let batch = std::mem::take(&mut job.batch);
    let unread = job.unread_sources.take();
    let id = id_of_bytes(&job.to_json());
    job.batch = batch;
    job.unread_sources = unread;
    id
}

/// A cell has no type of its own, so a list or an object that is written in one is taken as that.
pub fn typed(column: &Column) -> Value {
    if column.is_cell() { parse_embedded(&column.value).into_owned() } else { column.value.clone() }
}

fn string(value: &Value) -> Result<String, String> {
    value.as_str().map(Into::into).ok_or_else(|| wrong_type("a string", value))
}

fn key_part(name: String) -> Result<String, String> {
    JobKey::validate_name(&name).map(|()| name)
}

fn word<T: std::str::FromStr<Err = String>>(value: &Value) -> Result<T, String> {
    let word: String = string(value)?.trim().chars().take(LONGEST_ECHO).collect();
    word.to_lowercase().parse().map_err(|error| format!("is wrong: {error}"))
}

fn time(value: &Value) -> Result<DateTime<Utc>, String> {
    let example = "an RFC 3339 time with a zone, such as 2030-01-31T18:00:00Z";
    string(value)?.trim().parse().map_err(|_| format!("must be {example}"))
}

/// The names in a cell that lists checks.
pub fn check_names(cell: &str) -> impl Iterator<Item = &str> {
    cell.split([',', ';', '|', ' ']).filter(|name| !name.is_empty())
}

fn checks(column: &Column) -> Result<Vec<Check>, String> {
    let names = match typed(column) {
        Value::Array(names) => names,
        Value::String(cell) if column.is_cell() => check_names(&cell).map(Into::into).collect(),
        other => return Err(wrong_type("a list", &other)),
    };
    let read = |(index, name)| word(name).map_err(|fault| format!("item {index} {fault}"));
    let mut checks = names.iter().enumerate().map(read).collect::<Result<Vec<Check>, _>>()?;
    checks.sort();
    checks.dedup();
    if checks.is_empty() {
        return Err("is empty, so nothing would be checked".into());
    }
    Ok(checks)
}
