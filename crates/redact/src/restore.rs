//! Plans that ask about a redacted job, and conclude about the original.

use std::collections::HashMap;

use serde_json::Value;
use veriqueue_checks::{CheckPlan, Conclusion, Flaw, FlawKind};
use veriqueue_model::Span;

use crate::{RedactedJob, RedactedText};

/// What a plan concludes with, which decides how the values are put back.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PlanOutput {
    /// A check's findings and its own report.
    Findings,
    /// A mended text.
    Rewrite,
}

struct Restoring<'a> {
    plan: Box<dyn CheckPlan + 'a>,
    job: &'a RedactedJob,
    text: &'a RedactedText,
    output: PlanOutput,
}

impl RedactedJob {
    /// Wraps a plan that was made for `text` and the redacted job, so that its conclusion has the
    /// original's values, quotes and offsets.
    pub fn restoring<'a>(
        &'a self,
        plan: Box<dyn CheckPlan + 'a>,
        text: &'a RedactedText,
        output: PlanOutput,
    ) -> Box<dyn CheckPlan + 'a> {
        Box::new(Restoring { plan, job: self, text, output })
    }

    /// Puts the values back in a model's own words.
    fn restore(&self, words: &str) -> String {
        self.placeholders().fill(words, |_| None)
    }

    /// Puts the values back in a rewritten `text`. Each keeps the spelling that it had there.
    pub(crate) fn restore_rewritten(&self, rewritten: &str, text: &RedactedText) -> String {
        let mut times_seen: HashMap<String, usize> = HashMap::new();
        self.placeholders().fill(rewritten, |name| {
            let spellings = text.spellings(name);
            let seen = times_seen.entry(name.into()).or_default();
            *seen += 1;
            spellings.get(*seen - 1).or(spellings.first()).map(|spelling| spelling.to_string())
        })
    }
}

impl CheckPlan for Restoring<'_> {
    fn requests(&self) -> usize {
        self.plan.requests()
    }

    fn material(&self, request: usize) -> String {
        self.plan.material(request)
    }

    fn usual_reply_tokens(&self, request: usize) -> u64 {
        self.plan.usual_reply_tokens(request)
    }

    fn accept(&mut self, request: usize, json: &str) -> Result<(), Flaw> {
        if self.output == PlanOutput::Rewrite {
            self.refuse_unknown_placeholders(json)?;
        }
        self.plan.accept(request, json)
    }

    fn follow_up(&mut self) {
        self.plan.follow_up();
    }

    fn conclude(&self) -> Conclusion {
        let mut conclusion = self.plan.conclude();
        if self.output == PlanOutput::Findings {
            self.restore_findings(&mut conclusion);
        } else if let Value::String(rewritten) = &mut conclusion.result {
            *rewritten = self.job.restore_rewritten(rewritten, self.text);
        }
        conclusion
    }
}

impl Restoring<'_> {
    /// A reader must never be shown a placeholder.
    fn refuse_unknown_placeholders(&self, json: &str) -> Result<(), Flaw> {
        let placeholders = self.job.placeholders();
        let names = placeholders.names_in(json);
        if let Some(name) = names.iter().find(|name| placeholders.is_unknown(name)) {
            let error = format!("<{name}> stands for nothing; use only those that you were given");
            return Err(Flaw::new(FlawKind::Quote, error));
        }
        Ok(())
    }

    fn restore_findings(&self, conclusion: &mut Conclusion) {
        // The check's own report repeats the findings' quotes, without their offsets.
        let mut quotes = HashMap::new();
        let mut restore = |span: &mut Span, source: &RedactedText| {
            let original = source.restore_span(span);
            quotes.insert(span.text.clone(), original.text.clone());
            *span = original;
        };
        for finding in &mut conclusion.findings {
            finding.explanation = self.job.restore(&finding.explanation);
            restore(&mut finding.span, self.text);
            if let Some(against) = &mut finding.against {
                let source = self.job.source_of(against, self.text);
                restore(&mut against.span, source);
            }
        }
        self.restore_result(&mut conclusion.result, &quotes);
    }

    /// Restores each string and each span in a check's own report.
    fn restore_result(&self, value: &mut Value, quotes: &HashMap<String, String>) {
        let segment = serde_json::from_value::<Span>(value.clone()).ok();
        match value {
            Value::String(words) => {
                *words = quotes.get(words).cloned().unwrap_or_else(|| self.job.restore(words));
            }
            Value::Array(items) => {
                for item in items {
                    self.restore_result(item, quotes);
                }
            }
            Value::Object(members) => {
                for member in members.values_mut() {
                    self.restore_result(member, quotes);
                }
            }
            _ => {}
        }
        if let Some(segment) = segment {
            let Span { start, end, text } = self.text.restore_span(&segment);
            value["start"] = start.into();
            value["end"] = end.into();
            value["text"] = text.into();
        }
    }
}
