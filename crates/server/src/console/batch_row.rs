//! A batch as a row of a table: its bar of verdicts, its state in words, and its button.

use veriqueue_store::{BatchState, BatchStatus};

use super::links::link;
use super::show::{Moment, span};

/// One part of a bar, in percent of its length.
pub struct BarSegment {
    pub label: &'static str,
    pub jobs: u64,
    pub start: f64,
    pub width: f64,
}

/// `jobs` are those that passed, were warned of, held for review, blocked, died and were cancelled.
pub fn segments(jobs: [u64; 6], total: u64) -> Vec<BarSegment> {
    let labels = ["pass", "warn", "review", "block", "dead", "cancelled"];
    let mut segments = Vec::new();
    let mut start = 0.0;
    for (label, jobs) in labels.into_iter().zip(jobs) {
        if jobs > 0 {
            let width = 100.0 * jobs as f64 / total as f64;
            segments.push(BarSegment { label, jobs, start, width });
            start += width;
        }
    }
    segments
}

pub trait BatchRow {
    fn link(&self) -> String;
    fn segments(&self) -> Vec<BarSegment>;
    fn state_in_words(&self) -> String;
    /// The button that it has, if any: its label and where it posts.
    fn button(&self) -> Option<(&'static str, String)>;
    fn is_out_of_budget(&self) -> bool;
}

impl BatchRow for BatchStatus {
    fn link(&self) -> String {
        link("/batch", [("batch", &self.batch)])
    }

    fn segments(&self) -> Vec<BarSegment> {
        let counts = self.counts;
        let jobs =
            [counts.pass, counts.warn, counts.review, counts.block, counts.dead, counts.cancelled];
        segments(jobs.map(|jobs| jobs as u64), counts.total as u64)
    }

    fn state_in_words(&self) -> String {
        if self.state == BatchState::Cancelled {
            "cancelled".into()
        } else if let Some(reason) = &self.pause_reason {
            format!("paused: {reason}")
        } else if let Some(lack) = &self.held {
            format!("held: {lack}")
        } else if let Some(since) = self.at_provider_since {
            let waiting = format!("{} at the provider since {}", self.at_provider, since.stamp());
            match &self.provider_problem {
                Some(problem) => format!("{waiting}: {problem}"),
                None => waiting,
            }
        } else if let Some(seconds) = self.seconds_left {
            format!("{} left", span(seconds))
        } else if self.counts.unfinished() > 0 {
            "waiting".into()
        } else if self.sealed && self.awaited == 0 {
            "done".into()
        } else {
            "open".into()
        }
    }

    fn button(&self) -> Option<(&'static str, String)> {
        let (label, action) = match self.state {
            BatchState::Active if self.counts.unfinished() > 0 => ("Pause", "pause"),
            BatchState::Paused => ("Resume", "resume"),
            _ => return None,
        };
        Some((label, link(&self.link(), [("action", action)])))
    }

    fn is_out_of_budget(&self) -> bool {
        self.pause_reason.as_deref() == Some("budget")
    }
}
