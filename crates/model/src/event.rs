//! The CloudEvents that announce what happened. None holds any of a job's text.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::{Check, Disposition, Priority, Reason, Report, Severity, State, Verdict};

/// Intermediaries need only carry events of 64 KiB, so larger metadata stays in the report.
const MAX_METADATA_BYTES: usize = 48 << 10;
const MAX_NAMES: usize = 50;
const MAX_NAME_BYTES: usize = 100;

/// A CloudEvents 1.0 envelope.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CloudEvent<Data> {
    pub specversion: String,
    /// The same on every resend.
    pub id: Uuid,
    pub source: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub time: DateTime<Utc>,
    pub datacontenttype: String,
    /// The producer's W3C trace context, if it gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    pub data: Data,
}

/// The `data` of a job's ending.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobData {
    pub id: String,
    pub batch: String,
    pub revision: i32,
    pub state: State,
    pub verdict: Verdict,
    pub serve: bool,
    /// The SHA-256 of the text that was checked.
    #[serde(default)]
    pub text_sha256: String,
    pub disposition: Disposition,
    pub findings: FindingCounts,
    /// How many findings each check made. One that ran and found nothing has 0.
    #[serde(default)]
    pub findings_by_check: BTreeMap<Check, usize>,
    /// The checks that ran to the end.
    #[serde(default)]
    pub checked: Vec<Check>,
    /// The names of the job's fields that no check read, up to the first 50.
    #[serde(default)]
    pub ignored_fields: Vec<String>,
    pub error: Option<ErrorData>,
    pub content_type: Option<String>,
    pub generation_id: Option<String>,
    pub metadata: Value,
    /// Present when the metadata was too large for an event; the report has it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub metadata_omitted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingCounts {
    pub total: usize,
    pub minor: usize,
    pub major: usize,
    pub critical: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ErrorData {
    pub reason: Reason,
}

impl From<&Report> for JobData {
    fn from(report: &Report) -> Self {
        let count = |severity| {
            report.findings.iter().filter(|finding| finding.severity == severity).count()
        };
        let shortened = |name: &String| name[..name.floor_char_boundary(MAX_NAME_BYTES)].into();
        let metadata_omitted = report.metadata.to_string().len() > MAX_METADATA_BYTES;
        let mut findings_by_check =
            BTreeMap::from_iter(report.checked.iter().map(|check| (*check, 0)));
        for finding in &report.findings {
            *findings_by_check.entry(finding.check).or_default() += 1;
        }
        Self {
            id: report.id.clone(),
            batch: report.batch.clone(),
            revision: report.revision,
            state: report.state,
            verdict: report.verdict,
            serve: report.serve,
            text_sha256: report.text_sha256.clone(),
            disposition: report.disposition,
            findings: FindingCounts {
                total: report.findings.len(),
                minor: count(Severity::Minor),
                major: count(Severity::Major),
                critical: count(Severity::Critical),
            },
            findings_by_check,
            checked: report.checked.clone(),
            ignored_fields: report.ignored_fields.iter().take(MAX_NAMES).map(shortened).collect(),
            error: report.error.as_ref().map(|error| ErrorData { reason: error.reason }),
            content_type: report.content_type.clone(),
            generation_id: report.generation_id.clone(),
            metadata: if metadata_omitted { Value::Null } else { report.metadata.clone() },
            metadata_omitted,
        }
    }
}

/// An event ready to be stored and sent.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub id: Uuid,
    pub routing_key: String,
    /// The whole [`CloudEvent`] as JSON.
    pub body: String,
}

impl Event {
    /// An event whose routing key is its name, such as `batch.done` or `alert.judge_paused`.
    pub fn named(name: &str, subject: Option<&str>, data: impl Serialize) -> Self {
        Self::new(name.into(), name, subject, None, data)
    }

    pub fn job_ended(report: &Report, priority: Priority, traceparent: Option<&str>) -> Self {
        let name = format!("job.{}", report.state);
        let routing_key = format!("{name}.{}.{priority}", report.verdict);
        Self::new(routing_key, &name, Some(&report.id), traceparent, JobData::from(report))
    }

    pub fn new(
        routing_key: String,
        name: &str,
        subject: Option<&str>,
        traceparent: Option<&str>,
        data: impl Serialize,
    ) -> Self {
        let envelope = CloudEvent {
            specversion: "1.0".into(),
            id: Uuid::now_v7(),
            source: "urn:veriqueue".into(),
            kind: format!("veriqueue.{name}"),
            subject: subject.map(printable),
            time: Utc::now(),
            datacontenttype: "application/json".into(),
            traceparent: traceparent.map(Into::into),
            data,
        };
        let body = serde_json::to_string(&envelope).expect("event data has only string keys");
        Self { id: envelope.id, routing_key, body }
    }
}

/// CloudEvents forbids control characters and noncharacters in an attribute, so they are
/// percent-encoded. `data` has the original.
fn printable(subject: &str) -> String {
    let mut allowed = String::with_capacity(subject.len());
    for c in subject.chars() {
        let is_noncharacter = matches!(c, '\u{fdd0}'..='\u{fdef}') || c as u32 & 0xfffe == 0xfffe;
        if c.is_control() || is_noncharacter {
            allowed.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            allowed.push(c);
        }
    }
    allowed
}

/// The header if it is a valid W3C `traceparent`. A bad one is ignored and never fails a job.
pub fn valid_traceparent(header: &str) -> Option<&str> {
    let is_hex = |part: &str, digits| {
        part.len() == digits && part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_id = |part: &str, digits| is_hex(part, digits) && part.bytes().any(|byte| byte != b'0');
    let [version, trace, parent, flags] = header.split('-').collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_valid = is_hex(version, 2)
        && version != "ff"
        && is_id(trace, 32)
        && is_id(parent, 16)
        && is_hex(flags, 2);
    is_valid.then_some(header)
}

#[cfg(test)]
mod tests {
    use super::{Event, valid_traceparent};

    #[test]
    fn a_subject_holds_nothing_that_cloudevents_forbids() {
        let event = Event::named("batch.done", Some("é\n\u{85}\u{ffff}%"), ());
        assert!(event.body.contains(r#""subject":"é%0A%C2%85%EF%BF%BF%""#), "{}", event.body);
    }

    #[test]
    fn only_a_well_formed_traceparent_is_kept() {
        let good = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
        assert_eq!(valid_traceparent(good), Some(good));
        let zero_parent = good.replace("b7ad6b7169203331", "0000000000000000");
        for bad in ["", &good.replacen("00", "ff", 1), &good.to_uppercase(), &zero_parent] {
            assert_eq!(valid_traceparent(bad), None, "{bad}");
        }
    }
}
