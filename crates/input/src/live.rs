//! Spans that arrive one by one from a running application. They are read as a file's spans are.

use serde_json::Value;
use veriqueue_model::{Job, Limits, Rejection};

use crate::join::JoinKey;
use crate::object::Object;
use crate::reader::Reader;
use crate::reading::{Sender, job_or_remains};

const TRACE_ID_DIGITS: usize = 32;
const SPAN_ID_DIGITS: usize = 16;

/// Where a span belongs.
#[derive(Debug, Clone)]
pub struct SpanHeader {
    pub trace_id: String,
    pub span_id: String,
    pub is_root: bool,
    pub owner: Option<String>,
}

/// What the spans of one trace make.
pub struct JoinedTrace {
    /// The spans as one row.
    pub raw: Vec<u8>,
    /// `None` if the trace holds no answer.
    pub job: Option<Result<Job, Rejection>>,
}

impl Reader {
    /// Reads the ids of one span of OTLP's JSON, or says why it cannot be joined to others.
    pub fn span_header(&self, json: &str) -> Result<SpanHeader, String> {
        let row: Value =
            serde_json::from_str(json).map_err(|error| format!("it cannot be read: {error}"))?;
        let span = self.format.span(&row).ok_or("it has no attributes and no times")?;
        let trace_id = valid_id(span.trace_id.as_deref(), TRACE_ID_DIGITS)
            .ok_or("its trace id is not 16 bytes, or is all zeros")?;
        let span_id = valid_id(span.id.as_deref(), SPAN_ID_DIGITS)
            .ok_or("its span id is not 8 bytes, or is all zeros")?;
        let is_root = span.parent_id.as_deref().is_none_or(is_zero);
        Ok(SpanHeader { trace_id, span_id, is_root, owner: span.owner() })
    }

    /// Joins the spans of one trace. A trace past the size limit is a bad job, as it is in a file.
    pub fn trace(&self, trace_id: &str, spans: &[String]) -> JoinedTrace {
        let raw = self.join(&JoinKey::Trace(trace_id.into()), spans).into_bytes();
        let object = match Object::parse(&raw, &Limits::NONE) {
            Ok(object) => object,
            Err(rejection) => return JoinedTrace { raw, job: Some(Err(rejection)) },
        };
        let mut reading = self.read(&object, &raw, Sender::Program);
        let mut job = reading.jobs.next().expect("a row has a job");

        let size: usize = spans.iter().map(String::len).sum();
        if size > self.limits.trace_bytes() {
            let owner = job_or_remains(&mut job).and_then(|job| job.owner.take());
            let remains = Job { id: trace_id.into(), owner, ..Job::default() };
            let mut rejection = Rejection::trace_too_large(size, &self.limits);
            rejection.remains = Some(Box::new(remains));
            return JoinedTrace { raw, job: Some(Err(rejection)) };
        }
        JoinedTrace { raw, job: (!reading.is_only_a_step).then_some(job) }
    }
}

fn valid_id(id: Option<&str>, digits: usize) -> Option<String> {
    let id = id?;
    let is_hexadecimal = id.len() == digits && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_hexadecimal && !is_zero(id)).then(|| id.to_ascii_lowercase())
}

fn is_zero(id: &str) -> bool {
    id.bytes().all(|byte| byte == b'0')
}
