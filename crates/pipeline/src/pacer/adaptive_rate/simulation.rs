//! Runs the adaptive rate against simulated providers, a millisecond at a time.

use std::collections::VecDeque;

use super::AdaptiveRate;

#[derive(Debug, Clone, Copy)]
enum Limit {
    Bucket {
        rate: f64,
        burst: f64,
    },
    EachSecond(usize),
    SlidingSecond(usize),
    /// Every so many calls gets a 429, however slowly they come.
    OneIn(usize),
    ClosedBetween(f64, f64),
}

#[derive(Default)]
struct Provider {
    let_in: Vec<f64>,
    throttled: usize,
    /// The calls that a bucket has yet to earn back.
    debt: f64,
    debt_counted_at: f64,
}

impl Provider {
    fn lets_in(&mut self, limit: Limit, now: f64) -> bool {
        let since = |from| self.let_in.len() - self.let_in.partition_point(|&at| at < from);
        let is_let_in = match limit {
            Limit::Bucket { rate, burst } => {
                self.debt = (self.debt - (now - self.debt_counted_at) * rate).max(0.0);
                self.debt_counted_at = now;
                self.debt + 1.0 <= burst
            }
            Limit::EachSecond(calls) => since((now + 0.3).floor() - 0.3) < calls,
            Limit::SlidingSecond(calls) => since(now - 1.0) < calls,
            Limit::OneIn(calls) => !(self.let_in.len() + self.throttled + 1).is_multiple_of(calls),
            Limit::ClosedBetween(from, to) => !(from..to).contains(&now),
        };
        if is_let_in {
            self.let_in.push(now);
            self.debt += 1.0;
        } else {
            self.throttled += 1;
        }
        is_let_in
    }
}

#[derive(Default)]
struct Worker {
    pace: AdaptiveRate,
    answers: VecDeque<f64>,
    /// When each 429 arrives, with when its call was sent.
    refusals: VecDeque<(f64, f64)>,
    backing_off: VecDeque<f64>,
}

/// Three workers with `slots` each, started a little apart, and always with more work.
fn simulate(limit: Limit, slots: usize, latency: f64, seconds: u32) -> Provider {
    let mut provider = Provider::default();
    let mut workers: [Worker; 3] = Default::default();
    for now in (0..seconds * 1000).map(|tick| f64::from(tick) / 1000.0) {
        for (worker, _) in workers.iter_mut().zip([0.0, 0.02, 0.4]).filter(|(_, at)| now >= *at) {
            while worker.answers.pop_front_if(|at| *at <= now).is_some() {
                worker.pace.answered();
            }
            while let Some((_, sent_at)) = worker.refusals.pop_front_if(|(at, _)| *at <= now) {
                worker.pace.throttled(sent_at, now, 1.0);
                worker.backing_off.push_back(now + 1.0);
            }
            worker.backing_off.retain(|&until| until > now);
            while worker.answers.len() + worker.refusals.len() + worker.backing_off.len() < slots
                && worker.pace.try_send(now, false).is_ok()
            {
                match provider.lets_in(limit, now) {
                    true => worker.answers.push_back(now + latency),
                    false => worker.refusals.push_back((now + 0.04, now)),
                }
            }
        }
    }
    provider
}

#[test]
fn three_workers_use_nine_tenths_of_a_limit_with_under_two_429s_in_a_hundred() {
    for limit in [
        Limit::Bucket { rate: 100.0, burst: 100.0 },
        Limit::Bucket { rate: 100.0, burst: 10.0 },
        Limit::EachSecond(100),
        Limit::SlidingSecond(100),
    ] {
        for (slots, latency) in [(16, 0.01), (50, 1.0), (500, 3.0)] {
            let Provider { let_in, throttled, .. } = simulate(limit, slots, latency, 30);
            let case =
                format!("{limit:?}, {slots} slots: {} let in, {throttled} not", let_in.len());
            assert!(let_in.len() >= 2700, "{case}");
            assert!(throttled * 50 < let_in.len(), "{case}");
        }
    }
}

#[test]
fn the_rate_comes_back_after_an_outage_and_despite_429s_that_come_at_any_rate() {
    for limit in [Limit::ClosedBetween(3.0, 13.0), Limit::OneIn(5), Limit::OneIn(30)] {
        let provider = simulate(limit, 50, 1.0, 180);
        let between =
            |from, to| provider.let_in.iter().filter(|at| (from..to).contains(*at)).count();
        let soon = between(50.0, 60.0);
        let later = between(120.0, 180.0);
        assert!(soon >= 1000 && later >= 6000, "{limit:?}: {soon} and {later}");
    }
}
