//! Takes in the copies that a recheck makes, so that `erase` can miss none.

use std::collections::HashMap;

use super::unusual::admit_one;
use super::{Admission, Arrival, first_of_each_key, holders, insert};
use crate::columns::column;
use crate::connect::{Connection, wake};
use crate::{JobNo, Result, Wakeup};

/// Takes pairs of an original's number and its copy, and admits each copy whose original is not
/// erased. Returns how many were added.
///
/// The originals stay locked until the commit. So `erase` either comes first, and nothing is
/// copied, or finds the copies with their origins and owners.
pub(crate) async fn admit_copies(tx: &mut Connection, copies: &[(JobNo, Arrival)]) -> Result<u64> {
    let originals = column(copies, |(original, _)| *original);
    let unerased = lock_unerased(tx, &originals).await?;
    let arrivals = copies.iter().map(|(_, arrival)| arrival).enumerate();
    let wanted = arrivals.filter(|(position, _)| unerased.contains(&originals[*position]));
    let mut undecided = first_of_each_key(wanted);

    // First the new jobs, then the repeats, and then the rest one by one.
    let mut admissions = HashMap::new();
    let valid: Vec<_> = undecided.iter().copied().filter(|row| row.arrival.job.is_ok()).collect();
    for row in insert(tx, &valid, None).await? {
        admissions.insert(row.position, Admission::Queued(row.job));
    }
    undecided.retain(|row| !admissions.contains_key(&row.position));
    for holder in holders(tx, &undecided).await? {
        let (_, arrival) = &copies[holder.position as usize];
        if let Some(admission) = holder.settles(arrival) {
            admissions.insert(holder.position, admission);
        }
    }
    undecided.retain(|row| !admissions.contains_key(&row.position));
    for row in undecided {
        admissions.insert(row.position, admit_one(tx, row.arrival).await?);
    }

    let mut jobs = Vec::new();
    let mut their_originals = Vec::new();
    for (position, admission) in &admissions {
        if let Some(job) = admission.job() {
            jobs.push(job);
            their_originals.push(originals[*position as usize]);
        }
    }
    sqlx::query(LINK_TO_ORIGINALS).bind(jobs).bind(their_originals).execute(&mut *tx).await?;
    wake(tx, Wakeup::Jobs).await?;
    let added = admissions.values().filter(|admission| matches!(admission, Admission::Queued(_)));
    Ok(added.count() as u64)
}

async fn lock_unerased(tx: &mut Connection, jobs: &[JobNo]) -> Result<Vec<JobNo>> {
    let query = sqlx::query_scalar(
        "SELECT job FROM jobs WHERE job = ANY ($1) AND body IS NOT NULL ORDER BY job FOR SHARE",
    );
    Ok(query.bind(jobs).fetch_all(tx).await?)
}

/// Gives each copy in `$1` the owners of its original in `$2`, and an origin if it was there
/// already without one.
const LINK_TO_ORIGINALS: &str = "
    WITH pairs AS (SELECT * FROM unnest($1::bigint[], $2::bigint[]) AS pair (copy, original)), tied AS (
        UPDATE jobs SET origin = original FROM pairs WHERE job = copy AND origin IS NULL
    )
    INSERT INTO further_owners (job, owner)
    SELECT copy, owner FROM pairs JOIN further_owners ON job = original
    WHERE EXISTS (SELECT FROM jobs WHERE job = copy AND body IS NOT NULL)
    ON CONFLICT DO NOTHING";
