//! A summary as a batch's page shows it, and as a page of its own.

use askama::Template;
use chrono::{DateTime, Utc};
use veriqueue_model::{Check, Rate};
use veriqueue_summary::words::{group_name, percent, range};
use veriqueue_summary::{Example, Group, Summary};

use super::STYLE;
use super::batches::{Segment, segments};
use super::daily_chart::DailyChart;
use super::job::job_link;
use super::marks::sides;
use super::page::link;
use super::show::{Cost, Count, Moment, excerpt};

const MOST_GROUPS: usize = 200;

#[derive(Template)]
#[template(path = "summary.html")]
pub struct SummaryView<'a> {
    pub summary: &'a Summary,
    /// Whether it is in the console, where its texts have pages.
    pub links_texts: bool,
    /// Whether it is also of one batch, whose jobs can be listed.
    pub links_lists: bool,
}

impl SummaryView<'_> {
    /// The worst groups or the latest days, and any other that changed beyond noise.
    fn groups(&self) -> Vec<&Group> {
        let groups = &self.summary.groups;
        let first =
            if self.summary.is_by_date { groups.len().saturating_sub(MOST_GROUPS) } else { 0 };
        let has_changed = |group: &Group| group.change.as_ref().is_some_and(|it| it.significant);
        let is_shown = |(at, group): &(usize, &Group)| {
            (first..first + MOST_GROUPS).contains(at) || has_changed(group)
        };
        groups.iter().enumerate().filter(is_shown).map(|(_, group)| group).collect()
    }

    fn daily_chart(&self) -> Option<DailyChart> {
        self.summary.is_by_date.then(|| DailyChart::of(&self.groups()))?
    }

    /// The rate that fills the chart of groups.
    fn highest_rate(&self) -> f64 {
        let groups = self.groups();
        let others = groups.iter().filter_map(|it| it.change.as_ref()?.other_held_back);
        let rates = groups.iter().filter_map(|it| it.held_back).chain(others);
        rates.map(|it| it.high).fold(0.01, f64::max)
    }

    fn segments(&self) -> Vec<Segment> {
        let Group { verdicts: it, dead, cancelled, jobs, .. } = self.summary.whole;
        segments([it.pass, it.warn, it.review, it.block, dead, cancelled], jobs)
    }

    /// A rate and its bounds, in percent of the length of the chart of groups.
    fn placed(&self, rate: &Rate, top: &f64) -> [f64; 3] {
        [rate.rate, rate.low, rate.high].map(|share| (1000.0 * share / top).round() / 10.0)
    }

    /// Each check and kind with its count, and its length beside the commonest, which comes first.
    fn kinds(&self) -> Vec<(Check, &str, u64, f64)> {
        let checks = self.summary.whole.kinds.iter();
        let mut kinds: Vec<_> = checks
            .flat_map(|(check, kinds)| kinds.iter().map(|(kind, count)| (*check, &**kind, *count)))
            .collect();
        kinds.sort_by_key(|(.., count)| std::cmp::Reverse(*count));
        let most = kinds.first().map_or(1, |(.., count)| *count) as f64;
        kinds
            .into_iter()
            .map(|(check, kind, count)| (check, kind, count, 100.0 * count as f64 / most))
            .collect()
    }

    fn jobs_link(&self, name: &str, value: &str) -> Option<String> {
        self.links_lists
            .then(|| link("/batch/jobs", [("batch", &*self.summary.name), (name, value)]))
    }

    fn kind_link(&self, check: &Check, kind: &str) -> Option<String> {
        Some(link(&self.jobs_link("check", check.as_str())?, [("kind", kind)]))
    }

    fn group_link(&self, group: &Group) -> Option<String> {
        let verdict = if group.verdicts.held_back() > 0 { "review,block" } else { "" };
        let chosen = [("by", self.summary.by.as_ref()), ("group", group.group.as_ref())];
        Some(link(&self.jobs_link("verdict", verdict)?, chosen))
    }

    fn example_link(&self, example: &Example) -> Option<String> {
        self.links_texts.then(|| job_link(&example.batch, &example.id))
    }
}

#[derive(Template)]
#[template(path = "report.html")]
struct Standalone<'a> {
    view: SummaryView<'a>,
    now: DateTime<Utc>,
}

/// One HTML file that needs no other, and runs no script.
pub fn summary_page(summary: &Summary) -> String {
    Standalone {
        view: SummaryView { summary, links_texts: false, links_lists: false },
        now: Utc::now(),
    }
    .to_string()
}
