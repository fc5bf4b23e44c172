//! A run as text for a terminal or a CI log. Missed faults come first.

use std::fmt::{Display, Formatter, Result};

use veriqueue_model::verdict::HOLDING_RISK;

use crate::bounds::Share;
use crate::evaluation::RowGroup;
use crate::{Advice, Bound, Comparison, Evaluation, Grades, Measures, Row};

/// A longer name pushes its own cells to the right, and does not widen the column.
const WIDEST_NAME: usize = 40;

// The headings of the tables.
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
const GATE: [&str; 2] = ["faults served", "clean texts stopped"];
const BOUNDS: [&str; 5] =
    ["faults served", "at most", "clean texts stopped", "at most", "to a second judge"];
const DETAIL: [&str; 6] = ["span hit", "span overlap", "right turn", "cost", "median", "p95"];

impl Display for Evaluation {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write_mistakes(f, self)?;
        let judges: Vec<_> = self.judges.iter().map(|judge| printable(judge)).collect();
        writeln!(f, "\nJudge: {}", judges.join(", "))?;
        write_groups(f, self)?;
        write_stages(f, self)?;
        write_bounds(f, self)?;
        if let Some(grades) = &self.rubric {
            grades.fmt(f)?;
        }
        if let Some(comparison) = &self.comparison {
            comparison.fmt(f)?;
        }
        if let Some(advice) = &self.advice {
            advice.fmt(f)?;
        }
        Ok(())
    }
}

fn write_mistakes(f: &mut Formatter, run: &Evaluation) -> Result {
    let counts = run.overall.measures.counts;
    let rows_where = |condition: fn(&Row) -> bool| -> Vec<String> {
        run.rows.iter().filter(|row| condition(row)).map(describe).collect()
    };
    writeln!(f, "Missed faults: {} of {}", counts.missed, counts.missed + counts.caught)?;
    write_items(f, &rows_where(Row::is_missed))?;
    let warned_of = rows_where(|row| row.is_fault_served() && !row.is_missed());
    write_list(f, "Faults that were caught, but are served all the same", &warned_of)?;
    write_list(
        f,
        "Dead jobs, which count as neither clean nor flagged",
        &rows_where(Row::is_dead),
    )?;
    write_list(f, "Unusable lines", &run.unusable)?;
    write_list(f, "False alarms", &rows_where(Row::is_false_alarm))
}

fn write_groups(f: &mut Formatter, run: &Evaluation) -> Result {
    let is_weighted = run.rows.iter().any(|row| row.weight.is_some());
    if is_weighted {
        writeln!(f, "Rates are weighted to stand for all the texts that were drawn from.")?;
        writeln!(f, "Counts are of the sample, which favours held-back texts.")?;
    }
    let mut checks: Vec<_> =
        run.by_check.iter().map(|(name, group)| (name.as_str(), group)).collect();
    checks.push(("all rows", &run.overall));

    let gates = checks.iter().map(|(name, group)| (*name, gate_cells(group, is_weighted)));
    write_table(f, "check", GATE, gates)?;
    let by_check = checks.iter().map(|(name, group)| (*name, accuracy_cells(&group.measures)));
    write_table(f, "check", ACCURACY, by_check)?;
    let by_type = run
        .by_content_type
        .iter()
        .map(|(name, group)| (name.as_str(), accuracy_cells(&group.measures)));
    write_table(f, "content type", ACCURACY, by_type)?;
    let by_severity =
        run.thresholds.iter().map(|(least, measures)| (least.as_str(), accuracy_cells(measures)));
    write_table(f, "flagging from", ACCURACY, by_severity)?;
    let details = checks.iter().map(|(name, group)| (*name, detail_cells(group)));
    write_table(f, "check", DETAIL, details)
}

fn write_stages(f: &mut Formatter, run: &Evaluation) -> Result {
    if run.by_stage.is_empty() {
        return Ok(());
    }
    let accuracies =
        run.by_stage.iter().map(|group| (group.stage, accuracy_cells(&group.measures)));
    write_table(f, "stage", ACCURACY, accuracies)?;
    let costs = run.by_stage.iter().map(|group| (group.stage, [cost(group.cost_usd)]));
    write_table(f, "stage", ["cost"], costs)
}

/// A bound that does just what the one before it does is left out.
fn write_bounds(f: &mut Formatter, run: &Evaluation) -> Result {
    let advised = run.advice.as_ref().and_then(|advice| advice.bound.or(advice.unproven));
    let mut lines: Vec<(String, [String; 5])> = Vec::new();
    for bound in &run.bounds {
        let [served, served_at_most] = share_cells(bound.faults_served);
        let [stopped, stopped_at_most] = share_cells(bound.clean_stopped);
        let cells =
            [served, served_at_most, stopped, stopped_at_most, percent_with_sign(bound.escalated)];
        let is_always_shown = bound.risk == HOLDING_RISK || advised == Some(*bound);
        if is_always_shown || lines.last().is_none_or(|(_, last)| *last != cells) {
            lines.push((format!("{:.2}", bound.risk), cells));
        }
    }
    if lines.is_empty() {
        return Ok(());
    }
    write_table(
        f,
        "risk",
        BOUNDS,
        lines.iter().map(|(risk, cells)| (risk.as_str(), cells.clone())),
    )?;
    if !run.by_stage.is_empty() {
        writeln!(f, "These are the first judge's mistakes alone.")?;
    }
    Ok(())
}

/// The share, and the upper end of its interval.
fn share_cells(share: Option<Share>) -> [String; 2] {
    let Some(Share { rows, of, rate, high }) = share else { return ["-".into(), "-".into()] };
    [format!("{rows} of {of}, {:>6}", percent_with_sign(Some(rate))), percent_with_sign(Some(high))]
}

fn percent_with_sign(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| percent(Some(share)) + "%")
}

impl Display for Advice {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let describe = |bound: Bound| {
            let served = percent_with_sign(bound.faults_served.map(|share| share.rate));
            let stopped = percent_with_sign(bound.clean_stopped.map(|share| share.rate));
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
        let runs = [("saved", accuracy_cells(&self.before)), ("now", accuracy_cells(&self.now))];
        write_table(f, "run", ACCURACY, runs.into_iter())?;
        write_list(f, "Newly missed", &self.newly_missed)?;
        write_list(f, "New false alarms", &self.new_false_alarms)?;
        if self.regressions.is_empty() {
            writeln!(f, "\nNo regression.")?;
        }
        write_list(f, "Regressions", &self.regressions)
    }
}

fn describe(row: &Row) -> String {
    let mut about = vec![row.check.as_str()];
    about.extend(row.content_type.as_deref());
    about.extend(row.kind.as_deref());
    let mut line = format!("{}  ({})", row.id, about.join(", "));
    if let Some(error) = &row.error {
        line += &format!(" {}: {}", error.reason, error.message);
    }
    line
}

fn accuracy_cells(measures: &Measures) -> [String; 9] {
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

/// What a program that obeys `serve` would get wrong.
fn gate_cells(group: &RowGroup, is_weighted: bool) -> [String; 2] {
    let counts = group.measures.counts;
    let cell = |rows: usize, of: usize, rate: Option<f64>| match is_weighted {
        true => format!("{} ({rows} of {of} in the sample)", percent_with_sign(rate)),
        false => format!("{rows} of {of}"),
    };
    [
        cell(group.faults_served, counts.missed + counts.caught, group.faults_served_rate),
        cell(
            group.clean_stopped,
            counts.false_alarms + counts.rightly_passed,
            group.clean_stopped_rate,
        ),
    ]
}

fn detail_cells(RowGroup { detail, .. }: &RowGroup) -> [String; 6] {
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
fn write_list(f: &mut Formatter, title: &str, items: &[String]) -> Result {
    if !items.is_empty() {
        writeln!(f, "\n{title}: {}", items.len())?;
    }
    write_items(f, items)
}

fn write_items(f: &mut Formatter, items: &[String]) -> Result {
    for item in items {
        writeln!(f, "  {}", printable(item))?;
    }
    Ok(())
}

/// Each row is a name and its cells. `title` stands over the names.
fn write_table<'a, const N: usize>(
    f: &mut Formatter,
    title: &str,
    headings: [&str; N],
    rows: impl Iterator<Item = (&'a str, [String; N])>,
) -> Result {
    let mut lines = vec![(printable(title), headings.map(String::from))];
    lines.extend(rows.map(|(name, cells)| (printable(name), cells)));

    let mut name_width = 0;
    let mut widths = [0; N];
    for (name, cells) in &lines {
        name_width = name_width.max(name.chars().count().min(WIDEST_NAME));
        for (width, cell) in widths.iter_mut().zip(cells) {
            *width = cell.len().max(*width);
        }
    }
    for (name, cells) in &lines {
        write!(f, "\n{name:name_width$}")?;
        for (cell, width) in cells.iter().zip(widths) {
            write!(f, "  {cell:>width$}")?;
        }
    }
    writeln!(f)
}

/// A row's id or content type must not be able to steer a terminal.
fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.into() })
        .collect()
}
