//! Finds the rate that a provider allows from its 429s alone. Times are seconds on any clock.
//!
//! A 429 lowers the rate and pauses briefly; between 429s the rate creeps up, ever faster. Since a
//! process that sends more draws more 429s, several of them settle on fair shares without
//! coordination. The constants were tuned on the providers in `simulation`.

#[cfg(test)]
mod simulation;

/// The factor by which a 429 usually lowers the rate.
const CUT: f64 = 0.93;
/// The lowest such factor. It applies when the provider let in far fewer calls than were sent.
const DEEPEST_CUT: f64 = 0.77;
/// The share by which the rate grows each second, just after a 429.
const GAIN: f64 = 0.01;
/// After about this long with no 429 the limit has probably risen, and the gain quickens.
const QUIET_SECONDS: f64 = 6.0;
/// The calls a second that are added each second until a first guess draws a 429.
const SEARCH_STEP: f64 = 5.5;
/// After a 429, sending pauses for the time of this many calls. Each further 429 in a row doubles
/// it.
const PAUSE_TURNS: f64 = 4.0;
/// When a limit first shows, all calls wait for this share of the provider's hint, which is rounded
/// up to a second.
const FIRST_PAUSE: f64 = 0.65;
/// The lowest first guess, in calls a second. It is also where the floor under the rate begins.
const LEAST_FIRST_RATE: f64 = 10.0;
/// The floor sinks with this time constant, so that a short flurry of 429s cannot cause a crawl.
const FLOOR_SECONDS: f64 = 30.0;
const LEAST_RATE: f64 = 0.2;
/// Fewer 429s than this within about a second are no sign of a limit.
const STRAYS: f64 = 2.5;
/// Above this share of 429s there is surely a limit.
const DENSE: f64 = 0.35;
/// A real limit stops giving 429s after a few cuts. If occasional ones push the rate's logarithm
/// down by more than this, they are taken for noise that comes at any rate.
const NOISE_FALL: f64 = 0.7;
/// How long sparse 429s are ignored once slowing down has proved not to stop them.
const NOISE_SECONDS: f64 = 60.0;
/// Timers fire late; sends may catch up by this much.
const SLACK: f64 = 0.04;
/// A slower rate grows, call for call, as this one does.
const LEAST_RATE_FOR_GAIN: f64 = 5.0;

#[derive(Debug, Default)]
pub(crate) struct AdaptiveRate {
    /// `None` until a limit shows.
    limit: Option<Limit>,
    ignore_sparse_until: f64,
    /// How often in a row a real limit was taken for noise. Each time doubles the proof needed.
    mistakes: i32,
    recent: Recent,
    ramp: Ramp,
}

#[derive(Debug, Default)]
struct Limit {
    /// Calls a second.
    rate: f64,
    next_send: f64,
    /// When the limit first showed.
    since: f64,
    /// No call sent at this rate has drawn a 429 yet.
    is_a_guess: bool,
    slowed_at: f64,
    sent_since_slowed: f64,
    throttled_in_a_row: i32,
    /// How far sparse 429s have pushed the rate down, as a logarithm.
    sparse_fall: f64,
}

/// Counts that fade with a time constant of a second, and so read as rates.
#[derive(Debug, Default)]
struct Recent {
    at: f64,
    sent: f64,
    throttled: f64,
}

impl AdaptiveRate {
    pub fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    /// Counts a call as sent, or says how long to wait before asking again.
    pub fn try_send(&mut self, now: f64, is_urgent: bool) -> Result<(), f64> {
        self.recent.fade(now);
        match &mut self.limit {
            Some(limit) => limit.try_send(now)?,
            None if is_urgent => {}
            None => self.ramp.try_send(now)?,
        }
        self.recent.sent += 1.0;
        Ok(())
    }

    pub fn answered(&mut self) {
        self.ramp.answered += 1.0;
    }

    /// `wait` is what the provider asked for.
    pub fn throttled(&mut self, sent_at: f64, now: f64, wait: f64) {
        self.recent.fade(now);
        self.recent.throttled += 1.0;
        let guess = (self.recent.sent - self.recent.throttled).max(LEAST_FIRST_RATE);
        let is_dense = self.recent.throttled > DENSE * self.recent.sent;
        let Some(limit) = &mut self.limit else {
            let is_noisy = now < self.ignore_sparse_until;
            let throttled = self.recent.throttled;
            let is_a_limit =
                if is_noisy { is_dense && throttled > 4.0 * STRAYS } else { throttled > STRAYS };
            if is_a_limit {
                self.mistakes = if is_noisy { self.mistakes + 1 } else { 0 };
                self.limit = Some(Limit {
                    rate: guess,
                    next_send: now + wait * FIRST_PAUSE,
                    since: now,
                    is_a_guess: true,
                    slowed_at: now,
                    ..Limit::default()
                });
            }
            return;
        };
        // A call that left before the last cut says nothing about the new rate.
        if sent_at > limit.slowed_at {
            limit.slow(now, wait);
        } else if limit.is_a_guess {
            limit.rate = limit.rate.min(guess);
        } else {
            limit.sent_since_slowed -= 1.0;
        }
        if limit.sparse_fall > NOISE_FALL * 2f64.powi(self.mistakes) {
            let ignore_sparse_until = now + NOISE_SECONDS;
            *self = Self { ignore_sparse_until, mistakes: self.mistakes, ..Self::default() };
        }
    }
}

impl Limit {
    fn try_send(&mut self, now: f64) -> Result<(), f64> {
        if self.next_send > now {
            return Err(self.next_send - now);
        }
        let is_unused = now - self.next_send > SLACK + 1.0 / self.rate;
        self.next_send = self.next_send.max(now - SLACK) + 1.0 / self.rate;
        self.sent_since_slowed += 1.0;
        if is_unused {
            // A rate that is not being used has not been shown to be safe.
            return Ok(());
        }
        let quiet =
            self.sent_since_slowed.max(0.0) / self.rate.max(LEAST_RATE_FOR_GAIN) / QUIET_SECONDS;
        let search = if self.is_a_guess { SEARCH_STEP / self.rate } else { 0.0 };
        let gain =
            (search + GAIN * (1.0 + quiet.powi(4))).min(1.0) / self.rate.max(LEAST_RATE_FOR_GAIN);
        self.rate *= 1.0 + gain;
        self.sparse_fall = (self.sparse_fall - gain).max(0.0);
        Ok(())
    }

    fn slow(&mut self, now: f64, wait: f64) {
        let is_in_a_row = self.sent_since_slowed < 2.0;
        self.throttled_in_a_row = if is_in_a_row { self.throttled_in_a_row + 1 } else { 0 };
        // The provider had nothing to spare at either 429, so what it let in between is our share.
        let elapsed = now - self.slowed_at;
        let share = if elapsed > 1.0 { self.sent_since_slowed / elapsed / self.rate } else { 1.0 };
        // A provider that refuses everything may be closed, which says little of its rate.
        let cut = if is_in_a_row && elapsed >= wait { CUT } else { share.clamp(DEEPEST_CUT, CUT) };
        if self.sent_since_slowed >= 3.0 {
            self.sparse_fall -= CUT.ln();
        }
        let floor = LEAST_FIRST_RATE * ((self.since - now) / FLOOR_SECONDS).exp();
        self.rate = (self.rate * cut).max(floor).max(LEAST_RATE);
        let pause = PAUSE_TURNS * 2f64.powi(self.throttled_in_a_row) / self.rate;
        self.next_send = self.next_send.max(now + pause.min(wait));
        self.is_a_guess = false;
        self.slowed_at = now;
        self.sent_since_slowed = 0.0;
    }
}

impl Recent {
    fn fade(&mut self, now: f64) {
        let kept = (self.at - now).min(0.0).exp();
        *self = Self { at: now, sent: self.sent * kept, throttled: self.throttled * kept };
    }
}

/// Keeps a cold start from sending every slot's call before the first 429 can come back.
#[derive(Debug, Default)]
struct Ramp {
    sent: f64,
    answered: f64,
    next_send: f64,
}

impl Ramp {
    /// A call may go at once while few are unanswered, so a quick judge is never held up. Beyond
    /// that, calls go at a rate that rises gently for the first hundred, and is no limit after a
    /// second and a half.
    fn try_send(&mut self, now: f64) -> Result<(), f64> {
        let is_earned = self.sent - self.answered < 3.0 + self.answered / 20.0;
        if !is_earned {
            if self.next_send > now {
                return Err(self.next_send - now);
            }
            let rate = 50.0 + self.sent.powi(2) / 40.0;
            self.next_send = self.next_send.max(now - SLACK / 4.0) + 1.0 / rate;
        }
        self.sent += 1.0;
        Ok(())
    }
}
