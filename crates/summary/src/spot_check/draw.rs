//! Draws texts by their hashes, so that the same reports and seed give the same draw in any order.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use veriqueue_model::{Job, State, sha256_hex};

use super::interval::{self, DrawnStratum};
use crate::strata::{Strata, Stratum, Weighted};
use crate::{Row, Summary};

/// Most faults are among the held-back texts, so those are drawn this many times as often.
const HELD_BACK_WEIGHT: u64 = 3;

/// The size from which [`DrawPlan::size_for`] searches upwards.
const SMALLEST_SIZE: u64 = 10;
/// How many digits of a text's hash end its ticket.
const TICKET_DIGITS: usize = 12;

/// All that a draw depends on, beside the reports.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DrawPlan {
    pub seed: u64,
    pub size: u64,
}

impl DrawPlan {
    pub const LARGEST: u64 = 20_000;

    /// The plan that a ticket was drawn by.
    pub fn of_ticket(ticket: &str) -> Option<Self> {
        let mut parts = ticket.strip_prefix("draw-")?.split('-');
        let seed = parts.next()?.parse().ok()?;
        let size = parts.next()?.parse().ok()?;
        (size <= Self::LARGEST).then_some(Self { seed, size })
    }

    /// A size with which the interval reaches no further than `margin`, whatever the labels say.
    pub fn size_for(margin: f64, summary: &Summary) -> Option<u64> {
        Self::size_for_strata(margin, summary.whole.done, summary.sampled > 0)
    }

    pub(super) fn size_for_strata(margin: f64, jobs: Strata, is_sample: bool) -> Option<u64> {
        let is_enough = |size: u64| {
            let [of_served, of_held_back] =
                split_size(size, [jobs.served.all.count, jobs.held_back.all.count]);
            let served = DrawnStratum {
                stratum: least_certain(jobs.served.all, of_served),
                is_held_back: false,
            };
            let held_back = DrawnStratum {
                stratum: least_certain(jobs.held_back.all, of_held_back),
                is_held_back: true,
            };
            let rate = interval::joined(&[served, held_back], is_sample);
            (rate.high - rate.rate).max(rate.rate - rate.low) <= margin
        };
        let mut size = SMALLEST_SIZE;
        while size < Self::LARGEST {
            if is_enough(size) {
                return Some(size);
            }
            size += size / 10;
        }
        is_enough(Self::LARGEST).then_some(Self::LARGEST)
    }
}

/// An interval is at its widest when half of the labels say yes.
fn least_certain(all: Weighted, labels: u64) -> Stratum {
    Stratum { all, seen: all.scaled_to(labels), faulty: all.scaled_to(labels / 2) }
}

/// The texts of one spot check.
#[derive(Debug, Clone)]
pub struct Draw {
    /// In an order that tells nothing of their verdicts.
    pub texts: Vec<Drawn>,
    /// How every ticket begins.
    pub name: String,
    /// For each batch, when the last of the jobs that were drawn from ended.
    pub ended_by: BTreeMap<String, DateTime<Utc>>,
}

/// One text of a draw.
#[derive(Debug, Clone)]
pub struct Drawn {
    /// Names the plan, the reports and the text, in a form that no spreadsheet rewrites.
    pub ticket: String,
    pub batch: String,
    pub id: String,
    pub text_sha256: String,
    /// Where the reports came with their jobs.
    pub job: Option<Job>,
    pub is_held_back: bool,
    pub sample_weight: Option<f64>,
    /// How many of the reports it stands for, if every drawn text gets a label.
    pub weight: f64,
    /// Whether it is in the period that is reported on. A draw is from all periods.
    pub(super) is_counted: bool,
}

/// A draw that is under way.
#[derive(Clone)]
pub(crate) struct Drawing {
    plan: DrawPlan,
    /// How many done jobs were served, and how many held back.
    jobs: [u64; 2],
    /// Of the served texts and of the held-back ones, those with the lowest hashes.
    lowest: [BTreeMap<String, Drawn>; 2],
    /// Changes with any text or its verdict.
    fingerprint: u32,
    ended_by: BTreeMap<String, DateTime<Utc>>,
}

impl Drawing {
    pub fn new(plan: DrawPlan) -> Self {
        Self {
            plan,
            jobs: [0; 2],
            lowest: Default::default(),
            fingerprint: 0,
            ended_by: BTreeMap::new(),
        }
    }

    pub fn offer(&mut self, row: &Row, is_counted: bool) {
        if let Some(time) = row.ended_at {
            let last = self.ended_by.entry(row.batch.clone()).or_insert(time);
            *last = time.max(*last);
        }
        if row.state != State::Done {
            return;
        }
        let is_held_back = !row.verdict.serves();
        let Row { batch, id, text_sha256, .. } = row;
        let hash = sha256_hex(format!("{}\0{batch}\0{id}\0{text_sha256}", self.plan.seed));
        let stratum = usize::from(is_held_back);
        self.fingerprint = self.fingerprint.wrapping_add(fingerprint_part(&hash, stratum));
        self.jobs[stratum] += 1;

        let lowest = &mut self.lowest[stratum];
        let is_full = lowest.len() as u64 >= self.plan.size;
        if is_full && lowest.last_key_value().is_none_or(|(last, _)| *last < hash) {
            return;
        }
        let drawn = Drawn {
            // The start of the hash would give the verdict away, since it is lower for served texts.
            ticket: hash[hash.len() - TICKET_DIGITS..].into(),
            batch: batch.clone(),
            id: id.clone(),
            text_sha256: text_sha256.clone(),
            job: row.stored_job(),
            is_held_back,
            sample_weight: row.sample_weight,
            weight: row.sample_weight.unwrap_or(1.0),
            is_counted,
        };
        lowest.insert(hash, drawn);
        if lowest.len() as u64 > self.plan.size {
            lowest.pop_last();
        }
    }

    pub fn finish(self) -> Draw {
        let DrawPlan { seed, size } = self.plan;
        let name = format!("draw-{seed}-{size}-{:08x}", self.fingerprint);
        let sizes = split_size(size, self.jobs);
        let mut texts = Vec::new();
        for (stratum, lowest) in self.lowest.into_iter().enumerate() {
            for mut text in lowest.into_values().take(sizes[stratum] as usize) {
                text.ticket = format!("{name}-{}", text.ticket);
                text.weight *= self.jobs[stratum] as f64 / sizes[stratum] as f64;
                texts.push(text);
            }
        }
        texts.sort_by(|a, b| a.ticket.cmp(&b.ticket));
        Draw { texts, name, ended_by: self.ended_by }
    }
}

/// Eight digits of a text's hash. Each stratum takes other digits, so a new verdict changes them.
fn fingerprint_part(hash: &str, stratum: usize) -> u32 {
    let start = 16 + 8 * stratum;
    u32::from_str_radix(&hash[start..start + 8], 16).expect("a hash is hexadecimal")
}

/// How many served texts to draw, and how many held-back ones. Each kind gets at least one.
pub(super) fn split_size(size: u64, [served, held_back]: [u64; 2]) -> [u64; 2] {
    let weighted = HELD_BACK_WEIGHT * held_back;
    let wanted = (size * weighted).div_ceil((weighted + served).max(1)).min(held_back);
    let of_served = (size - wanted).max(1).min(served);
    [of_served, size.saturating_sub(of_served).min(held_back)]
}
