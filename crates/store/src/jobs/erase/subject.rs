//! Finds the jobs and dead letters that hold a subject's text.

use std::collections::BTreeSet;

use futures::TryStreamExt;
use serde_json::Value;
use uuid::Uuid;
use veriqueue_input::inflate;

use crate::columns::label;
use crate::{JobNo, Result, Store, StoreError};

const MOST_UNPACKED: usize = 256 << 20;

/// Selects as `family` the jobs `$1` and all that were copied or mended from or into them.
macro_rules! family {
    () => {
        "WITH RECURSIVE family (job) AS (
             SELECT unnest($1::bigint[])
             UNION SELECT relative FROM family, LATERAL (
                 SELECT origin FROM jobs WHERE job = family.job
                 UNION ALL SELECT job FROM jobs WHERE origin = family.job
                 UNION ALL SELECT job FROM dead_letters WHERE copy = family.job
             ) AS related (relative) WHERE relative IS NOT NULL
         ) "
    };
}

/// Whose text to erase.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    Owner(&'a str),
    /// The batch may be left out unless the id names different texts.
    Id {
        id: &'a str,
        batch: Option<&'a str>,
    },
    /// Dead letters by their own ids, with the jobs that they ended.
    Letters(&'a [Uuid]),
}

#[derive(Default)]
pub(super) struct Found {
    pub jobs: Vec<JobNo>,
    pub letters: Vec<Uuid>,
    /// Unreadable messages that name nobody, those that mention the subject first.
    pub unattributed: Vec<Uuid>,
}

impl Store {
    pub(super) async fn find(&self, subject: Subject<'_>) -> Result<Found> {
        let named = self.jobs_of(subject).await?;
        let Found { jobs, letters: copies, .. } = self.copies_of(&named).await?;
        let mut found = self.messages_of(subject, jobs).await?;
        found.letters.extend(copies);
        found.letters.sort_unstable();
        found.letters.dedup();
        found.unattributed.retain(|letter| found.letters.binary_search(letter).is_err());
        Ok(found)
    }

    /// What is not yet erased of these jobs, their originals and all the copies of those.
    pub(super) async fn copies_of(&self, jobs: &[JobNo]) -> Result<Found> {
        let query = sqlx::query_as(concat!(
            family!(),
            "SELECT ARRAY(SELECT job FROM family JOIN jobs USING (job) WHERE body IS NOT NULL ORDER BY job),
                    ARRAY(SELECT letter FROM family JOIN dead_letters ON origin = family.job
                          WHERE body IS NOT NULL AND dead_letters.job IS NULL)"
        ));
        let (jobs, letters) = query.bind(jobs).fetch_one(&self.pool).await?;
        Ok(Found { jobs, letters, ..Found::default() })
    }

    /// The jobs that the subject names. An erased one may still lead to its copies.
    async fn jobs_of(&self, subject: Subject<'_>) -> Result<Vec<JobNo>> {
        let (id, batch) = match subject {
            Subject::Id { id, batch } => (id, batch),
            Subject::Letters(letters) => {
                let query = "SELECT letter, job FROM dead_letters WHERE letter = ANY ($1)";
                let found: Vec<(Uuid, Option<JobNo>)> =
                    sqlx::query_as(query).bind(letters).fetch_all(&self.pool).await?;
                return match letters.iter().find(|letter| found.iter().all(|it| it.0 != **letter)) {
                    Some(unknown) => Err(StoreError::NotFound(format!("dead letter {unknown}"))),
                    None => Ok(found.into_iter().filter_map(|(_, job)| job).collect()),
                };
            }
            Subject::Owner(owner) => {
                let query = sqlx::query_scalar(
                    "SELECT job FROM jobs WHERE owner = $1
                     UNION SELECT job FROM further_owners WHERE owner = $1 ORDER BY job",
                );
                return Ok(query.bind(label(owner)).fetch_all(&self.pool).await?);
            }
        };
        let query = sqlx::query_as(
            "SELECT job, name, content_sha256, body IS NULL FROM batches,
             LATERAL (SELECT * FROM jobs WHERE batch = name AND id = $1 LIMIT 1) AS found ORDER BY job",
        );
        let found: Vec<(JobNo, String, String, bool)> =
            query.bind(id).fetch_all(&self.pool).await?;
        let is_meant = |name: &str, erased: bool| batch.map_or(!erased, |batch| batch == name);
        let meant: Vec<_> =
            found.iter().filter(|(_, name, _, erased)| is_meant(name, *erased)).collect();
        let Some((first, ..)) = meant.first() else { return Ok(Vec::new()) };
        // One text is one job with its copies, and any that were submitted with the same content.
        let mut same = vec![*first];
        loop {
            let family = sqlx::query_scalar(concat!(family!(), "SELECT job FROM family"));
            let family: Vec<JobNo> = family.bind(&same).fetch_all(&self.pool).await?;
            let related = found.iter().filter(|(job, ..)| family.contains(job));
            let contents: BTreeSet<_> = related.map(|(_, _, content, _)| content).collect();
            let alike = found.iter().filter(|(_, _, content, _)| contents.contains(content));
            let before = std::mem::replace(&mut same, alike.map(|(job, ..)| *job).collect());
            if same == before {
                break;
            }
        }
        if meant.iter().any(|(job, ..)| !same.contains(job)) {
            let batches: Vec<_> = meant.iter().map(|(_, name, ..)| name).take(20).collect();
            return Err(StoreError::Conflict(format!(
                "the id {id:?} names different texts in the batches {batches:?}; say which batch"
            )));
        }
        Ok(same)
    }

    async fn messages_of(&self, subject: Subject<'_>, jobs: Vec<JobNo>) -> Result<Found> {
        let (field, value, batch, named) = match subject {
            Subject::Owner(owner) => ("owner", owner, None, &[][..]),
            Subject::Id { id, batch } => ("id", id, batch, &[][..]),
            Subject::Letters(letters) => ("letter", "", None, letters),
        };
        let letters = sqlx::query_scalar(
            "SELECT letter FROM dead_letters
             WHERE coalesce(job <> ALL ($4), true) AND body IS NOT NULL AND (
                 letter = ANY ($5) OR copy = ANY ($4) OR ($1 = 'owner' AND owner = $2)
                 OR ($1 = 'id' AND id = $2 AND ($3::text IS NULL OR batch = $3))
                 OR (owner IS NULL AND (batch, id) IN (SELECT batch, id FROM jobs WHERE job = ANY ($4))))",
        )
        .bind(field)
        .bind(label(value))
        .bind(batch)
        .bind(&jobs)
        .bind(named)
        .fetch_all(&self.pool)
        .await?;
        let mut found = Found { jobs, letters, ..Found::default() };
        if !named.is_empty() {
            return Ok(found);
        }

        // A broken row of a file has a hash of its bytes for an id.
        let unread = sqlx::query_as::<_, (Uuid, Option<JobNo>, bool, Vec<u8>)>(
            "SELECT letter, job, $1 = 'owner' AND owner IS NOT NULL, body FROM dead_letters
             WHERE body IS NOT NULL AND (id IS NULL OR ($1 = 'owner' AND owner IS NULL)
                 OR (id = left(body_sha256, 32) AND coalesce(batch = $2, true)))",
        );
        let mut unread = unread.bind(field).bind(batch).fetch(&self.pool);
        let mut silent = Vec::new();
        while let Some((letter, job, is_anothers, body)) = unread.try_next().await? {
            if found.letters.contains(&letter)
                || job.is_some_and(|job| found.jobs.binary_search(&job).is_ok())
            {
                continue;
            }
            // A compressed message that was past the size limit is kept as it came.
            let body = inflate(&body, MOST_UNPACKED).unwrap_or(body);
            let message = String::from_utf8_lossy(&body);
            let is_attributed = is_anothers
                || !members(&message, field).is_empty()
                || serde_json::from_str::<Value>(&message).is_ok_and(|it| it.is_object());
            if has_member(&message, field, value) || (!is_attributed && has_cell(&message, value)) {
                found.letters.push(letter);
            } else if !is_attributed {
                if message.contains(value) { &mut found.unattributed } else { &mut silent }
                    .push(letter);
            }
        }
        found.unattributed.append(&mut silent);
        Ok(found)
    }
}

/// Whether a whole cell of a table's broken row is `value`. A number could be any column's.
fn has_cell(row: &str, value: &str) -> bool {
    let mut cells = row.split([',', ';', '\t', '|']).map(|cell| cell.trim().trim_matches('"'));
    value.contains(char::is_alphabetic) && cells.any(|cell| cell == value)
}

/// The value of each `"field": value` in a message that is too broken or large to parse.
fn members(message: &str, field: &str) -> Vec<Value> {
    let name = format!("\"{field}\"");
    let values = message.split(&name).skip(1).filter_map(|rest| {
        let rest = rest.trim_start().strip_prefix(':')?;
        serde_json::Deserializer::from_str(rest).into_iter::<Value>().next()?.ok()
    });
    values.collect()
}

fn has_member(message: &str, field: &str, value: &str) -> bool {
    let is_value =
        |found: &Value| found == value || found.as_number().is_some_and(|n| n.to_string() == value);
    members(message, field).iter().any(is_value)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_broken_message_is_tied_to_the_owner_that_it_names() {
        for (message, owner, expected) in [
            (r#"{"owner" : "ann", "text": "cut o"#, "ann", true),
            (r#"{"text": oops, "owner":"Zo\u00eb"}"#, "Zoë", true),
            (r#"{"owner": 17, "#, "17", true),
            (r#"{"owner": "anna", "text": "ann"#, "ann", false),
        ] {
            assert_eq!(super::has_member(message, "owner", owner), expected, "{message}");
        }
    }
}
