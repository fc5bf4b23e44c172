//! Lays trends out for an SVG template. Geometry goes in attributes, since the content security
//! policy allows no inline style.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use veriqueue_model::Rate;
use veriqueue_store::{Measure, TrendPoint};

use super::show::Count;

const STEPS: usize = 60;
const MAX_LINES: usize = 6;
/// The scale of rates reaches at least this percentage, so that a low rate looks low.
const LOWEST_TOP: i64 = 10;
// The plot's place in the template's view box.
const LEFT: f64 = 44.0;
const WIDTH: f64 = 360.0;
const BOTTOM: f64 = 150.0;
const HEIGHT: f64 = 140.0;
const STEP_WIDTH: f64 = WIDTH / STEPS as f64;

/// An amount for each step of time.
type StepCounts = [i64; STEPS];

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

pub struct Series {
    pub label: String,
    pub total: String,
    pub class: String,
    /// The points of a polyline; empty for bars.
    pub line: String,
    pub marks: Vec<ChartMark>,
}

/// A bar, or a dot on a line.
pub struct ChartMark {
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

    fn counts_by_label<'a>(
        &self,
        points: &'a [TrendPoint],
        measure: Measure,
    ) -> BTreeMap<&'a str, StepCounts> {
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
        let by_label = self.counts_by_label(points, measure);
        let stack_at = |step: usize| by_label.values().map(|counts| counts[step]).sum();
        let top = round_up((0..STEPS).map(stack_at).max().unwrap_or(0));
        let mut stack_tops = [BOTTOM; STEPS];
        let mut series = Vec::new();
        for (label, counts) in by_label {
            let mut marks = Vec::new();
            for (step, &count) in counts.iter().enumerate() {
                if count > 0 {
                    let height = HEIGHT * count as f64 / top as f64;
                    stack_tops[step] -= height;
                    let tip = format!("{} UTC: {} {label}", self.time(step), count.grouped());
                    marks.push(ChartMark { x: middle(step), y: stack_tops[step], height, tip });
                }
            }
            series.push(Series {
                label: label.into(),
                total: total(&counts).grouped(),
                class: label.into(),
                line: String::new(),
                marks,
            });
        }
        self.chart(title, top, "", series)
    }

    /// A line for each of the commonest content types, and for the most flagged of the others.
    pub fn flag_rates(&self, points: &[TrendPoint]) -> Chart {
        let trends = self.trends_to_draw(points);
        let mut highest = LOWEST_TOP;
        for trend in &trends {
            for step in 0..STEPS {
                highest = highest.max(trend.percent_at(step).ceil() as i64);
            }
        }
        let top = round_up(highest);
        let lines = trends.iter().enumerate().map(|(index, trend)| self.line(index, trend, top));
        self.chart("Warned or held back, by content type", top, "%", lines.collect())
    }

    fn trends_to_draw<'a>(&self, points: &'a [TrendPoint]) -> Vec<FlagTrend<'a>> {
        let flagged_by_type = self.counts_by_label(points, Measure::Flagged);
        let mut trends = Vec::new();
        for (content_type, checked) in self.counts_by_label(points, Measure::Checked) {
            let flagged = flagged_by_type.get(content_type).copied().unwrap_or([0; STEPS]);
            trends.push(FlagTrend { content_type, checked, flagged });
        }
        trends.sort_by_key(|trend| Reverse(total(&trend.checked)));
        let commonest = (MAX_LINES / 2).min(trends.len());
        // The others go by the low end of their rate, highest first, in millionths so that it sorts.
        trends[commonest..].sort_by_key(|trend| {
            let rate = Rate::of(total(&trend.flagged) as u64, total(&trend.checked) as u64);
            rate.map(|rate| (-1e6 * rate.low) as i64)
        });
        trends.truncate(MAX_LINES);
        trends.sort_by_key(|trend| trend.content_type);
        trends
    }

    /// `index` chooses the colour, and `top` is the percentage at the top of the plot.
    fn line(&self, index: usize, trend: &FlagTrend, top: i64) -> Series {
        let mut marks = Vec::new();
        for (step, &jobs) in trend.checked.iter().enumerate() {
            if jobs > 0 {
                let rate = trend.percent_at(step);
                let tip = format!("{} UTC: {rate:.1}% of {}", self.time(step), jobs.of("job"));
                let y = BOTTOM - HEIGHT * rate / top as f64;
                marks.push(ChartMark { x: middle(step), y, height: 0.0, tip });
            }
        }
        Series {
            label: trend.content_type.into(),
            total: format!("{:.1}%", percent(total(&trend.flagged), total(&trend.checked))),
            class: format!("series-{index}"),
            line: marks.iter().map(|mark| format!("{:.1},{:.1} ", mark.x, mark.y)).collect(),
            marks,
        }
    }
}

/// How many jobs of one content type were checked at each step, and how many of those were flagged.
struct FlagTrend<'a> {
    content_type: &'a str,
    checked: StepCounts,
    flagged: StepCounts,
}

impl FlagTrend<'_> {
    fn percent_at(&self, step: usize) -> f64 {
        percent(self.flagged[step], self.checked[step])
    }
}

fn total(counts: &StepCounts) -> i64 {
    counts.iter().sum()
}

fn percent(part: i64, whole: i64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// The x of a step's middle.
fn middle(step: usize) -> f64 {
    LEFT + STEP_WIDTH * (step as f64 + 0.5)
}

/// The least round number that is at least `value`. It is even, so that half of it labels a line too.
pub fn round_up(value: i64) -> i64 {
    let mut round =
        (0..18).flat_map(|power| [2, 4, 6, 10].map(|factor| factor * 10_i64.pow(power)));
    round.find(|round| *round >= value).unwrap_or(value)
}
