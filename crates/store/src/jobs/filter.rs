//! Which finished jobs are meant, for exports, listings and the review queue alike.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sqlx::{Postgres, QueryBuilder};
use veriqueue_model::{Check, Severity, string_enum};

use crate::columns::column;

string_enum! {
    /// How a job ended: a done one by its verdict, any other by its state. `block` also selects the
    /// dead and cancelled jobs whose findings blocked them.
    EndedAs { Pass, Warn, Review, Block, Dead, Cancelled }
}

string_enum! {
    /// What people have done about a job. A waiting one is in the review queue, and undecided too.
    ReviewState { Waiting, Undecided, Approved, Rejected }
}

/// Each part narrows it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobFilter {
    pub batch: Option<String>,
    /// Any of `pass`, `warn`, `review`, `block`, `dead` and `cancelled`, with commas between.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "joined", deserialize_with = "split")]
    #[schemars(with = "String")]
    pub verdict: Vec<EndedAs>,
    /// Only jobs with a finding of this check.
    pub check: Option<Check>,
    /// The severity of the job's worst finding, or of that check's.
    pub severity: Option<Severity>,
    pub decision: Option<ReviewState>,
}

fn joined<S: Serializer>(endings: &[EndedAs], serializer: S) -> Result<S::Ok, S::Error> {
    column(endings, |ending| ending.as_str()).join(",").serialize(serializer)
}

fn split<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<EndedAs>, D::Error> {
    let words = String::deserialize(deserializer)?;
    words.split(',').map(|word| word.trim().parse().map_err(serde::de::Error::custom)).collect()
}

/// The decision that stands on a row of `reports`.
const DECISION: &str = "CASE WHEN revision > 1 THEN (
    SELECT decision FROM decisions WHERE job = reports.job AND revision = reports.revision) END";

impl JobFilter {
    pub fn of_batch(batch: Option<&str>) -> Self {
        Self { batch: batch.map(Into::into), ..Self::default() }
    }

    /// Adds conditions on `reports`, each after an `AND`.
    pub(crate) fn narrow(&self, query: &mut QueryBuilder<Postgres>) {
        if let Some(batch) = &self.batch {
            query.push(" AND reports.batch = ").push_bind(batch);
        }
        if !self.verdict.is_empty() {
            self.narrow_by_ending(query);
        }
        if self.check.is_some() || self.severity.is_some() {
            self.narrow_by_findings(query);
        }
        if let Some(state) = self.decision {
            query.push(" AND ").push(match state {
                ReviewState::Waiting => "review IS NOT NULL".into(),
                ReviewState::Undecided => format!("{DECISION} IS NULL"),
                ReviewState::Approved => format!("{DECISION} = 'approve'"),
                ReviewState::Rejected => format!("{DECISION} = 'reject'"),
            });
        }
    }

    fn narrow_by_ending(&self, query: &mut QueryBuilder<Postgres>) {
        query.push(" AND (CASE state WHEN 'done' THEN verdict ELSE state END = ANY (");
        query.push_bind(column(&self.verdict, |ending| ending.as_str())).push(")");
        // Every unchecked job is at least `review`, but only its findings make one `block`.
        let wants_blocked = self.verdict.contains(&EndedAs::Block);
        query.push(if wants_blocked { " OR verdict = 'block')" } else { ")" });
    }

    /// The column `found` lists each `severity:check` among a report's findings. The subquery gives
    /// the rank of the worst severity, counting from 1.
    fn narrow_by_findings(&self, query: &mut QueryBuilder<Postgres>) {
        query.push(" AND (SELECT max(array_position(");
        query.push_bind(column(Severity::ALL, |severity| severity.as_str()));
        query.push(", split_part(it, ':', 1))) FROM unnest(found) AS it");
        if let Some(check) = self.check {
            query.push(" WHERE split_part(it, ':', 2) = ").push_bind(check.as_str());
        }
        match self.severity {
            Some(severity) => query.push(") = ").push_bind(severity as i32 + 1),
            None => query.push(") > 0"),
        };
    }
}
