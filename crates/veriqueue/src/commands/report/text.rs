//! A summary as a person reads it on a terminal.

use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};
use veriqueue_summary::words::{group_name, percent, range};
use veriqueue_summary::{Group, Summary, Verdicts};

use crate::coverage::describe;
use crate::output::show_cost;
use crate::render::{finding, harmless};

const NAME_WIDTH: usize = 40;
const BAR_WIDTH: f64 = 20.0;

pub fn write(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let Group { jobs, dead, cancelled, verdicts, .. } = summary.whole;
    let (whole, Verdicts { pass, warn, review, block }) = (&summary.whole, verdicts);
    let cancelled = if cancelled > 0 { format!(", {cancelled} cancelled") } else { String::new() };
    let (name, cost) = (harmless(&summary.name), show_cost(whole.cost_usd));
    for sentence in summary.true_rate_sentences().into_iter().chain(summary.model_rate_sentence()) {
        writeln!(out, "{}", harmless(&sentence))?;
    }
    writeln!(out)?;
    writeln!(
        out,
        "{name}: {jobs} jobs: {pass} pass, {warn} warn, {review} review, {block} block, {dead} dead{cancelled}; {cost}"
    )?;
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
    writeln!(out, "{}", describe(&checked.collect(), &format!("{jobs} jobs")))?;
    match whole.held_back {
        Some(rate) => {
            let (share, range) = (style(percent(rate.rate)).bold(), range(&rate));
            writeln!(out, "held back: {share} of the done jobs (95% interval: {range})")?
        }
        None => writeln!(out, "held back: unknown, since no job is done")?,
    }
    if let Some((change, other)) = whole.change.as_ref().zip(summary.compared_with.as_ref()) {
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
    if let Some(by) = &summary.by {
        groups(out, by, summary)?;
    }
    for (at, (check, kinds)) in whole.kinds.iter().enumerate() {
        let mut kinds = Vec::from_iter(kinds);
        kinds.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let kinds =
            Vec::from_iter(kinds.iter().map(|(kind, count)| format!("{count} {}", harmless(kind))));
        let heading = if at == 0 { "\nfindings\n" } else { "" };
        writeln!(out, "{heading}  {check}: {} ({})", whole.findings[check], kinds.join(", "))?;
    }
    for (at, example) in summary.worst.iter().enumerate() {
        let heading = if at == 0 { "\nthe worst texts\n" } else { "" };
        let group = example.group.as_deref().map(|it| format!(" ({})", group_name(it)));
        let name = harmless(&format!("{}{}", example.id, group.unwrap_or_default()));
        writeln!(out, "{heading}{:<6} {name}", example.verdict.as_str())?;
        let job = example.job.clone().unwrap_or_default();
        example
            .findings
            .iter()
            .flat_map(|it| finding(&job, it))
            .try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    Ok(())
}

fn groups(out: &mut impl Write, by: &str, summary: &Summary) -> io::Result<()> {
    let short = |name| truncate_str(&harmless(name), NAME_WIDTH, "…").into_owned();
    let mut heading =
        [&short(by), "jobs", "unchecked", "held back", "95% interval", "findings", "cost"]
            .map(String::from)
            .to_vec();
    let correctors: Vec<_> = summary.whole.audits().map(|(who, _)| who).collect();
    heading.extend(correctors.iter().map(|who| format!("by {who}")));
    heading.extend(summary.compared_with.iter().map(|other| format!("against {}", short(other))));
    let has_bars = summary.is_by_date && summary.compared_with.is_none();
    heading.extend(has_bars.then(String::new));
    let rows = summary.groups.iter().map(|group| {
        let mut row = vec![
            short(group_name(group.group.as_deref().unwrap_or_default())),
            group.jobs.to_string(),
            (group.dead + group.cancelled).to_string(),
            group.held_back.map_or("unknown".into(), |it| percent(it.rate)),
            group.held_back.as_ref().map(range).unwrap_or_default(),
            group.findings.values().sum::<u64>().to_string(),
            show_cost(group.cost_usd).replace("cost ", ""),
        ];
        row.extend(correctors.iter().map(|wanted| {
            let audit = group.audits().find(|(who, _)| who == wanted);
            audit
                .map(|(_, it)| format!("{} ({})", percent(it.corrected.rate), range(&it.corrected)))
                .unwrap_or_default()
        }));
        row.extend(group.change.iter().map(|it| format!("{}, {}", it.meaning(), it.amount())));
        row.extend(has_bars.then(|| bar(group, summary)));
        row
    });
    let table: Vec<_> = [heading].into_iter().chain(rows).collect();
    let width =
        |column: usize| table.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..table[0].len()).map(width).collect();
    writeln!(out)?;
    table.iter().try_for_each(|row| {
        let cells = row.iter().zip(&widths).enumerate().map(|(at, (cell, width))| {
            pad_str(
                cell,
                *width,
                if (1..=6).contains(&at) { Alignment::Right } else { Alignment::Left },
                None,
            )
        });
        writeln!(out, "{}", Vec::from_iter(cells).join("  ").trim_end())
    })
}

/// A bar for each day, beside the highest rate.
fn bar(group: &Group, summary: &Summary) -> String {
    let rate = |group: &Group| group.held_back.map_or(0.0, |held_back| held_back.rate);
    let highest = summary.groups.iter().map(rate).fold(0.01, f64::max);
    "█".repeat((BAR_WIDTH * rate(group) / highest).round() as usize)
}
