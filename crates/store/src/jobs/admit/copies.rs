//! Takes in the copies that a recheck makes, so that `erase` can miss none.

use std::collections::HashMap;

use super::unusual::decide;
use super::{Admission, Arrival, first_of_each_key, holders, insert};
use crate::connect::{Connection, wake};
use crate::{JobNo, Result, Wakeup};

/// Admits each copy whose original, the job beside it, is not erased. Returns how many were added.
///
/// The originals stay locked until the commit. So `erase` either comes first, and nothing is copied,
/// or finds the copies with their origins and owners.
pub(crate) async fn admit_copies(tx: &mut Connection, copies: &[(JobNo, Arrival)]) -> Result<u64> {
    let unerased = sqlx::query_scalar(
        "SELECT job FROM jobs WHERE job = ANY ($1) AND body IS NOT NULL ORDER BY job FOR SHARE",
    );
    let originals = Vec::from_iter(copies.iter().map(|(original, _)| *original));
    let unerased: Vec<JobNo> = unerased.bind(&originals).fetch_all(&mut *tx).await?;
    let arrivals = copies.iter().map(|(_, arrival)| arrival).enumerate();
    let mut keyed =
        first_of_each_key(arrivals.filter(|(at, _)| unerased.contains(&originals[*at])));

    let mut admissions = HashMap::new();
    let valid = keyed.iter().filter(|row| row.arrival.job.is_ok());
    for row in insert(tx, &Vec::from_iter(valid.copied()), None).await? {
        admissions.insert(row.position, Admission::Queued(row.job));
    }
    keyed.retain(|row| !admissions.contains_key(&row.position));
    for holder in holders(tx, &keyed).await? {
        let settled = holder.settles(&copies[holder.position as usize].1);
        admissions.extend(settled.map(|admission| (holder.position, admission)));
    }
    keyed.retain(|row| !admissions.contains_key(&row.position));
    for row in keyed {
        admissions.insert(row.position, decide(tx, row.arrival).await?);
    }

    let pair =
        |(at, admission): (&i64, &Admission)| Some((admission.job()?, originals[*at as usize]));
    let (jobs, of_originals): (Vec<_>, Vec<_>) = admissions.iter().filter_map(pair).unzip();
    sqlx::query(TIE).bind(jobs).bind(of_originals).execute(&mut *tx).await?;
    wake(tx, Wakeup::Jobs).await?;
    Ok(admissions.values().filter(|it| matches!(it, Admission::Queued(_))).count() as u64)
}

/// Gives each copy its original's owners, and an origin if it was there already without one.
const TIE: &str = "
    WITH pairs AS (SELECT * FROM unnest($1::bigint[], $2::bigint[]) AS pair (copy, original)), tied AS (
        UPDATE jobs SET origin = original FROM pairs WHERE job = copy AND origin IS NULL
    )
    INSERT INTO further_owners (job, owner)
    SELECT copy, owner FROM pairs JOIN further_owners ON job = original
    WHERE EXISTS (SELECT FROM jobs WHERE job = copy AND body IS NOT NULL)
    ON CONFLICT DO NOTHING";
