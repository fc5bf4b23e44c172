//! The checks that users define: a rule for a judge to apply, or a pattern that needs none.

use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::json;
use veriqueue_model::{Check, Finding, Severity, Source, Span};
use veriqueue_text::{Passage, QuoteFinder, windows};

use crate::definition::{Begun, Definition, Subject};
use crate::material::{
    Material, closest_evidence, list_windows, share, shown_evidence, sources, total_bytes,
};
use crate::plan::{CheckPlan, Conclusion, Request, Requests, not_found, parse};
use crate::prompt::wording;
use crate::{Flaw, FlawKind};

/// One search is linear in the text, but may read all the rest of it, so searches are few.
const MOST_MATCHES: usize = 50;
/// A search also takes time in proportion to the compiled pattern.
const MOST_PATTERN_BYTES: usize = 2 << 20;

/// One `[checks.NAME]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnCheck {
    rule: Option<String>,
    pattern: Option<String>,
    severity: Option<Severity>,
}

/// A passage at fault, and why.
type Violation = (Span, String);

#[derive(Clone, Copy)]
struct Label {
    check: Check,
    kind: &'static str,
    severity: Severity,
}

impl OwnCheck {
    /// The error goes on from the name of the table.
    pub(crate) fn definition(&self, check: Check) -> Result<Definition, String> {
        let label =
            |kind| Label { check, kind, severity: self.severity.unwrap_or(Severity::Major) };
        match (&self.rule, &self.pattern) {
            (Some(rule), None) if rule.trim().is_empty() => Err(".rule is blank".into()),
            (Some(rule), None) => {
                let label = label("rule");
                let check = Definition::new(check, Some(wording!("rule")), move |subject, room| {
                    ask(label, subject, room)
                });
                Ok(Definition { own_words: format!("The rule: {rule}\n"), ..check })
            }
            (None, Some(pattern)) => {
                let (label, regex) = (
                    label("pattern"),
                    compile_pattern(pattern).map_err(|it| format!(".pattern {it}"))?,
                );
                let check = Definition::new(check, None, move |subject, _| {
                    Ok(search(label, &regex, subject.text))
                });
                Ok(Definition { own_words: pattern.clone(), ..check })
            }
            _ => Err(" needs either a `rule` or a `pattern`, and not both".into()),
        }
        .map(|definition| Definition { severity: Some(label("").severity), ..definition })
    }
}

/// Compiles a user's regular expression. The error goes on from the words "the pattern".
pub fn compile_pattern(pattern: &str) -> Result<Regex, String> {
    let fault = |error: String| {
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("is not a usable regular expression: {cause}")
    };
    let parsed = regex_syntax::parse(pattern).map_err(|error| fault(error.to_string()))?;
    if parsed.properties().minimum_len() == Some(0) {
        return Err("can match no characters at all, which leaves nothing to quote".into());
    }
    RegexBuilder::new(pattern)
        .size_limit(MOST_PATTERN_BYTES)
        .build()
        .map_err(|error| fault(error.to_string()))
}

fn search<'a>(label: Label, regex: &Regex, text: &str) -> Box<dyn CheckPlan + 'a> {
    let (mut reached, mut start) = (0, 0);
    let violation = |found: regex::Match| {
        start += text[reached..found.start()].chars().count();
        reached = found.start();
        (
            Passage { index: 0, start, text: found.as_str() }.span(),
            "The text matches the check's pattern.".into(),
        )
    };
    let violations: Vec<_> = regex.find_iter(text).take(MOST_MATCHES).map(violation).collect();
    Requests::<Ruling>::new(Vec::new(), move |_| label.conclude(violations.clone())).begin(&[])
}

fn ask(label: Label, subject: Subject<'_>, room: usize) -> Begun<'_> {
    let (room, sources) = (Material::about(subject).room_left(room)?, sources(subject.job));
    let text_room = share(room, subject.text.len(), total_bytes(&sources));
    let evidence = list_windows(&sources, room - text_room)?;
    let texts = windows(Passage::whole(0, subject.text), text_room);
    let pairs = texts.iter().zip(closest_evidence(&texts, &evidence));
    let requests = pairs.map(|(&text, evidence)| Ruling { subject, text, evidence }).collect();
    let plan = Requests::new(requests, move |answers: Vec<Vec<Violation>>| {
        label.conclude(answers.concat())
    });
    Ok(plan.begin(&[(Source::Text, texts.len()), (Source::Evidence, evidence.len())]))
}

/// Asks about one window of the text.
struct Ruling<'a> {
    subject: Subject<'a>,
    text: Passage<'a>,
    evidence: Arc<[Passage<'a>]>,
}

#[derive(Deserialize)]
struct RuleJson {
    violations: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    excerpt: String,
    explanation: String,
}

impl Request for Ruling<'_> {
    type Answer = Vec<Violation>;

    fn material(&self) -> String {
        let evidence = Some(shown_evidence(self.subject.job, &self.evidence));
        Material { evidence, text: Some(self.text.text), ..Material::about(self.subject) }.to_json()
    }

    fn read(&self, json: &str) -> Result<Vec<Violation>, Flaw> {
        let mut finder = QuoteFinder::new([self.text]);
        let (mut violations, mut errors) = (Vec::new(), Vec::new());
        for (at, Listed { excerpt, explanation }) in
            parse::<RuleJson>(json)?.violations.into_iter().enumerate()
        {
            match finder.find(&excerpt) {
                Some(found) => violations.push((found.span, explanation)),
                None => errors.push(not_found(&format!("/violations/{at}"), &excerpt, "`text`")),
            }
        }
        Flaw::unless_empty(FlawKind::Quote, errors).map(|()| violations)
    }
}

impl Label {
    fn conclude(self, mut violations: Vec<Violation>) -> Conclusion {
        // Windows overlap, so two may report one place.
        violations.sort_by_key(|(span, _)| (span.start, span.end));
        violations.dedup_by_key(|(span, _)| (span.start, span.end));
        let listed =
            violations.iter().map(|(span, why)| json!({"excerpt": span.text, "explanation": why}));
        let result = json!({"violations": Vec::from_iter(listed)});
        let Self { check, kind, severity } = self;
        let finding = |(span, explanation)| Finding {
            check,
            judge: None,
            kind: kind.into(),
            severity,
            risk: None,
            explanation,
            span,
            against: None,
        };
        Conclusion::new(violations.into_iter().map(finding).collect(), result)
    }
}
