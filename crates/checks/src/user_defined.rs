//! The checks that users define: a rule for a judge to apply, or a pattern that needs none.

use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::json;
use veriqueue_model::{Check, Finding, Severity, Source, Span};
use veriqueue_text::{Passage, QuoteFinder, SpanCursor, windows};

use crate::definition::{Definition, PlanResult, Subject};
use crate::material::{Material, shown_evidence};
use crate::plan::{CheckPlan, Conclusion, Request, RequestPlan};
use crate::reply::{not_found, parse};
use crate::windowing::{Passages, closest_evidence, list_windows, share, sources, total_bytes};
use crate::wording::wording;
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
#[derive(Clone)]
struct Violation {
    span: Span,
    explanation: String,
}

/// What all the findings of one check have in common.
#[derive(Clone, Copy)]
struct FindingTemplate {
    check: Check,
    kind: &'static str,
    severity: Severity,
}

impl OwnCheck {
    /// The error is to be appended to the name of the table.
    pub(crate) fn definition(&self, check: Check) -> Result<Definition, String> {
        let severity = self.severity.unwrap_or(Severity::Major);
        let definition = match (&self.rule, &self.pattern) {
            (Some(rule), None) if rule.trim().is_empty() => return Err(".rule is blank".into()),
            (Some(rule), None) => {
                let template = FindingTemplate { check, kind: "rule", severity };
                let plain = Definition::new(check, Some(wording!("rule")), move |subject, room| {
                    begin_rule(template, subject, room)
                });
                Definition { own_words: format!("The rule: {rule}\n"), ..plain }
            }
            (None, Some(pattern)) => {
                let template = FindingTemplate { check, kind: "pattern", severity };
                let regex =
                    compile_pattern(pattern).map_err(|fault| format!(".pattern {fault}"))?;
                let plain = Definition::new(check, None, move |subject, _| {
                    Ok(begin_pattern(template, &regex, subject.text))
                });
                Definition { own_words: pattern.clone(), ..plain }
            }
            _ => return Err(" needs either a `rule` or a `pattern`, and not both".into()),
        };
        Ok(Definition { severity: Some(severity), ..definition })
    }
}

/// Compiles a user's regular expression. The error is to follow the words "the pattern".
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

/// A pattern is searched for at once, so its plan has no requests.
fn begin_pattern<'a>(
    template: FindingTemplate,
    regex: &Regex,
    text: &str,
) -> Box<dyn CheckPlan + 'a> {
    let mut spans = SpanCursor::new(text);
    let mut violations = Vec::new();
    for found in regex.find_iter(text).take(MOST_MATCHES) {
        let explanation = "The text matches the check's pattern.".into();
        violations.push(Violation { span: spans.span(found.range()), explanation });
    }
    RequestPlan::<RuleRequest>::new(Vec::new(), move |_| template.conclude(violations.clone()))
        .begin(&[])
}

fn begin_rule(template: FindingTemplate, subject: Subject<'_>, room: usize) -> PlanResult<'_> {
    let room = Material::about(subject).room_left(room)?;
    let sources = sources(subject.job);
    let text_room = share(room, subject.text.len(), total_bytes(&sources));
    let evidence = list_windows(&sources, room - text_room)?;
    let texts = windows(Passage::whole(0, subject.text), text_room);
    let pairs = texts.iter().zip(closest_evidence(&texts, &evidence));
    let requests = pairs.map(|(&text, evidence)| RuleRequest { subject, text, evidence }).collect();
    let plan = RequestPlan::new(requests, move |answers: Vec<Vec<Violation>>| {
        template.conclude(answers.concat())
    });
    Ok(plan.begin(&[(Source::Text, texts.len()), (Source::Evidence, evidence.len())]))
}

/// Asks about one window of the text.
struct RuleRequest<'a> {
    subject: Subject<'a>,
    text: Passage<'a>,
    evidence: Passages<'a>,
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

impl Request for RuleRequest<'_> {
    type Answer = Vec<Violation>;

    fn material(&self) -> String {
        let evidence = Some(shown_evidence(self.subject.job, &self.evidence));
        Material { evidence, text: Some(self.text.text), ..Material::about(self.subject) }.to_json()
    }

    fn read(&self, json: &str) -> Result<Vec<Violation>, Flaw> {
        let mut finder = QuoteFinder::new([self.text]);
        let mut violations = Vec::new();
        let mut errors = Vec::new();
        let reply: RuleJson = parse(json)?;
        for (at, Listed { excerpt, explanation }) in reply.violations.into_iter().enumerate() {
            match finder.find(&excerpt) {
                Some(found) => violations.push(Violation { span: found.span, explanation }),
                None => errors.push(not_found(&format!("/violations/{at}"), &excerpt, "`text`")),
            }
        }
        Flaw::unless_empty(FlawKind::Quote, errors)?;
        Ok(violations)
    }
}

impl FindingTemplate {
    fn conclude(self, mut violations: Vec<Violation>) -> Conclusion {
        // Windows overlap, so two may report one place.
        violations.sort_by_key(|Violation { span, .. }| (span.start, span.end));
        violations.dedup_by_key(|Violation { span, .. }| (span.start, span.end));
        let listed = violations.iter().map(|Violation { span, explanation }| {
            json!({"excerpt": span.text, "explanation": explanation})
        });
        let result = json!({"violations": Vec::from_iter(listed)});
        let Self { check, kind, severity } = self;
        let finding = |Violation { span, explanation }| Finding {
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
