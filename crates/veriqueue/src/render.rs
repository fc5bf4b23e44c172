//! Reports as a person reads them on a terminal.

use console::{Style, style};
use veriqueue_model::{
    DEFAULT_BATCH, Finding, Job, Report, Severity, Source, Span, State, Verdict,
};

/// How many characters are shown on each side of a passage.
const CONTEXT: usize = 30;

/// One line with the verdict and the job's name.
pub fn headline(report: &Report) -> String {
    let (word, colour) = match (report.state, report.verdict) {
        (State::Done, verdict @ Verdict::Pass) => (verdict.as_str(), Style::new().green()),
        (State::Done, verdict @ Verdict::Block) => (verdict.as_str(), Style::new().red()),
        (State::Done, verdict) => (verdict.as_str(), Style::new().yellow()),
        (state, _) => (state.as_str(), Style::new().magenta()),
    };
    let batch = if report.batch == DEFAULT_BATCH { "" } else { &format!("{}/", report.batch) };
    let name = harmless(&format!("{batch}{}", report.id));
    format!("{} {name}\n", colour.bold().apply_to(format!("{word:<6}")))
}

/// Indented lines for all that kept a job from passing: each finding with its passages marked,
/// skipped checks, and the cause of death. Empty for a clean job.
pub fn findings(job: &Job, report: &Report) -> String {
    let mut lines: Vec<_> =
        report.findings.iter().flat_map(|finding| finding_lines(job, finding)).collect();
    for skipped in &report.skipped {
        lines.push(format!("{} skipped: {}", skipped.check, harmless(&skipped.reason)));
    }
    if let Some(error) = &report.error {
        lines.push(format!("{}: {}", style(error.reason).bold(), harmless(&error.message)));
    }
    if let Some(revised) = &report.revised_text {
        lines.push(format!("{}: {}", style("revised").bold(), harmless(revised)));
    }
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

pub fn finding_lines(job: &Job, finding: &Finding) -> Vec<String> {
    let Finding { check, kind, severity, explanation, span, against, .. } = finding;
    let colour =
        if *severity == Severity::Critical { Style::new().red() } else { Style::new().yellow() };
    let title = style(format!("{check}, {severity} ({})", harmless(kind))).bold();
    let mut lines = vec![
        format!("{title}: {}", harmless(explanation)),
        passage("text", &job.text, span, &colour),
    ];
    if let Some(against) = against {
        let label = match against.source {
            Source::Text => "against".into(),
            Source::History => format!("turn {}", against.index),
            Source::Evidence => format!("evidence {}", against.index),
        };
        let whole = against.source_text(job).unwrap_or_default();
        lines.push(passage(&label, whole, &against.span, &Style::new().cyan()));
        if against.origin.kind.is_some_and(|kind| !kind.is_document()) {
            let origin = style(harmless(&against.origin.to_string())).dim();
            lines.push(format!("  {:<10}  in {origin}", ""));
        }
    }
    lines
}

/// The brackets mark the passage where there is no colour, as in a log.
fn passage(label: &str, whole: &str, span: &Span, colour: &Style) -> String {
    let from = span.start.saturating_sub(CONTEXT);
    let mut before: String = whole.chars().take(span.start).skip(from).collect();
    let mut after: String = whole.chars().skip(span.end).take(CONTEXT + 1).collect();
    if from > 0 && !before.is_empty() {
        let whole_words = before.split_once(char::is_whitespace).map_or(&*before, |(_, rest)| rest);
        before = format!("…{whole_words}");
    }
    if after.chars().count() > CONTEXT {
        let whole_words = after.rsplit_once(char::is_whitespace).map_or(&*after, |(rest, _)| rest);
        after = format!("{whole_words}…");
    }
    let marked = colour.clone().bold().apply_to(format!("«{}»", harmless(&span.text)));
    format!(
        "  {label:<10}  {}{marked}{}",
        style(harmless(&before)).dim(),
        style(harmless(&after)).dim()
    )
}

/// Somebody's text on one line, with nothing left in it that a terminal would obey.
pub fn harmless(text: &str) -> String {
    let changes_direction = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' | '\u{2028}' | '\u{2029}' => shown.push(' '),
            _ if c.is_control() || changes_direction(c) => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(whole: &str, start: usize, end: usize) -> String {
        let span = Span { start, end, text: whole.chars().take(end).skip(start).collect() };
        console::strip_ansi_codes(&passage("", whole, &span, &Style::new())).trim().into()
    }

    #[test]
    fn a_passage_is_marked_by_code_points_among_whole_words() {
        assert_eq!(shown("Zoë 🙂 paid 5. Bo paid 5.", 6, 12), "Zoë 🙂 «paid 5». Bo paid 5.");
        assert_eq!(
            shown(&"seventeen ".repeat(11), 50, 59),
            "…seventeen seventeen «seventeen» seventeen seventeen seventeen…"
        );
    }

    #[test]
    fn a_text_cannot_steer_the_terminal() {
        assert_eq!(harmless("a\x1b[2J\r\0\u{9b}\u{202e}é"), r"a\u{1b}[2J \u{0}\u{9b}\u{202e}é");
    }
}
