//! Takes jobs in as one part of a larger transaction.

use std::collections::HashSet;

use super::unusual::admit_one;
use super::{Arrival, first_of_each_key, insert};
use crate::connect::{Connection, wake};
use crate::{Result, Wakeup};

/// Each arrival becomes a job or a dead letter when the transaction commits, unless it is known.
pub(crate) async fn admit_within(tx: &mut Connection, arrivals: &[&Arrival]) -> Result<()> {
    let numbered = arrivals.iter().copied().enumerate();
    let valid = first_of_each_key(numbered.clone().filter(|(_, arrival)| arrival.job.is_ok()));
    let inserted = insert(tx, &valid, None).await?;
    let queued: HashSet<_> = inserted.iter().map(|row| row.position as usize).collect();
    for (position, arrival) in numbered {
        if !queued.contains(&position) {
            admit_one(tx, arrival).await?;
        }
    }
    if !arrivals.is_empty() {
        wake(tx, Wakeup::Jobs).await?;
    }
    Ok(())
}
