//! Tells when a flag rate has moved away from its own recent past.
//!
//! Jobs are counted in windows of a fixed size. A full window is compared with the windows before
//! it by a G-test, which allows for a short baseline being uncertain too.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

const BASELINE_WINDOWS: usize = 20;
/// Chance alone passes this in about one steady window of 100,000.
const MIN_G_STATISTIC: f64 = 20.0;
/// In large windows a trifling change is significant too; it should wake nobody.
const MIN_ODDS_RATIO: f64 = 1.5;
/// A version is named as a change when its share of the jobs rose by this much.
const MIN_SHARE_GAIN: f64 = 0.05;
const MAX_VERSIONS: usize = 16;

/// How one check of one job came out.
pub struct Observation<'a> {
    pub flagged: bool,
    pub model: &'a str,
    pub prompt: &'a str,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Shift {
    /// `up` or `down`.
    pub direction: &'static str,
    pub baseline_rate: f64,
    pub rate: f64,
    pub baseline_jobs: u32,
    pub window_jobs: u32,
    /// Empty when the same model and prompt judged both, so the texts are what changed.
    pub changes: Vec<VersionChange>,
}

/// A model or prompt that took the place of another.
#[derive(Debug, PartialEq, Serialize)]
pub struct VersionChange {
    pub what: &'static str,
    pub from: String,
    pub to: String,
}

/// The state of one series.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Detector {
    baseline: VecDeque<WindowCounts>,
    current: WindowCounts,
}

impl Detector {
    pub fn observe(&mut self, seen: &Observation, window_jobs: u32) -> Option<Shift> {
        self.current.jobs += 1;
        self.current.flagged += u32::from(seen.flagged);
        self.current.models.add(seen.model, 1);
        self.current.prompts.add(seen.prompt, 1);
        if self.current.jobs < window_jobs {
            return None;
        }
        let window = std::mem::take(&mut self.current);
        let baseline = self.baseline.iter().fold(WindowCounts::default(), WindowCounts::plus);
        let shift = window.shift_from(&baseline);
        if shift.is_some() {
            // This window may straddle the change. Learning afresh makes one change one alert.
            self.baseline.clear();
        } else {
            self.baseline.truncate(BASELINE_WINDOWS - 1);
            self.baseline.push_front(window);
        }
        shift
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct WindowCounts {
    jobs: u32,
    flagged: u32,
    models: Versions,
    prompts: Versions,
}

impl WindowCounts {
    fn plus(mut self, other: &Self) -> Self {
        self.jobs += other.jobs;
        self.flagged += other.flagged;
        for (name, &jobs) in &other.models.0 {
            self.models.add(name, jobs);
        }
        for (name, &jobs) in &other.prompts.0 {
            self.prompts.add(name, jobs);
        }
        self
    }

    fn rate(&self) -> f64 {
        f64::from(self.flagged) / f64::from(self.jobs)
    }

    /// Half a job is added to each side, so that a rate of 0 or 1 has odds too.
    fn odds(&self) -> f64 {
        (f64::from(self.flagged) + 0.5) / (f64::from(self.jobs - self.flagged) + 0.5)
    }

    fn shift_from(&self, baseline: &Self) -> Option<Shift> {
        if baseline.jobs == 0 {
            return None;
        }
        let apart = log_likelihood(self.flagged, self.jobs)
            + log_likelihood(baseline.flagged, baseline.jobs);
        let pooled = log_likelihood(self.flagged + baseline.flagged, self.jobs + baseline.jobs);
        let ratio = self.odds() / baseline.odds();
        let g_statistic = 2.0 * (apart - pooled);
        if g_statistic < MIN_G_STATISTIC || ratio.max(ratio.recip()) < MIN_ODDS_RATIO {
            return None;
        }
        let changes = [
            self.models.change_from(&baseline.models, "model"),
            self.prompts.change_from(&baseline.prompts, "prompt"),
        ];
        Some(Shift {
            direction: if self.rate() > baseline.rate() { "up" } else { "down" },
            baseline_rate: baseline.rate(),
            rate: self.rate(),
            baseline_jobs: baseline.jobs,
            window_jobs: self.jobs,
            changes: changes.into_iter().flatten().collect(),
        })
    }
}

/// The log likelihood of `flagged` in `jobs`, at the rate that fits them best.
fn log_likelihood(flagged: u32, jobs: u32) -> f64 {
    let term = |count: u32| f64::from(count) * (f64::from(count.max(1)) / f64::from(jobs)).ln();
    term(flagged) + term(jobs - flagged)
}

/// How many jobs each version of a model or prompt judged.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Versions(BTreeMap<String, u32>);

impl Versions {
    fn add(&mut self, name: &str, jobs: u32) {
        if let Some(count) = self.0.get_mut(name) {
            *count += jobs;
        } else if self.0.len() < MAX_VERSIONS {
            self.0.insert(name.into(), jobs);
        }
    }

    fn share(&self, name: &str) -> f64 {
        f64::from(self.0.get(name).copied().unwrap_or(0)) / f64::from(self.0.values().sum::<u32>())
    }

    fn change_from(&self, before: &Self, what: &'static str) -> Option<VersionChange> {
        let gain = |name: &String| self.share(name) - before.share(name);
        let to = self.0.keys().max_by(|a, b| gain(a).total_cmp(&gain(b)))?;
        let from = before.0.keys().min_by(|a, b| gain(a).total_cmp(&gain(b)))?;
        (gain(to) >= MIN_SHARE_GAIN).then(|| VersionChange {
            what,
            from: from.clone(),
            to: to.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const WINDOW: u32 = 1000;

    struct Simulation {
        detector: Detector,
        random: Xoshiro256PlusPlus,
    }

    impl Simulation {
        fn new(seed: u64) -> Self {
            Self { detector: Detector::default(), random: Xoshiro256PlusPlus::seed_from_u64(seed) }
        }

        fn run(&mut self, jobs: u32, rate: f64, model: &str) -> Vec<Shift> {
            let observe = |_| {
                let flagged = self.random.random_bool(rate);
                self.detector.observe(&Observation { flagged, model, prompt: "p1" }, WINDOW)
            };
            (0..jobs).filter_map(observe).collect()
        }
    }

    #[test]
    fn a_jump_or_a_drop_raises_one_alert_within_two_windows_wherever_it_falls() {
        for (rate, direction) in [(0.15, "up"), (0.005, "down")] {
            for seed in 0..100 {
                let mut simulation = Simulation::new(seed.into());
                assert_eq!(simulation.run(5 * WINDOW + 10 * seed, 0.05, "m1"), []);
                let shifts = simulation.run(2 * WINDOW - 10 * seed, rate, "m1");
                let [shift] = &shifts[..] else { panic!("seed {seed}: {shifts:?}") };
                assert_eq!((shift.direction, &shift.changes[..]), (direction, &[][..]));
                assert_eq!(simulation.run(4 * WINDOW, rate, "m1"), [], "seed {seed}");
            }
        }
    }

    #[test]
    fn a_thousand_steady_windows_raise_no_alert() {
        for (seed, rate) in [(1, 0.05), (2, 0.005), (3, 0.5)] {
            assert_eq!(Simulation::new(seed).run(1000 * WINDOW, rate, "m1"), [], "at {rate}");
        }
    }

    #[test]
    fn an_alert_names_the_model_that_changed_and_not_the_prompt_that_did_not() {
        let mut simulation = Simulation::new(1);
        simulation.run(3 * WINDOW + 900, 0.05, "m1");
        let shifts = simulation.run(2 * WINDOW, 0.15, "m2");
        assert_eq!(
            shifts[0].changes,
            [VersionChange { what: "model", from: "m1".into(), to: "m2".into() }]
        );
    }
}
