//! Lays trends out for an SVG template. Geometry goes in attributes, since the content security
//! policy allows no inline style.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use veriqueue_model::Rate;
use veriqueue_store::{Measure, TrendPoint};

use super::show::Count;

pub const STEPS: usize = 60;
const MAX_LINES: usize = 6;
// The plot's place in the template's view box.
const LEFT: f64 = 44.0;
const WIDTH: f64 = 360.0;
const BOTTOM: f64 = 150.0;
const HEIGHT: f64 = 140.0;
const STEP_WIDTH: f64 = WIDTH / STEPS as f64;

/// [`STEPS`] steps of time, the last of which holds the present.
pub struct Timeline {
    pub since: DateTime<Utc>,
    pub step: Duration,
}

pub struct Chart {
    pub title: &'static str,
    /// From the top of the plot to its foot.
    pub y_labels: [String; 3],
    pub x_labels: [String; 2],
    pub series: Vec<Series>,
}

#[derive(Default)]
pub struct Series {
    pub label: String,
    pub total: String,
    pub class: String,
    /// The points of a polyline; empty for bars.
    pub line: String,
    pub marks: Vec<Mark>,
}

/// A bar, or a dot on a line.
pub struct Mark {
    pub x: f64,
    pub y: f64,
    pub height: f64,
    pub tip: String,
}

impl Timeline {
    pub fn ending_now(length: Duration) -> Self {
        let step = length / STEPS as u32;
        let seconds = step.as_secs() as i64;
        let first = (Utc::now().timestamp() / seconds + 1 - STEPS as i64) * seconds;
        Self { since: DateTime::from_timestamp(first, 0).unwrap_or_default(), step }
    }

    fn by_label<'a>(
        &self,
        points: &'a [TrendPoint],
        measure: Measure,
    ) -> BTreeMap<&'a str, [i64; STEPS]> {
        let mut series = BTreeMap::new();
        for point in points.iter().filter(|point| point.measure == measure) {
            let step =
                (point.at - self.since).num_seconds() as usize / self.step.as_secs() as usize;
            series.entry(&*point.label).or_insert([0; STEPS])[step.min(STEPS - 1)] += point.amount;
        }
        series
    }

    fn time(&self, step: usize) -> String {
        let format = if self.step > Duration::from_secs(60) { "%b %-d %H:%M" } else { "%H:%M" };
        (self.since + self.step * step as u32).format(format).to_string()
    }

    fn chart(&self, title: &'static str, top: i64, unit: &str, series: Vec<Series>) -> Chart {
        let y_labels = [top, top / 2, 0].map(|value| format!("{}{unit}", value.grouped()));
        Chart { title, y_labels, x_labels: [self.time(0), self.time(STEPS / 2)], series }
    }

    /// Stacked bars of one measure, coloured by label.
    pub fn bars(&self, title: &'static str, points: &[TrendPoint], measure: Measure) -> Chart {
        let counts = self.by_label(points, measure);
        let tallest = (0..STEPS).map(|step| counts.values().map(|it| it[step]).sum()).max();
        let top = round_up(tallest.unwrap_or(0));
        let mut feet = [BOTTOM; STEPS];
        let series = counts.into_iter().map(|(label, counts)| {
            let marks =
                counts.iter().enumerate().filter(|(_, count)| **count > 0).map(|(step, count)| {
                    let height = HEIGHT * *count as f64 / top as f64;
                    feet[step] -= height;
                    let tip = format!("{} UTC: {} {label}", self.time(step), count.grouped());
                    Mark { x: middle(step), y: feet[step], height, tip }
                });
            let (marks, total) = (marks.collect(), counts.iter().sum::<i64>().grouped());
            Series { label: label.into(), total, class: label.into(), marks, ..Series::default() }
        });
        self.chart(title, top, "", series.collect())
    }

    /// A line for each of the commonest content types, and for the most flagged of the others.
    pub fn flag_rates(&self, points: &[TrendPoint]) -> Chart {
        let flagged = self.by_label(points, Measure::Flagged);
        let flagged = |label| flagged.get(label).unwrap_or(&[0; STEPS]);
        let mut checked: Vec<_> = self.by_label(points, Measure::Checked).into_iter().collect();
        checked.sort_by_key(|(_, jobs)| -jobs.iter().sum::<i64>());
        let rarer = (MAX_LINES / 2).min(checked.len());
        checked[rarer..].sort_by_key(|&(label, ref jobs)| {
            let sum = |counts: &[i64; STEPS]| counts.iter().sum::<i64>() as u64;
            Rate::of(sum(flagged(label)), sum(jobs)).map(|it| (-1e6 * it.low) as i64)
        });
        checked.truncate(MAX_LINES);
        checked.sort();
        let percent = |part: i64, whole: i64| 100.0 * part as f64 / whole.max(1) as f64;
        let rates = checked.iter().flat_map(|(label, jobs)| {
            jobs.iter()
                .zip(flagged(label))
                .map(|(&jobs, &flagged)| percent(flagged, jobs).ceil() as i64)
        });
        let top = round_up(rates.max().unwrap_or(0).max(10));

        let series = checked.iter().enumerate().map(|(place, (label, jobs))| {
            let flagged = flagged(label);
            let marks = (0..STEPS).filter(|&step| jobs[step] > 0).map(|step| {
                let rate = percent(flagged[step], jobs[step]);
                let tip =
                    format!("{} UTC: {rate:.1}% of {}", self.time(step), jobs[step].of("job"));
                Mark { x: middle(step), y: BOTTOM - HEIGHT * rate / top as f64, height: 0.0, tip }
            });
            let marks: Vec<_> = marks.collect();
            Series {
                label: (*label).into(),
                total: format!("{:.1}%", percent(flagged.iter().sum(), jobs.iter().sum())),
                class: format!("series-{place}"),
                line: marks.iter().map(|mark| format!("{:.1},{:.1} ", mark.x, mark.y)).collect(),
                marks,
            }
        });
        self.chart("Warned or held back, by content type", top, "%", series.collect())
    }
}

fn middle(step: usize) -> f64 {
    LEFT + STEP_WIDTH * (step as f64 + 0.5)
}

/// The least round and even number that `value` does not pass.
pub fn round_up(value: i64) -> i64 {
    let mut round = (0..18).flat_map(|power| [2, 4, 6, 10].map(|it| it * 10_i64.pow(power)));
    round.find(|round| *round >= value).unwrap_or(value)
}
