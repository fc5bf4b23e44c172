//! A summary as a person reads it on a terminal.

use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};
use veriqueue_summary::words::{group_name, percent, range};
use veriqueue_summary::{Group, Summary, Verdicts};

use crate::coverage::describe;
use crate::output::show_cost;
use crate::render::{finding_lines, harmless};

const NAME_WIDTH: usize = 40;
const BAR_WIDTH: f64 = 20.0;
/// The columns that follow a group's name.
const FIGURE_HEADINGS: [&str; 6] =
    ["jobs", "unchecked", "held back", "95% interval", "findings", "cost"];

pub fn write(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    for sentence in summary.true_rate_sentences().into_iter().chain(summary.model_rate_sentence()) {
        writeln!(out, "{}", harmless(&sentence))?;
    }
    writeln!(out)?;
    write_counts(out, summary)?;
    write_rates(out, summary)?;
    if let Some(by) = &summary.by {
        write_groups(out, by, summary)?;
    }
    write_finding_counts(out, &summary.whole)?;
    write_worst_texts(out, summary)
}

fn write_counts(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let whole = &summary.whole;
    let Group { jobs, dead, cancelled, .. } = *whole;
    let Verdicts { pass, warn, review, block } = whole.verdicts;
    let name = harmless(&summary.name);
    write!(
        out,
        "{name}: {jobs} jobs: {pass} pass, {warn} warn, {review} review, {block} block, {dead} dead"
    )?;
    if cancelled > 0 {
        write!(out, ", {cancelled} cancelled")?;
    }
    writeln!(out, "; {}", show_cost(whole.cost_usd))?;
    if summary.unfinished > 0 {
        writeln!(out, "{} more are unfinished, and are in no figure", summary.unfinished)?;
    }
    if summary.erased > 0 {
        writeln!(out, "{} were erased; their findings and columns are gone", summary.erased)?;
    }
    for remark in summary.remarks() {
        writeln!(out, "{remark}")?;
    }
    for (note, count) in &summary.notes {
        writeln!(out, "note on {count} of {jobs} jobs: {}", harmless(note))?;
    }
    let checked = whole.checked.iter().map(|(check, jobs)| (check.to_string(), *jobs as i64));
    writeln!(out, "{}", describe(&checked.collect(), &format!("{jobs} jobs")))
}

fn write_rates(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let whole = &summary.whole;
    match whole.held_back {
        Some(rate) => {
            let share = style(percent(rate.rate)).bold();
            let interval = range(&rate);
            writeln!(out, "held back: {share} of the done jobs (95% interval: {interval})")?
        }
        None => writeln!(out, "held back: unknown, since no job is done")?,
    }
    if let Some(change) = &whole.change
        && let Some(other) = &summary.compared_with
    {
        writeln!(
            out,
            "against {}: {}, {}",
            harmless(other),
            style(change.meaning()).bold(),
            change.amount()
        )?;
    }
    for caveat in summary.caveats() {
        writeln!(out, "  the runs differ: {}", harmless(caveat))?;
    }
    for (who, audit) in whole.audits() {
        writeln!(out, "\n{}", audit.sentences(who).join("\n"))?;
    }
    Ok(())
}

fn write_finding_counts(out: &mut impl Write, whole: &Group) -> io::Result<()> {
    if !whole.kinds.is_empty() {
        writeln!(out, "\nfindings")?;
    }
    for (check, kinds) in &whole.kinds {
        let mut commonest_first = Vec::from_iter(kinds);
        commonest_first.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let counts: Vec<_> = commonest_first
            .iter()
            .map(|(kind, count)| format!("{count} {}", harmless(kind)))
            .collect();
        writeln!(out, "  {check}: {} ({})", whole.findings[check], counts.join(", "))?;
    }
    Ok(())
}

fn write_worst_texts(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    if !summary.worst.is_empty() {
        writeln!(out, "\nthe worst texts")?;
    }
    for example in &summary.worst {
        let name = match &example.group {
            Some(group) => format!("{} ({})", example.id, group_name(group)),
            None => example.id.clone(),
        };
        writeln!(out, "{:<6} {}", example.verdict.as_str(), harmless(&name))?;
        let job = example.job.clone().unwrap_or_default();
        for finding in &example.findings {
            for line in finding_lines(&job, finding) {
                writeln!(out, "  {line}")?;
            }
        }
    }
    Ok(())
}

fn write_groups(out: &mut impl Write, by: &str, summary: &Summary) -> io::Result<()> {
    let mut heading = vec![shortened(by)];
    heading.extend(FIGURE_HEADINGS.map(String::from));
    for (auditor, _) in summary.whole.audits() {
        heading.push(format!("by {auditor}"));
    }
    if let Some(other) = &summary.compared_with {
        heading.push(format!("against {}", shortened(other)));
    }
    if has_bars(summary) {
        heading.push(String::new());
    }
    let mut table = vec![heading];
    table.extend(summary.groups.iter().map(|group| group_row(group, summary)));
    writeln!(out)?;
    write_table(out, &table)
}

fn group_row(group: &Group, summary: &Summary) -> Vec<String> {
    let mut row = vec![
        shortened(group_name(group.group.as_deref().unwrap_or_default())),
        group.jobs.to_string(),
        (group.dead + group.cancelled).to_string(),
        group.held_back.map_or("unknown".into(), |held_back| percent(held_back.rate)),
        group.held_back.as_ref().map(range).unwrap_or_default(),
        group.findings.values().sum::<u64>().to_string(),
        show_cost(group.cost_usd).replace("cost ", ""),
    ];
    for (auditor, _) in summary.whole.audits() {
        row.push(match group.audits().find(|(who, _)| *who == auditor) {
            Some((_, audit)) => {
                format!("{} ({})", percent(audit.corrected.rate), range(&audit.corrected))
            }
            None => String::new(),
        });
    }
    if let Some(change) = &group.change {
        row.push(format!("{}, {}", change.meaning(), change.amount()));
    }
    if has_bars(summary) {
        row.push(bar(group, summary));
    }
    row
}

fn write_table(out: &mut impl Write, table: &[Vec<String>]) -> io::Result<()> {
    let width_of =
        |column: usize| table.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..table[0].len()).map(width_of).collect();
    for row in table {
        let mut cells = Vec::new();
        for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
            let is_figure = (1..=FIGURE_HEADINGS.len()).contains(&column);
            let alignment = if is_figure { Alignment::Right } else { Alignment::Left };
            cells.push(pad_str(cell, *width, alignment, None));
        }
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}

fn shortened(name: &str) -> String {
    truncate_str(&harmless(name), NAME_WIDTH, "…").into_owned()
}

fn has_bars(summary: &Summary) -> bool {
    summary.is_by_date && summary.compared_with.is_none()
}

/// A day's bar. The highest rate fills the width, if it is at least 1%.
fn bar(group: &Group, summary: &Summary) -> String {
    let rate = |group: &Group| group.held_back.map_or(0.0, |held_back| held_back.rate);
    let highest = summary.groups.iter().map(rate).fold(0.01, f64::max);
    "█".repeat((BAR_WIDTH * rate(group) / highest).round() as usize)
}
