//! Sets money aside for the calls of batches that have a budget.

use std::collections::HashMap;

use uuid::Uuid;
use veriqueue_store::{Grant, Reservation, Store};

use crate::retry::until_settled;

pub enum BudgetRequest {
    Reserve(Reservation),
    /// It shares a queue with `Reserve`, so that it cannot overtake what it gives up on.
    Abandon(Vec<Uuid>),
}

pub async fn reserve_group(
    (store, worker): (Store, Uuid),
    group: Vec<BudgetRequest>,
) -> Vec<Grant> {
    let mut batches: HashMap<&str, (Vec<usize>, Vec<&Reservation>)> = HashMap::new();
    let mut abandoned = Vec::new();
    for (position, request) in group.iter().enumerate() {
        match request {
            BudgetRequest::Abandon(reservations) => abandoned.extend(reservations),
            BudgetRequest::Reserve(reservation) => {
                let (positions, wanted) = batches.entry(&reservation.batch).or_default();
                positions.push(position);
                wanted.push(reservation);
            }
        }
    }
    let mut answers = vec![Grant::Stopped; group.len()];
    for (positions, wanted) in batches.into_values() {
        let grants = until_settled("reserve budget", || store.reserve(worker, &wanted)).await;
        for (position, grant) in positions.into_iter().zip(grants.unwrap_or_default()) {
            answers[position] = grant;
        }
    }
    if !abandoned.is_empty() {
        until_settled("settle budget", || store.abandon_reservations(&abandoned)).await.ok();
    }
    answers
}
