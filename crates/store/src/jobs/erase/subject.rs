//! Finds the jobs and dead letters that hold a subject's text.

use std::collections::BTreeSet;

use futures::TryStreamExt;
use sqlx::Row;
use sqlx::postgres::PgRow;
use uuid::Uuid;
use veriqueue_input::inflate;

use super::broken_messages::{Attribution, attribute};
use crate::columns::label;
use crate::{JobNo, Result, Store, StoreError};

const MOST_INFLATED_BYTES: usize = 256 << 20;
/// How many batches an error lists.
const MOST_BATCHES_NAMED: usize = 20;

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
pub enum ErasureSubject<'a> {
    Owner(&'a str),
    /// The batch may be left out unless the id names different texts.
    Id {
        id: &'a str,
        batch: Option<&'a str>,
    },
    /// Dead letters by their own ids, with the jobs that they ended.
    Letters(&'a [Uuid]),
}

/// What holds a subject's text.
#[derive(Default)]
pub(super) struct Found {
    pub jobs: Vec<JobNo>,
    pub letters: Vec<Uuid>,
    /// Unreadable messages that name nobody, those that mention the subject first.
    pub unattributed: Vec<Uuid>,
}

/// A job that has the id which is to be erased.
struct Candidate {
    job: JobNo,
    batch: String,
    content_sha256: String,
    is_erased: bool,
}

impl Candidate {
    fn read(row: PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            job: row.try_get(0)?,
            batch: row.try_get(1)?,
            content_sha256: row.try_get(2)?,
            is_erased: row.try_get(3)?,
        })
    }
}

/// A subject, as the statements on dead letters take it.
struct LetterSearch<'a> {
    field: &'static str,
    value: &'a str,
    batch: Option<&'a str>,
    letters: &'a [Uuid],
}

impl<'a> LetterSearch<'a> {
    fn of(subject: ErasureSubject<'a>) -> Self {
        match subject {
            ErasureSubject::Owner(owner) => {
                Self { field: "owner", value: owner, batch: None, letters: &[] }
            }
            ErasureSubject::Id { id, batch } => {
                Self { field: "id", value: id, batch, letters: &[] }
            }
            ErasureSubject::Letters(letters) => {
                Self { field: "letter", value: "", batch: None, letters }
            }
        }
    }
}

/// Selects the unerased letters, other than those of the jobs `$4`, that are among `$5`, or were
/// mended into one of those jobs, or have the value `$2` in the field `$1` (an id only within the
/// batch `$3`), or have no owner and the key of one of those jobs.
const LETTERS: &str = "
    SELECT letter FROM dead_letters
    WHERE coalesce(job <> ALL ($4), true) AND body IS NOT NULL AND (
        letter = ANY ($5) OR copy = ANY ($4) OR ($1 = 'owner' AND owner = $2)
        OR ($1 = 'id' AND id = $2 AND ($3::text IS NULL OR batch = $3))
        OR (owner IS NULL AND (batch, id) IN (SELECT batch, id FROM jobs WHERE job = ANY ($4))))";

/// Selects the unerased letters whose id or whose field `$1` could not be read. A broken row of a
/// file has a hash of its bytes for an id, and is taken only from the batch `$2`, if that is given.
const BROKEN_MESSAGES: &str = "
    SELECT letter, job, $1 = 'owner' AND owner IS NOT NULL, body FROM dead_letters
    WHERE body IS NOT NULL AND (id IS NULL OR ($1 = 'owner' AND owner IS NULL)
        OR (id = left(body_sha256, 32) AND coalesce(batch = $2, true)))";

struct BrokenMessage {
    letter: Uuid,
    job: Option<JobNo>,
    /// An owner is searched for, and the letter has one.
    has_owner: bool,
    body: Vec<u8>,
}

impl BrokenMessage {
    fn read(row: &PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            letter: row.try_get(0)?,
            job: row.try_get(1)?,
            has_owner: row.try_get(2)?,
            body: row.try_get(3)?,
        })
    }
}

impl Store {
    pub(super) async fn find_subject(&self, subject: ErasureSubject<'_>) -> Result<Found> {
        let named = self.jobs_of(subject).await?;
        let Found { jobs, letters: copies, .. } = self.copies_of(&named).await?;
        let mut found = self.with_letters(subject, jobs).await?;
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
    async fn jobs_of(&self, subject: ErasureSubject<'_>) -> Result<Vec<JobNo>> {
        match subject {
            ErasureSubject::Id { id, batch } => self.jobs_with_id(id, batch).await,
            ErasureSubject::Letters(letters) => self.jobs_of_letters(letters).await,
            ErasureSubject::Owner(owner) => self.jobs_of_owner(owner).await,
        }
    }

    async fn jobs_of_letters(&self, letters: &[Uuid]) -> Result<Vec<JobNo>> {
        let query = sqlx::query_as("SELECT letter, job FROM dead_letters WHERE letter = ANY ($1)");
        let found: Vec<(Uuid, Option<JobNo>)> = query.bind(letters).fetch_all(&self.pool).await?;
        for wanted in letters {
            if !found.iter().any(|(letter, _)| letter == wanted) {
                return Err(StoreError::NotFound(format!("dead letter {wanted}")));
            }
        }
        Ok(found.into_iter().filter_map(|(_, job)| job).collect())
    }

    async fn jobs_of_owner(&self, owner: &str) -> Result<Vec<JobNo>> {
        let query = sqlx::query_scalar(
            "SELECT job FROM jobs WHERE owner = $1
             UNION SELECT job FROM further_owners WHERE owner = $1 ORDER BY job",
        );
        Ok(query.bind(label(owner)).fetch_all(&self.pool).await?)
    }

    /// The jobs, in any batch, that have this id and the text that is meant. Without a batch, it is
    /// an error if the id names different texts.
    async fn jobs_with_id(&self, id: &str, batch: Option<&str>) -> Result<Vec<JobNo>> {
        let query = sqlx::query(
            "SELECT job, name, content_sha256, body IS NULL FROM batches,
             LATERAL (SELECT * FROM jobs WHERE batch = name AND id = $1 LIMIT 1) AS found ORDER BY job",
        );
        let candidates = query.bind(id).try_map(Candidate::read).fetch_all(&self.pool).await?;
        let is_meant = |candidate: &Candidate| match batch {
            Some(batch) => candidate.batch == batch,
            None => !candidate.is_erased,
        };
        let meant: Vec<_> = candidates.iter().filter(|candidate| is_meant(candidate)).collect();
        let Some(first) = meant.first() else { return Ok(Vec::new()) };
        let same = self.with_same_text(first.job, &candidates).await?;
        if meant.iter().any(|candidate| !same.contains(&candidate.job)) {
            let named = meant.iter().take(MOST_BATCHES_NAMED);
            let batches: Vec<_> = named.map(|candidate| &candidate.batch).collect();
            return Err(StoreError::Conflict(format!(
                "the id {id:?} names different texts in the batches {batches:?}; say which batch"
            )));
        }
        Ok(same)
    }

    /// The candidates that are one text with `job`: its copies, any that were submitted with the
    /// same content, their copies in turn, and so on.
    async fn with_same_text(&self, job: JobNo, candidates: &[Candidate]) -> Result<Vec<JobNo>> {
        let mut same = vec![job];
        loop {
            let query = sqlx::query_scalar(concat!(family!(), "SELECT job FROM family"));
            let family: Vec<JobNo> = query.bind(&same).fetch_all(&self.pool).await?;
            let related = candidates.iter().filter(|candidate| family.contains(&candidate.job));
            let contents: BTreeSet<_> =
                related.map(|candidate| &candidate.content_sha256).collect();
            let alike =
                candidates.iter().filter(|candidate| contents.contains(&candidate.content_sha256));
            let grown: Vec<JobNo> = alike.map(|candidate| candidate.job).collect();
            if grown == same {
                return Ok(same);
            }
            same = grown;
        }
    }

    /// Adds the subject's dead letters to its jobs, leaving out those jobs' own letters.
    async fn with_letters(&self, subject: ErasureSubject<'_>, jobs: Vec<JobNo>) -> Result<Found> {
        let search = LetterSearch::of(subject);
        let letters = sqlx::query_scalar(LETTERS)
            .bind(search.field)
            .bind(label(search.value))
            .bind(search.batch)
            .bind(&jobs)
            .bind(search.letters)
            .fetch_all(&self.pool)
            .await?;
        let mut found = Found { jobs, letters, ..Found::default() };
        if search.letters.is_empty() {
            self.add_broken_messages(&search, &mut found).await?;
        }
        Ok(found)
    }

    /// Reads the letters whose columns do not say whose they are.
    async fn add_broken_messages(
        &self,
        search: &LetterSearch<'_>,
        found: &mut Found,
    ) -> Result<()> {
        let query = sqlx::query(BROKEN_MESSAGES).bind(search.field).bind(search.batch);
        let mut rows = query.fetch(&self.pool);
        let mut unknown = Vec::new();
        while let Some(row) = rows.try_next().await? {
            let BrokenMessage { letter, job, has_owner, body } = BrokenMessage::read(&row)?;
            let is_of_found_job = job.is_some_and(|job| found.jobs.binary_search(&job).is_ok());
            if is_of_found_job || found.letters.contains(&letter) {
                continue;
            }
            // A compressed message that was past the size limit is kept as it came.
            let body = inflate(&body, MOST_INFLATED_BYTES).unwrap_or(body);
            let message = String::from_utf8_lossy(&body);
            match attribute(&message, search.field, search.value, has_owner) {
                Attribution::Subject => found.letters.push(letter),
                Attribution::Other => {}
                Attribution::Mentioned => found.unattributed.push(letter),
                Attribution::Unknown => unknown.push(letter),
            }
        }
        found.unattributed.append(&mut unknown);
        Ok(())
    }
}
