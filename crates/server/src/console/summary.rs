//! A summary as a batch's page shows it, and as a page of its own.

use askama::Template;
use chrono::{DateTime, Utc};
use veriqueue_model::{Check, Rate};
use veriqueue_summary::words::{group_name, percent, range};
use veriqueue_summary::{Example, Group, Summary};

use super::STYLE;
use super::batch_row::{BarSegment, segments};
use super::daily_chart::DailyChart;
use super::links::{job_link, link};
use super::marks::sides;
use super::show::{Count, Dollars, Moment, excerpt};

const MOST_GROUPS: usize = 200;
/// The chart of groups reaches at least this rate, so that it has a scale when all rates are 0.
const LOWEST_TOP_RATE: f64 = 0.01;

#[derive(Template)]
#[template(path = "summary.html")]
pub struct SummaryView<'a> {
    pub summary: &'a Summary,
    /// Whether it is in the console, where its texts have pages.
    pub links_texts: bool,
    /// Whether it is also of one batch, whose jobs can be listed.
    pub links_lists: bool,
}

/// The findings of one check and kind.
struct KindRow<'a> {
    check: Check,
    kind: &'a str,
    count: u64,
    /// The length of its bar, in percent of the commonest kind's.
    width: f64,
}

impl SummaryView<'_> {
    /// The worst groups or the latest days, and any other that changed beyond noise.
    fn groups(&self) -> Vec<&Group> {
        let groups = &self.summary.groups;
        let first =
            if self.summary.is_by_date { groups.len().saturating_sub(MOST_GROUPS) } else { 0 };
        let has_changed =
            |group: &Group| group.change.as_ref().is_some_and(|change| change.significant);
        let is_shown = |(at, group): &(usize, &Group)| {
            (first..first + MOST_GROUPS).contains(at) || has_changed(group)
        };
        groups.iter().enumerate().filter(is_shown).map(|(_, group)| group).collect()
    }

    fn daily_chart(&self) -> Option<DailyChart> {
        if self.summary.is_by_date { DailyChart::of(&self.groups()) } else { None }
    }

    /// The rate that fills the chart of groups.
    fn highest_rate(&self) -> f64 {
        let groups = self.groups();
        let others = groups.iter().filter_map(|group| group.change.as_ref()?.other_held_back);
        let rates = groups.iter().filter_map(|group| group.held_back).chain(others);
        rates.map(|rate| rate.high).fold(LOWEST_TOP_RATE, f64::max)
    }

    fn segments(&self) -> Vec<BarSegment> {
        let Group { verdicts, dead, cancelled, jobs, .. } = self.summary.whole;
        segments(
            [verdicts.pass, verdicts.warn, verdicts.review, verdicts.block, dead, cancelled],
            jobs,
        )
    }

    /// A rate and its bounds, in percent of the length of the chart of groups.
    fn placed(&self, rate: &Rate, top: &f64) -> [f64; 3] {
        [rate.rate, rate.low, rate.high].map(|share| (1000.0 * share / top).round() / 10.0)
    }

    /// The commonest kind comes first.
    fn kinds(&self) -> Vec<KindRow<'_>> {
        let by_check = &self.summary.whole.kinds;
        let most = by_check.values().flat_map(|kinds| kinds.values()).max().copied().unwrap_or(1);
        let mut rows = Vec::new();
        for (&check, kinds) in by_check {
            for (kind, &count) in kinds {
                rows.push(KindRow {
                    check,
                    kind,
                    count,
                    width: 100.0 * count as f64 / most as f64,
                });
            }
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row.count));
        rows
    }

    fn jobs_link(&self, name: &str, value: &str) -> Option<String> {
        self.links_lists
            .then(|| link("/batch/jobs", [("batch", &*self.summary.name), (name, value)]))
    }

    fn kind_link(&self, row: &KindRow) -> Option<String> {
        Some(link(&self.jobs_link("check", row.check.as_str())?, [("kind", row.kind)]))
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
