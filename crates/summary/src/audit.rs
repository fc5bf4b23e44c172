//! How often a judge was wrong where somebody looked again, and the rate with that allowed for.

use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_core::{Rate, Verdict};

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
pub(crate) enum Seen {
    AtRandom,
    /// People may have worked through one group, or looked for faults. That says nothing of the rest.
    Picked,
}

/// Each verdict is counted apart, since far more of the flagged texts are looked at than of the passes.
#[derive(Debug, Clone, Default)]
pub(crate) struct Strata([Stratum; 4]);

#[derive(Debug, Clone, Copy, Default)]
struct Stratum {
    jobs: u64,
    seen: u64,
    faulty: u64,
}

impl Strata {
    pub fn add(&mut self, verdict: Verdict, is_faulty: Option<bool>) {
        let stratum = &mut self.0[verdict as usize];
        stratum.jobs += 1;
        stratum.seen += u64::from(is_faulty.is_some());
        stratum.faulty += u64::from(is_faulty == Some(true));
    }

    pub fn audit(&self, chosen: Seen) -> Option<Audit> {
        let jobs = self.0.iter().map(|it| it.jobs).sum::<u64>() as f64;
        let (mut false_alarms, mut misses) = (Share::default(), Share::default());
        let (mut terms, mut unseen, mut doubt) = (Vec::new(), Vec::new(), [0.0; 2]);
        for (&verdict, stratum) in Verdict::ALL.iter().zip(self.0).filter(|(_, it)| it.jobs > 0) {
            let (weight, Stratum { seen, faulty, .. }) = (stratum.jobs as f64 / jobs, stratum);
            let (share, wrong) = match verdict.serves() {
                true => (&mut misses, faulty),
                false => (&mut false_alarms, seen - faulty),
            };
            *share = Share { wrong: share.wrong + wrong, of: share.of + seen };
            let is_sample = chosen == Seen::AtRandom && seen >= LEAST_SAMPLE;
            match Rate::of(faulty, seen).filter(|_| is_sample || seen == stratum.jobs) {
                Some(rate) => terms.push((weight, rate)),
                None => {
                    let rest = stratum.jobs - seen;
                    let rate = (faulty + if verdict.serves() { 0 } else { rest }) as f64
                        / stratum.jobs as f64;
                    terms.push((weight, Rate { rate, low: rate, high: rate }));
                    unseen.push(verdict);
                    doubt[usize::from(verdict.serves())] += rest as f64 / jobs;
                }
            }
        }
        let Rate { rate, low, high } = Rate::sum(terms.iter().copied());
        // The mix of verdicts is itself a sample.
        let spread: f64 = terms.iter().map(|(weight, it)| weight * (it.rate - rate).powi(2)).sum();
        let mix = Rate::Z * (spread / jobs).sqrt();
        let low = (rate - mix.hypot(rate - low) - doubt[0]).max(0.0);
        let high = (rate + mix.hypot(high - rate) + doubt[1]).min(1.0);
        let corrected = Rate { rate, low, high };
        (false_alarms.of + misses.of > 0).then_some(Audit {
            false_alarms,
            misses,
            corrected,
            unseen,
        })
    }
}
