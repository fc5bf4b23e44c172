//! The checks that users define: a rule for a judge to apply, or a pattern that needs none.

use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use veriqueue_model::{Check, Severity};
use veriqueue_text::SpanCursor;

use crate::definition::Definition;
use crate::plan::CheckPlan;
use crate::violations::{FindingTemplate, Violation};
use crate::wording::wording;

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

impl OwnCheck {
    /// The error is to be appended to the name of the table.
    pub(crate) fn definition(&self, check: Check) -> Result<Definition, String> {
        let severity = self.severity.unwrap_or(Severity::Major);
        let definition = match (&self.rule, &self.pattern) {
            (Some(rule), None) if rule.trim().is_empty() => return Err(".rule is blank".into()),
            (Some(rule), None) => {
                let template = FindingTemplate { check, kind: "rule", severity };
                let plain = template.definition(wording!("rule"));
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
    template.plan_for_known(violations)
}
