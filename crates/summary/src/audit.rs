//! How often a judge was wrong where somebody looked again, and the rate with that allowed for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use veriqueue_model::{Rate, Verdict};

use crate::strata::{Stratum, Weighted, sum_of_sample};

/// Fewer second looks than this are no sample.
const LEAST_SAMPLE: u64 = 5;

/// What people, or a second judge, made of a judge's verdicts.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Audit {
    /// Of the held-back texts that were looked at again, those that could have been served.
    pub false_alarms: Share,
    /// Of the served texts that were looked at again, those that should have been held back.
    pub misses: Share,
    /// The share that would be held back if every done job were looked at again.
    pub corrected: Rate,
    /// Verdicts of which no fair sample was seen. `corrected` takes the judge's word for their other
    /// texts, and its interval allows for all of those to be wrong.
    pub unseen: Vec<Verdict>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Share {
    pub wrong: u64,
    pub of: u64,
}

/// How the texts that got a second look were chosen, among those of one verdict.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sampling {
    AtRandom,
    /// People may have worked through one group, or looked for faults. That says nothing of the rest.
    Picked,
}

/// Each verdict is counted apart, since far more of the flagged texts are looked at than of the passes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SecondLooks {
    by_verdict: BTreeMap<Verdict, Stratum>,
    /// Passes that went to the second judge for their risk. They say nothing of the other passes.
    #[serde(default, skip_serializing_if = "Stratum::is_empty")]
    pub close_passes: Stratum,
}

impl SecondLooks {
    pub fn of_verdict(&mut self, verdict: Verdict) -> &mut Stratum {
        self.by_verdict.entry(verdict).or_default()
    }

    pub fn all_of(&self, verdict: Verdict) -> Weighted {
        self.by_verdict.get(&verdict).map(|stratum| stratum.all).unwrap_or_default()
    }

    pub fn merge(&mut self, other: &Self) {
        for (verdict, stratum) in &other.by_verdict {
            self.of_verdict(*verdict).merge(stratum);
        }
        self.close_passes.merge(&other.close_passes);
    }

    fn strata(&self) -> Vec<(Verdict, Stratum)> {
        let mut strata = Vec::from_iter(self.by_verdict.clone());
        // The sample is drawn from all passes, close ones too. Where there is one, it speaks for them all.
        match strata.first_mut() {
            Some((Verdict::Pass, passes)) if passes.seen.count >= LEAST_SAMPLE => {
                passes.all += self.close_passes.all
            }
            _ if self.close_passes.is_empty() => {}
            _ => strata.push((Verdict::Pass, self.close_passes)),
        }
        strata
    }

    /// `None` if nothing was looked at again.
    pub fn audit(&self, sampling: Sampling) -> Option<Audit> {
        let strata = self.strata();
        let jobs: Weighted = strata.iter().map(|(_, stratum)| stratum.all).sum();
        let mut false_alarms = Share::default();
        let mut misses = Share::default();
        let mut terms = Vec::new();
        let mut unseen = Vec::new();
        // The shares of all jobs that nobody looked at again, and that no sample speaks for.
        let mut unseen_served = 0.0;
        let mut unseen_held_back = 0.0;
        for (verdict, Stratum { all, seen, faulty }) in strata {
            if verdict.serves() {
                misses.of += seen.count;
                misses.wrong += faulty.count;
            } else {
                false_alarms.of += seen.count;
                false_alarms.wrong += seen.count - faulty.count;
            }
            let share = all.share_of(jobs);
            let is_sample = sampling == Sampling::AtRandom && seen.count >= LEAST_SAMPLE;
            if is_sample || seen.count == all.count {
                if let Some(rate) = faulty.rate_among(seen, Rate::Z) {
                    terms.push((share, rate));
                }
                continue;
            }
            // With no sample, the judge is taken to be right about the rest.
            let rest = 1.0 - seen.share_of(all);
            let mut rate = faulty.share_of(all);
            if verdict.serves() {
                unseen_served += share * rest;
            } else {
                unseen_held_back += share * rest;
                rate += rest;
            }
            terms.push((share, Rate { rate, low: rate, high: rate }));
            unseen.push(verdict);
        }
        if false_alarms.of + misses.of == 0 {
            return None;
        }
        let mut corrected = sum_of_sample(&terms, jobs);
        corrected.low = (corrected.low - unseen_held_back).max(0.0);
        corrected.high = (corrected.high + unseen_served).min(1.0);
        Some(Audit { false_alarms, misses, corrected, unseen })
    }
}
