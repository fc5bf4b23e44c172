//! Sets money aside for the calls that are under a batch's budget or a judge's daily cap.

use std::collections::HashMap;

use uuid::Uuid;
use veriqueue_store::{Grant, Reservation, Store};

use crate::retry::with_retries;

pub enum BudgetRequest {
    Reserve(Reservation),
    /// It shares a queue with `Reserve`, so that it cannot overtake what it gives up on.
    Abandon(Vec<Uuid>),
}

pub async fn reserve_group(
    (store, worker): (Store, Uuid),
    group: Vec<BudgetRequest>,
) -> Vec<Grant> {
    let mut by_limits: HashMap<_, (Vec<usize>, Vec<&Reservation>)> = HashMap::new();
    let mut abandoned = Vec::new();
    for (position, request) in group.iter().enumerate() {
        match request {
            BudgetRequest::Abandon(reservations) => abandoned.extend(reservations),
            BudgetRequest::Reserve(reservation) => {
                let limits = (reservation.batch.as_str(), reservation.judge.as_str());
                let (positions, wanted) = by_limits.entry(limits).or_default();
                positions.push(position);
                wanted.push(reservation);
            }
        }
    }
    let mut answers = vec![Grant::Stopped; group.len()];
    for (positions, wanted) in by_limits.into_values() {
        let grants = with_retries("reserve budget", || store.reserve(worker, &wanted)).await;
        for (position, grant) in positions.into_iter().zip(grants.unwrap_or_default()) {
            answers[position] = grant;
        }
    }
    if !abandoned.is_empty() {
        with_retries("settle budget", || store.abandon_reservations(&abandoned)).await.ok();
    }
    answers
}
