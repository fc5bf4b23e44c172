//! The job: one generated text, with what it is to be checked against.

mod columns;
mod schema;
mod stored;

use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Check, Evidence, Priority, SourceKind, Stakes, sha256_hex};

pub const DEFAULT_BATCH: &str = "default";

/// Keeps a key well inside PostgreSQL's index entries and AMQP's short strings.
pub const MAX_KEY_BYTES: usize = 200;

/// Rises when a release reads the same rows into different jobs. Stored jobs, files of reports and
/// saved runs record it, since a job's hash can be compared only with one from the same reader.
pub const READER_VERSION: i16 = 3;

/// The names of a job's own fields.
pub const JOB_FIELDS: [&str; 16] = [
    "id",
    "batch",
    "text",
    "evidence",
    "history",
    "question",
    "checks",
    "stakes",
    "profile",
    "priority",
    "expires_at",
    "owner",
    "content_type",
    "generation_id",
    "metadata",
    "unread_sources",
];

/// What identifies a job.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobKey {
    pub batch: String,
    pub id: String,
}

impl JobKey {
    pub fn new(batch: impl Into<String>, id: impl Into<String>) -> Self {
        Self { batch: batch.into(), id: id.into() }
    }

    /// Says why `name` cannot be an id or the name of a batch.
    pub fn validate_name(name: &str) -> Result<(), String> {
        if name.trim().is_empty() {
            Err("is blank".into())
        } else if name.len() > MAX_KEY_BYTES {
            Err(format!("has {} bytes; the limit is {MAX_KEY_BYTES}", name.len()))
        } else if name.contains('\0') {
            Err("holds a NUL character".into())
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for JobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.batch.escape_debug(), self.id.escape_debug())
    }
}

/// One earlier turn of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub role: String,
    pub content: String,
}

impl Turn {
    pub fn is_assistant(&self) -> bool {
        Self::is_assistant_role(&self.role)
    }

    /// A turn in which the assistant only called a tool has nothing to drift from.
    pub fn is_earlier_answer(&self) -> bool {
        self.is_assistant() && !self.content.trim().is_empty()
    }

    /// Other toolkits call the assistant by other names; missing those turns would leave
    /// drift unchecked.
    pub fn is_assistant_role(name: &str) -> bool {
        ["assistant", "ai", "model", "bot", "chatbot", "agent", "gpt"]
            .iter()
            .any(|role| name.eq_ignore_ascii_case(role))
    }
}

/// A valid job. The crate `input` makes one; [`Job::stored`] reads its JSON back the same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    pub id: String,
    pub batch: String,
    pub text: String,
    /// `Some` with nothing but blanks is a retrieval that found nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Vec<Evidence>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<Turn>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// Sorted, without repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<Vec<Check>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stakes: Option<Stakes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(skip_serializing_if = "is_bulk")]
    pub priority: Priority,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
    /// For a job with no sources, the place in its row of something unread that looks like one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread_sources: Option<String>,
    /// Other columns. They are kept, and come back in the report's `fields`.
    #[serde(flatten)]
    pub ignored: Map<String, Value>,
}

fn is_bulk(priority: &Priority) -> bool {
    *priority == Priority::Bulk
}

impl Job {
    /// What the job lacks for its checks.
    pub fn missing_material(&self) -> Option<String> {
        let names = |check| self.checks.as_ref().is_some_and(|checks| checks.contains(&check));
        let has_sources = self.has_retrieval()
            || self.evidence().iter().any(|source| source.kind == SourceKind::Instructions);
        let fault = if self.text.trim().is_empty() {
            "`text` is missing or blank"
        } else if names(Check::DRIFT) && self.history.is_none() {
            "`checks` names drift, but there is no `history`"
        } else if names(Check::GROUNDING) && !has_sources {
            "`checks` names grounding, but there is no `evidence`"
        } else {
            return None;
        };
        Some(fault.into())
    }

    pub fn key(&self) -> JobKey {
        JobKey::new(&self.batch, &self.id)
    }

    pub fn evidence(&self) -> &[Evidence] {
        self.evidence.as_deref().unwrap_or_default()
    }

    /// Whether the text was written from documents or tools' results, even if none were found.
    /// Instructions and a user's words alone do not hold all that an answer may rightly say.
    pub fn has_retrieval(&self) -> bool {
        self.evidence
            .as_ref()
            .is_some_and(|sources| sources.is_empty() || sources.iter().any(Evidence::is_retrieved))
    }

    /// Whether its documents and results are all blank, so that there is nothing to check it against.
    pub fn found_nothing(&self) -> bool {
        let mut retrieved = self.evidence().iter().filter(|source| source.is_retrieved());
        self.has_retrieval() && retrieved.all(Evidence::is_blank)
    }

    /// Whether the assistant had tools, so that only a call can show that it did something.
    pub fn has_tools(&self) -> bool {
        let shows_tools =
            |source: &Evidence| source.kind == SourceKind::ToolResult || !source.tools.is_empty();
        self.evidence().iter().any(shows_tools)
    }

    pub fn history(&self) -> &[Turn] {
        self.history.as_deref().unwrap_or_default()
    }

    /// For running it again: a deadline that has passed would end it before any judge saw it.
    pub fn timeless(self) -> Self {
        Self { expires_at: None, ..self }
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a job has only string keys")
    }

    pub fn text_sha256(&self) -> String {
        sha256_hex(&self.text)
    }

    /// The hash of the sources' texts, written as a compact JSON array.
    pub fn evidence_sha256(&self) -> Option<String> {
        let texts: Vec<_> = self.evidence.as_ref()?.iter().map(|source| &source.text).collect();
        Some(hash_json(&texts))
    }

    /// The hash of what is checked.
    pub fn content_sha256(&self) -> String {
        hash_json(&(&self.text, &self.evidence, self.history(), &self.checks))
    }
}

fn hash_json(value: &impl Serialize) -> String {
    sha256_hex(serde_json::to_vec(value).expect("a job has only string keys"))
}
