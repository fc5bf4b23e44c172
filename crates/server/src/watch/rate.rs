//! Raises `alert.rate_high` when a batch's held-back rate passes a rule's bound, and
//! `alert.rate_normal` when it has fallen again.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use veriqueue_model::State;
use veriqueue_model::event::Event;
use veriqueue_store::{Alert, AlertWindow, Result, Store, WatchedEnding};

use super::rules::{AlertRule, Window};

/// A window moves on in this many steps, so its state stays small at any volume.
const BUCKETS: u32 = 100;
/// The rate must fall to this share of the bound, or one that hovers there would alert all day.
const NORMAL_SHARE: f64 = 0.8;

/// What a stretch of the log changed.
#[derive(Default)]
pub struct RateUpdate {
    pub windows: Vec<AlertWindow>,
    pub alerts: Vec<Alert>,
}

/// The latest jobs of one batch, for one rule.
#[derive(Default, Serialize, Deserialize)]
struct RecentJobs {
    is_high: bool,
    buckets: VecDeque<Bucket>,
}

#[derive(Serialize, Deserialize)]
struct Bucket {
    began: DateTime<Utc>,
    jobs: u32,
    held_back: u32,
}

/// The rate at the job that took it across the bound.
#[derive(Debug, PartialEq)]
struct Crossing {
    is_high: bool,
    jobs: u32,
    held_back: u32,
}

/// The `data` of both events.
#[derive(Serialize)]
struct RateData<'a> {
    batch: &'a str,
    rate: f64,
    held_back: u32,
    jobs: u32,
    held_back_over: f64,
    window: String,
    message: String,
}

pub async fn observe(
    store: &Store,
    rules: &[AlertRule],
    endings: &[WatchedEnding],
) -> Result<RateUpdate> {
    let mut batches: BTreeSet<_> =
        endings.iter().map(|ending| ending.report.batch.as_str()).collect();
    batches.retain(|batch| rules.iter().any(|rule| rule.covers(batch)));
    let mut update = RateUpdate::default();
    if batches.is_empty() {
        return Ok(update);
    }
    let stored = store.alert_windows(&Vec::from_iter(batches.iter().copied())).await?;

    for batch in batches {
        let covering = rules.iter().filter(|rule| rule.covers(batch));
        let distinct_rules: BTreeMap<_, _> = covering.map(|rule| (rule.key(), rule)).collect();
        for (key, rule) in distinct_rules {
            let window = stored.iter().find(|window| window.batch == batch && window.rule == key);
            let restored = window.and_then(|window| serde_json::from_str(&window.state).ok());
            let mut recent: RecentJobs = restored.unwrap_or_default();
            for ending in endings.iter().filter(|ending| ending.report.batch == batch) {
                let is_held_back = match ending.report.state {
                    State::Done => !ending.report.verdict.serves(),
                    // A dead job was not checked, and so is not served.
                    State::Dead => true,
                    _ => continue,
                };
                if let Some(crossing) = recent.add(rule, ending.at, is_held_back) {
                    update.alerts.push(alert(rule, batch, &crossing));
                }
            }
            let state = serde_json::json!(recent).to_string();
            update.windows.push(AlertWindow { batch: batch.into(), rule: key, state });
        }
    }
    Ok(update)
}

impl RecentJobs {
    fn add(&mut self, rule: &AlertRule, at: DateTime<Utc>, is_held_back: bool) -> Option<Crossing> {
        let has_room = |bucket: &Bucket| match rule.window {
            Window::Time(time) => bucket.age(at) < time / BUCKETS,
            Window::Jobs(jobs) => bucket.jobs < jobs.div_ceil(BUCKETS),
        };
        if !self.buckets.back().is_some_and(has_room) {
            self.buckets.push_back(Bucket { began: at, jobs: 0, held_back: 0 });
        }
        let newest = self.buckets.back_mut()?;
        newest.jobs += 1;
        newest.held_back += u32::from(is_held_back);
        self.forget_old(rule.window, at);

        let jobs = self.jobs();
        let held_back = self.buckets.iter().map(|bucket| bucket.held_back).sum();
        let bound = rule.held_back_over * if self.is_high { NORMAL_SHARE } else { 1.0 };
        let is_high = f64::from(held_back) / f64::from(jobs) > bound;
        if jobs < rule.min_jobs || is_high == self.is_high {
            return None;
        }
        self.is_high = is_high;
        Some(Crossing { is_high, jobs, held_back })
    }

    fn forget_old(&mut self, window: Window, now: DateTime<Utc>) {
        while let Some(oldest) = self.buckets.front() {
            let is_outside = match window {
                Window::Time(time) => oldest.age(now) > time,
                Window::Jobs(jobs) => self.jobs() - oldest.jobs >= jobs,
            };
            if !is_outside {
                return;
            }
            self.buckets.pop_front();
        }
    }

    fn jobs(&self) -> u32 {
        self.buckets.iter().map(|bucket| bucket.jobs).sum()
    }
}

impl Bucket {
    /// Events are not quite in the order of their times, so an age may be negative. That counts as zero.
    fn age(&self, now: DateTime<Utc>) -> std::time::Duration {
        (now - self.began).to_std().unwrap_or_default()
    }
}

fn alert(rule: &AlertRule, batch: &str, crossing: &Crossing) -> Alert {
    let Crossing { is_high, jobs, held_back } = *crossing;
    let rate = f64::from(held_back) / f64::from(jobs);
    let texts = match rule.window {
        Window::Time(_) => format!("{jobs} texts in the last {}", rule.window),
        Window::Jobs(_) => format!("the last {jobs} texts"),
    };
    let counted = format!("{held_back} of {texts} ({})", percent(rate));
    let bound = percent(rule.held_back_over);
    let message = match is_high {
        true => format!("The batch \"{batch}\" had {counted} held back, which is over {bound}."),
        false => format!("The batch \"{batch}\" is back to normal, with {counted} held back."),
    };
    let data = RateData {
        batch,
        rate,
        held_back,
        jobs,
        held_back_over: rule.held_back_over,
        window: rule.window.to_string(),
        message,
    };
    let name = if is_high { "alert.rate_high" } else { "alert.rate_normal" };
    Alert { event: Event::named(name, Some(batch), data), batch: Some(batch.into()) }
}

fn percent(share: f64) -> String {
    format!("{}%", (share * 1000.0).round() / 10.0)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Feeds one job a second, `x` for a held-back one and `_` for a second with none.
    /// Returns where the rate crossed the bound, and whether upwards.
    fn crossings(rule: Value, jobs: &str) -> Vec<(usize, bool)> {
        let rule: AlertRule = serde_json::from_value(rule).unwrap();
        let mut recent = RecentJobs::default();
        let mut found = Vec::new();
        for (second, job) in jobs.chars().enumerate().filter(|(_, job)| *job != '_') {
            let at = DateTime::from_timestamp(second as i64, 0).unwrap();
            if let Some(crossing) = recent.add(&rule, at, job == 'x') {
                found.push((second, crossing.is_high));
            }
            assert!(recent.buckets.len() <= BUCKETS as usize + 2);
        }
        found
    }

    #[test]
    fn a_window_of_jobs_alerts_once_it_is_full_and_over_the_bound() {
        let rule = json!({ "held_back_over": "50%", "window": 4 });
        assert_eq!(crossings(rule.clone(), "xxxxxx...."), [(3, true), (8, false)]);
        assert_eq!(crossings(rule, "xx..xx..xx"), []);
    }

    #[test]
    fn a_rate_that_hovers_at_the_bound_alerts_once() {
        let rule = json!({ "held_back_over": 0.5, "window": 11 });
        assert_eq!(crossings(rule, &"x.".repeat(100)), [(10, true)]);
    }

    #[test]
    fn a_window_of_time_forgets_old_jobs_and_says_nothing_of_too_few() {
        let rule = json!({ "held_back_over": "20%", "window": "5s", "min_jobs": 3 });
        assert_eq!(crossings(rule.clone(), "xx______xx______x"), []);
        assert_eq!(crossings(rule, "xxx______..."), [(2, true), (11, false)]);
    }

    #[test]
    fn a_long_window_keeps_few_buckets() {
        let jobs = ".".repeat(3000) + &"x".repeat(300);
        for window in [json!(1000), json!("1000s")] {
            let found = crossings(json!({ "held_back_over": "20%", "window": window }), &jobs);
            assert!(matches!(found[..], [(3195..=3205, true)]), "{found:?}");
        }
    }
}
