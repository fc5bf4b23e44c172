//! Lays out the share held back on each day, for an SVG template.

use chrono::NaiveDate;
use veriqueue_model::Rate;
use veriqueue_summary::Group;
use veriqueue_summary::words::{percent, range};

use super::chart::round_up;
use super::show::Count;

// The plot's place in the template's view box.
const LEFT: f64 = 44.0;
const WIDTH: f64 = 850.0;
const BOTTOM: f64 = 170.0;
const HEIGHT: f64 = 160.0;
/// How much of its day's width a bar fills.
const BAR_SHARE: f64 = 0.7;
const WIDEST_BAR: f64 = 60.0;
/// How much room a date's label needs.
const LABEL_WIDTH: f64 = 80.0;

pub struct DailyChart {
    /// From the top of the plot to its foot, in percent.
    pub y_labels: [i64; 3],
    pub bar_width: f64,
    pub days: Vec<Day>,
}

pub struct Day {
    pub middle: f64,
    /// The heights of the rate, and of its interval's ends.
    pub y: f64,
    pub low_y: f64,
    pub high_y: f64,
    pub height: f64,
    /// `None` where it would run into its neighbour's.
    pub label: Option<NaiveDate>,
    pub tip: String,
}

struct DatedRate {
    date: NaiveDate,
    rate: Rate,
    jobs: u64,
}

impl DatedRate {
    /// `None` if the group is no date, or has no done job.
    fn of(group: &Group) -> Option<Self> {
        let date = group.group.as_ref()?.parse().ok()?;
        Some(Self { date, rate: group.held_back?, jobs: group.verdicts.total() })
    }
}

impl DailyChart {
    /// The groups are in order of date. A day with no done job leaves a gap.
    pub fn of(groups: &[&Group]) -> Option<Self> {
        let mut dated: Vec<_> = groups.iter().filter_map(|group| DatedRate::of(group)).collect();
        dated.sort_by_key(|day| day.date);
        let first = dated.first()?.date;
        let last = dated.last()?.date;
        let step = WIDTH / ((last - first).num_days() + 1) as f64;
        let highest = dated.iter().map(|day| day.rate.high).fold(0.0, f64::max);
        let top = round_up((100.0 * highest).ceil() as i64);
        let y_of = |share: f64| BOTTOM - HEIGHT * 100.0 * share / top as f64;

        let mut days = Vec::new();
        let mut next_label_from = 0.0;
        for DatedRate { date, rate, jobs } in dated {
            let middle = LEFT + step * ((date - first).num_days() as f64 + 0.5);
            let has_room = middle >= next_label_from;
            if has_room {
                next_label_from = middle + LABEL_WIDTH;
            }
            days.push(Day {
                middle,
                y: y_of(rate.rate),
                low_y: y_of(rate.low),
                high_y: y_of(rate.high),
                height: BOTTOM - y_of(rate.rate),
                label: has_room.then_some(date),
                tip: format!(
                    "{date}: {} ({}) of {}",
                    percent(rate.rate),
                    range(&rate),
                    jobs.of("done job")
                ),
            });
        }
        Some(Self {
            y_labels: [top, top / 2, 0],
            bar_width: (BAR_SHARE * step).min(WIDEST_BAR),
            days,
        })
    }
}
