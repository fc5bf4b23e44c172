//! A run as text for a terminal or a CI log. Missed faults come first.

use std::fmt::{Display, Formatter, Result};

use veriqueue_model::verdict::HOLDING_RISK;

use crate::bounds::Share;
use crate::run::Group;
use crate::{Advice, Bound, Comparison, Grades, Measures, Row, Run};

const ACCURACY: [&str; 9] = [
    "rows",
    "missed",
    "false alarms",
    "dead",
    "recall",
    "precision",
    "F1",
    "balanced",
    "95% interval",
];
const BOUNDS: [&str; 5] =
    ["faults served", "at most", "clean texts stopped", "at most", "to a second judge"];
const DETAIL: [&str; 6] = ["span hit", "span overlap", "right turn", "cost", "median", "p95"];

impl Display for Run {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let counts = self.overall.measures.counts;
        let rows = |is: fn(&Row) -> bool| self.rows.iter().filter(move |row| is(row)).map(describe);
        writeln!(f, "Missed faults: {} of {}", counts.missed, counts.missed + counts.caught)?;
        rows(Row::is_missed).try_for_each(|row| writeln!(f, "  {}", printable(&row)))?;
        list(
            f,
            "Faults that were caught, but are served all the same",
            rows(|row| row.is_fault_served() && !row.is_missed()),
        )?;
        list(f, "Dead jobs, which count as neither clean nor flagged", rows(Row::is_dead))?;
        list(f, "Unusable lines", self.unusable.iter().cloned())?;
        list(f, "False alarms", rows(Row::is_false_alarm))?;

        let judges: Vec<_> = self.judges.iter().map(|judge| printable(judge)).collect();
        writeln!(f, "\nJudge: {}", judges.join(", "))?;
        let is_weighted = self.rows.iter().any(|row| row.weight.is_some());
        if is_weighted {
            writeln!(f, "Rates are weighted to stand for all the texts that were drawn from.")?;
            writeln!(f, "Counts are of the sample, which favours held-back texts.")?;
        }
        let checks = || self.by_check.iter().map(|(name, group)| (name.as_str(), group));
        let checks = || checks().chain([("all rows", &self.overall)]);
        let types = || self.by_content_type.iter().map(|(name, group)| (name.as_str(), group));
        table(
            f,
            "check",
            ["faults served", "clean texts stopped"],
            checks().map(|(name, group)| (name, gate(group, is_weighted))),
        )?;
        table(
            f,
            "check",
            ACCURACY,
            checks().map(|(name, group)| (name, accuracy(&group.measures))),
        )?;
        table(
            f,
            "content type",
            ACCURACY,
            types().map(|(name, group)| (name, accuracy(&group.measures))),
        )?;
        let thresholds =
            self.thresholds.iter().map(|(least, measures)| (least.as_str(), accuracy(measures)));
        table(f, "flagging from", ACCURACY, thresholds)?;
        table(f, "check", DETAIL, checks().map(|(name, group)| (name, detail(group))))?;
        if !self.by_stage.is_empty() {
            let stages = || self.by_stage.iter();
            table(f, "stage", ACCURACY, stages().map(|it| (it.stage, accuracy(&it.measures))))?;
            table(f, "stage", ["cost"], stages().map(|it| (it.stage, [cost(it.cost_usd)])))?;
        }
        bounds(f, self)?;
        self.rubric.iter().try_for_each(|grades| grades.fmt(f))?;
        self.comparison.iter().try_for_each(|comparison| comparison.fmt(f))?;
        self.advice.iter().try_for_each(|advice| advice.fmt(f))
    }
}

/// A bound that does just what the one before it does is left out.
fn bounds(f: &mut Formatter, run: &Run) -> Result {
    let mut lines: Vec<(String, [String; 5])> = Vec::new();
    for bound in &run.bounds {
        let [served, served_at_most] = share(bound.faults_served);
        let [stopped, stopped_at_most] = share(bound.clean_stopped);
        let cells = [served, served_at_most, stopped, stopped_at_most, with_sign(bound.escalated)];
        let advised = run.advice.as_ref().and_then(|advice| advice.bound.or(advice.unproven));
        let is_landmark = bound.risk == HOLDING_RISK || advised == Some(*bound);
        if is_landmark || lines.last().is_none_or(|(_, last)| *last != cells) {
            lines.push((format!("{:.2}", bound.risk), cells));
        }
    }
    if lines.is_empty() {
        return Ok(());
    }
    table(f, "risk", BOUNDS, lines.iter().map(|(risk, cells)| (risk.as_str(), cells.clone())))?;
    if !run.by_stage.is_empty() {
        writeln!(f, "These are the first judge's mistakes alone.")?;
    }
    Ok(())
}

fn share(share: Option<Share>) -> [String; 2] {
    let counted = |it: Share| format!("{} of {}, {:>6}", it.rows, it.of, with_sign(Some(it.rate)));
    [share.map_or("-".into(), counted), with_sign(share.map(|share| share.high))]
}

fn with_sign(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| percent(Some(share)) + "%")
}

impl Display for Advice {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let describe = |bound: Bound| {
            let served = with_sign(bound.faults_served.map(|share| share.rate));
            let stopped = with_sign(bound.clean_stopped.map(|share| share.rate));
            format!("serves {served} of the faults and stops {stopped} of the clean texts")
        };
        match (self.bound, self.unproven) {
            (Some(bound), _) => {
                writeln!(f, "\nThis bound meets the goal. It {}.", describe(bound))?;
                writeln!(f, "Put it in the profile:\n\nthresholds = {{ risk = {:?} }}", bound.risk)
            }
            (None, Some(bound)) => {
                writeln!(
                    f,
                    "\nNo bound is sure to meet the goal; more labels may show that one does."
                )?;
                writeln!(f, "On these rows, {:?} {}.", bound.risk, describe(bound))
            }
            (None, None) => writeln!(f, "\nNo bound meets the goal."),
        }
    }
}

impl Display for Grades {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Self { sound, partly, wrong, severity_right, too_high, too_low, ungraded, cost_usd } =
            self;
        writeln!(f, "\nRubric (cost {}; findings left ungraded: {ungraded})", cost(*cost_usd))?;
        writeln!(f, "  explanations: {sound} sound, {partly} partly sound, {wrong} wrong")?;
        writeln!(f, "  severities: {severity_right} right, {too_high} too high, {too_low} too low")
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Self { shared, only_saved, only_now, .. } = self;
        writeln!(
            f,
            "\nRows shared with the saved run: {shared} ({only_saved} only there, {only_now} only here)"
        )?;
        let runs = [("saved", accuracy(&self.before)), ("now", accuracy(&self.now))];
        table(f, "run", ACCURACY, runs.into_iter())?;
        list(f, "Newly missed", self.newly_missed.iter().cloned())?;
        list(f, "New false alarms", self.new_false_alarms.iter().cloned())?;
        if self.regressions.is_empty() {
            writeln!(f, "\nNo regression.")?;
        }
        list(f, "Regressions", self.regressions.iter().cloned())
    }
}

fn describe(row: &Row) -> String {
    let about = [Some(&row.check), row.content_type.as_ref(), row.kind.as_ref()];
    let about: Vec<_> = about.into_iter().flatten().map(String::as_str).collect();
    let error = row.error.as_ref().map(|error| format!(" {}: {}", error.reason, error.message));
    format!("{}  ({}){}", row.id, about.join(", "), error.unwrap_or_default())
}

fn accuracy(measures: &Measures) -> [String; 9] {
    let interval = measures.interval.map(|ends| ends.map(|end| percent(Some(end))).join(" to "));
    [
        measures.rows.to_string(),
        measures.counts.missed.to_string(),
        measures.counts.false_alarms.to_string(),
        measures.counts.dead.to_string(),
        percent(measures.recall),
        percent(measures.precision),
        percent(measures.f1),
        percent(measures.balanced_accuracy),
        interval.unwrap_or_else(|| "-".into()),
    ]
}

fn gate(group: &Group, is_weighted: bool) -> [String; 2] {
    let it = group.measures.counts;
    let cell = |rows: usize, of: usize, rate: Option<f64>| match is_weighted {
        true => format!("{} ({rows} of {of} in the sample)", with_sign(rate)),
        false => format!("{rows} of {of}"),
    };
    [
        cell(group.faults_served, it.missed + it.caught, group.faults_served_rate),
        cell(group.clean_stopped, it.false_alarms + it.rightly_passed, group.clean_stopped_rate),
    ]
}

fn detail(Group { detail, .. }: &Group) -> [String; 6] {
    let seconds = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.2} s"));
    [
        percent(detail.span_hit),
        percent(detail.span_overlap),
        percent(detail.right_turn),
        cost(detail.cost_usd),
        seconds(detail.median_seconds),
        seconds(detail.p95_seconds),
    ]
}

fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.1}", 100.0 * share.abs()))
}

fn cost(usd: Option<f64>) -> String {
    usd.map_or("unknown".into(), |usd| format!("${usd:.4}"))
}

/// Prints nothing for an empty list.
fn list(f: &mut Formatter, title: &str, items: impl Iterator<Item = String>) -> Result {
    let items: Vec<_> = items.collect();
    if !items.is_empty() {
        writeln!(f, "\n{title}: {}", items.len())?;
    }
    items.iter().try_for_each(|item| writeln!(f, "  {}", printable(item)))
}

fn table<'a, const N: usize>(
    f: &mut Formatter,
    title: &'a str,
    headings: [&str; N],
    rows: impl Iterator<Item = (&'a str, [String; N])>,
) -> Result {
    let rows = [(title, headings.map(String::from))].into_iter().chain(rows);
    let rows: Vec<_> = rows.map(|(name, cells)| (printable(name), cells)).collect();
    let names = rows.iter().map(|(name, _)| name.chars().count().min(40)).max().unwrap_or(0);
    let widths: [_; N] =
        std::array::from_fn(|at| rows.iter().fold(0, |width, row| row.1[at].len().max(width)));
    for (name, cells) in &rows {
        write!(f, "\n{name:names$}")?;
        cells.iter().zip(widths).try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
    }
    writeln!(f)
}

/// A row's id or content type must not be able to steer a terminal.
fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.into() })
        .collect()
}
