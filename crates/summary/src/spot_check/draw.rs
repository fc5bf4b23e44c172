//! Draws texts by their hashes, so that the same reports and seed give the same draw in any order.

use std::collections::BTreeMap;

use veriqueue_core::{Job, sha256_hex};

use super::interval::{self, Stratum};
use crate::{Row, Verdicts};

/// Most faults are among the held-back texts, so those are drawn this many times as often.
const HELD_BACK_WEIGHT: u64 = 3;

/// All that a draw depends on, beside the reports.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Plan {
    pub seed: u64,
    pub size: u64,
}

impl Plan {
    pub const LARGEST: u64 = 20_000;

    /// The plan that a ticket was drawn by.
    pub fn of_ticket(ticket: &str) -> Option<Self> {
        let mut parts = ticket.strip_prefix("draw-")?.split('-');
        let plan = Self { seed: parts.next()?.parse().ok()?, size: parts.next()?.parse().ok()? };
        (plan.size <= Self::LARGEST).then_some(plan)
    }

    /// A size with which the interval reaches no further than `margin`, whatever the labels say.
    pub fn size_for(margin: f64, verdicts: Verdicts) -> Option<u64> {
        let jobs = [verdicts.total() - verdicts.held_back(), verdicts.held_back()];
        let is_enough = |size: &u64| {
            let sizes = share_out(*size, jobs);
            // An interval is at its widest when half of the labels say yes.
            let worst =
                |at: usize| Stratum { jobs: jobs[at], labels: sizes[at], faulty: sizes[at] / 2 };
            let rate = interval::joined([worst(0), worst(1)]);
            (rate.high - rate.rate).max(rate.rate - rate.low) <= margin
        };
        let sizes = std::iter::successors(Some(10), |size| Some(size + size / 10));
        sizes.take_while(|size| *size < Self::LARGEST).chain([Self::LARGEST]).find(is_enough)
    }
}

#[derive(Debug, Clone)]
pub struct Draw {
    /// In an order that tells nothing of their verdicts.
    pub texts: Vec<Drawn>,
    /// How many jobs were served, and how many held back.
    pub(super) jobs: [u64; 2],
    /// How every ticket begins.
    name: String,
}

impl Draw {
    pub(super) fn is_from_same_reports(&self, ticket: &str) -> bool {
        ticket.starts_with(&self.name)
    }
}

#[derive(Debug, Clone)]
pub struct Drawn {
    /// Names the plan, the reports and the text, in a form that no spreadsheet rewrites.
    pub ticket: String,
    pub batch: String,
    pub id: String,
    pub text_sha256: String,
    /// Where the reports came with their jobs.
    pub job: Option<Job>,
    pub(super) is_held_back: bool,
}

/// A draw that is under way.
#[derive(Clone)]
pub(crate) struct Drawing {
    plan: Plan,
    jobs: [u64; 2],
    /// Of the served texts and of the held-back ones, those with the lowest hashes.
    lowest: [BTreeMap<String, Drawn>; 2],
    /// Changes with any text or its verdict.
    fingerprint: u32,
}

impl Drawing {
    pub fn new(plan: Plan) -> Self {
        Self { plan, jobs: [0; 2], lowest: Default::default(), fingerprint: 0 }
    }

    pub fn offer(&mut self, row: &Row) {
        let is_held_back = !row.verdict.serves();
        let Row { batch, id, text_sha256, .. } = row;
        let hash = sha256_hex(format!("{}\0{batch}\0{id}\0{text_sha256}", self.plan.seed));
        let stratum = usize::from(is_held_back);
        let mark = u32::from_str_radix(&hash[16 + 8 * stratum..][..8], 16);
        self.fingerprint = self.fingerprint.wrapping_add(mark.expect("a hash is hexadecimal"));
        self.jobs[stratum] += 1;

        let lowest = &mut self.lowest[stratum];
        let is_full = lowest.len() as u64 >= self.plan.size;
        if is_full && lowest.last_key_value().is_none_or(|(last, _)| *last < hash) {
            return;
        }
        let drawn = Drawn {
            // The start of the hash would give the verdict away, since it is lower for served texts.
            ticket: hash[hash.len() - 12..].into(),
            batch: batch.clone(),
            id: id.clone(),
            text_sha256: text_sha256.clone(),
            job: row.stored_job(),
            is_held_back,
        };
        lowest.insert(hash, drawn);
        if lowest.len() as u64 > self.plan.size {
            lowest.pop_last();
        }
    }

    pub fn finish(self) -> Draw {
        let Plan { seed, size } = self.plan;
        let name = format!("draw-{seed}-{size}-{:08x}", self.fingerprint);
        let strata = self.lowest.into_iter().zip(share_out(size, self.jobs));
        let texts = strata.flat_map(|(lowest, size)| lowest.into_values().take(size as usize));
        let named = |text: Drawn| Drawn { ticket: format!("{name}-{}", text.ticket), ..text };
        let mut texts: Vec<_> = texts.map(named).collect();
        texts.sort_by(|a, b| a.ticket.cmp(&b.ticket));
        Draw { texts, jobs: self.jobs, name }
    }
}

/// How many served texts to draw, and how many held-back ones. Each kind gets at least one.
pub(super) fn share_out(size: u64, [served, held_back]: [u64; 2]) -> [u64; 2] {
    let weighted = HELD_BACK_WEIGHT * held_back;
    let wanted = (size * weighted).div_ceil((weighted + served).max(1)).min(held_back);
    let of_served = (size - wanted).max(1).min(served);
    [of_served, size.saturating_sub(of_served).min(held_back)]
}
