//! The way in: an object goes in, and its jobs come out.

use serde_json::Value;
use veriqueue_model::{JOB_FIELDS, Job, Limits, Rejection};

use crate::adapter::Holds;
use crate::columns::Columns;
use crate::draft::id_of_bytes;
use crate::filter::Filter;
use crate::inner_rows::{InnerRow, InnerRows};
use crate::jobs::JobBuilder;
use crate::join::{Fragment, JoinKey};
use crate::neighbours::Sourcing;
use crate::object::Object;
use crate::reader::Reader;
use crate::row::ParsedRow;
use crate::unread::Unread;

/// Who gave us an object, which decides whether advice about options is of any use.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sender {
    /// A person who named a file, and can add options such as `--map`.
    User,
    /// A producer or an exporter, which cannot.
    Program,
}

/// What one object stands for.
pub struct Reading {
    /// Each field that has a column, and the name of that column.
    pub used: Vec<(&'static str, String)>,
    /// Why these columns make no job, in a way that an option could mend.
    pub unclear: Option<String>,
    /// For a row that seems to have sources which were not read, what to tell the user.
    pub unread: Option<String>,
    pub has_id: bool,
    pub has_text: bool,
    /// Whether any of the jobs has documents or results.
    pub has_evidence: bool,
    /// Whether it is in the format that `--from` names.
    pub is_in_format: bool,
    pub sourcing: Sourcing,
    pub filter: Filter,
    /// The row as a fragment of a trace or a conversation, if it may be one.
    pub fragment: Option<Fragment>,
    /// A trace or a logged call with no answer. A file passes over it.
    pub is_only_a_step: bool,
    /// At least one. They are made as they are taken.
    pub jobs: Box<dyn Iterator<Item = Result<Job, Rejection>> + Send>,
}

/// The job, or what could be read of an invalid one.
pub fn job_or_remains(read: &mut Result<Job, Rejection>) -> Option<&mut Job> {
    match read {
        Ok(job) => Some(job),
        Err(rejection) => rejection.remains.as_deref_mut(),
    }
}

impl Reader {
    /// Reads the body of a message or a request, which is one job.
    pub fn message(&self, bytes: &[u8]) -> Result<Job, Rejection> {
        self.message_with_sourcing(bytes).0
    }

    /// The same, for a line among others.
    pub fn message_with_sourcing(&self, bytes: &[u8]) -> (Result<Job, Rejection>, Sourcing) {
        let object = Object::parse(bytes, &self.limits).and_then(|object| self.only_row(object));
        match object {
            Ok(object) => {
                let mut reading = self.read(&object, bytes, Sender::Program);
                (reading.jobs.next().expect("a row has a job"), reading.sourcing)
            }
            Err(rejection) => (Err(rejection), Sourcing::default()),
        }
    }

    /// A message may be an export of one row, or of the spans of one trace.
    pub(crate) fn only_row(&self, object: Object) -> Result<Object, Rejection> {
        let Some(InnerRows { path, rows }) = self.inner_rows(&object) else { return Ok(object) };
        let rows = Vec::from_iter(rows.into_iter().map(InnerRow::into_json));
        let parse = |json: &String| Object::parse(json.as_bytes(), &Limits::NONE);
        if let [only] = rows.as_slice() {
            return parse(only);
        }
        let trace_of =
            |json: &String| self.format.span(&serde_json::from_str(json).ok()?)?.trace_id;
        let mut traces: Vec<_> = rows.iter().map(trace_of).collect();
        traces.dedup();
        match traces.as_slice() {
            [Some(id)] => parse(&self.join(&JoinKey::Trace(id.clone()), &rows)),
            _ => Err(Rejection::invalid(format!(
                "`{path}` holds {} rows; send each job, or the spans of each trace, on its own",
                rows.len()
            ))),
        }
    }

    /// Reads a row of a file. `raw` is what came, which names a bad row that has no id.
    pub fn row(&self, object: &Object, raw: &[u8]) -> Reading {
        self.read(object, raw, Sender::User)
    }

    pub(crate) fn read(&self, object: &Object, raw: &[u8], sender: Sender) -> Reading {
        let exported = object.exported_job();
        let object = exported.as_ref().unwrap_or(object);
        let mut columns = Columns::new(object, self);
        let whole = self.whole(object, &columns);
        let (fragment, filter) = self.place_in_file(&whole, &columns);

        let mut row = ParsedRow::read(object, &mut columns, &whole, self);
        row.draft.keep_the_rest(&mut columns, &self.map);
        let has_text =
            row.log.is_some() || columns.all.iter().any(|column| column.field == Some("text"));
        let is_mendable = row.draft.unclear.is_some() || columns.unused().next().is_some();
        let mut unclear = row.draft.unclear.take();
        if unclear.is_none() && !has_text && sender == Sender::User {
            unclear = Some(self.no_text(&whole));
        }
        if let Some(fault) = &mut unclear {
            *fault = format!("{fault}. {}", object.list_columns());
        }
        if row.is_only_a_step {
            row.draft.refuse("there is no answer to a user in it".into());
        } else if let Some(fault) = &unclear {
            row.draft.refuse(fault.clone());
        }
        let is_trace = row.unread_spans.is_some();
        let has_id = !row.draft.job.id.is_empty();
        let faulty_id = if has_id { String::new() } else { id_of_bytes(raw) };

        let mut jobs = JobBuilder::new(row);
        let has_evidence = jobs.has_retrieval();
        let unread =
            if has_evidence { None } else { Unread::find(&jobs.row, &columns, self.format) };
        jobs.unread = unread.as_ref().map(|unread| unread.place.clone());
        Reading {
            used: columns.used(),
            has_text: unclear.is_none(),
            unclear: unclear.filter(|_| is_mendable),
            unread: unread.and_then(|unread| unread.advice),
            has_id,
            has_evidence,
            is_in_format: (is_trace && self.format.is_tracing()) || self.format.is_in(&whole),
            sourcing: Sourcing::of(&jobs.row, has_evidence),
            filter,
            fragment,
            is_only_a_step: jobs.row.is_only_a_step,
            jobs: Box::new(jobs.drafts(self.every_turn).map(move |draft| draft.finish(&faulty_id))),
        }
    }

    /// The object as one value, for the adapters. Most jobs have only their own fields and need none.
    fn whole(&self, object: &Object, columns: &Columns) -> Value {
        let is_plain = object.0.iter().all(|(name, _)| JOB_FIELDS.contains(&name.as_str()));
        let has_options = !self.conditions.is_empty() || self.format.name().is_some();
        if is_plain && !has_options { Value::Null } else { columns.to_value() }
    }

    /// What the row may be a fragment of, and which conditions of `--where` it meets.
    fn place_in_file(&self, row: &Value, columns: &Columns) -> (Option<Fragment>, Filter) {
        let is_job = row["text"].is_string()
            || !columns.likely(Holds::Answer).is_empty()
            || columns.is_mapped("messages");
        match self.format.span(row).filter(|_| !is_job) {
            Some(span) if self.conditions.is_empty() => (span.fragment(row), Filter::default()),
            Some(span) => (span.fragment(row), Filter::of(&span.view(row), &self.conditions)),
            None => (self.message_fragment(row), Filter::of(row, &self.conditions)),
        }
    }

    /// The advice for a row in which no text was found.
    fn no_text(&self, row: &Value) -> String {
        match self.suggest_rows(row) {
            Some(path) => {
                let path = path.escape_debug();
                format!("the rows seem to be in the list `{path}`; add --rows {path}")
            }
            None => "no column holds the `text`; name it with --map text=COLUMN".into(),
        }
    }
}
