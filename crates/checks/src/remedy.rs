//! Ways to mend a flagged text.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::json;
use veriqueue_model::{Check, Finding, Job};
use veriqueue_text::sentences;

use crate::plan::RequestPlan;
use crate::reply::parse;
use crate::{CheckPlan, Conclusion, Flaw, FlawKind, NoRoom, Request};

/// Asks the generator to mend the findings in a text, and nothing else.
#[derive(Clone)]
pub struct Rewrite<'a> {
    pub job: &'a Job,
    pub text: &'a str,
    pub findings: Vec<Finding>,
    pub round: u32,
}

impl<'a> Rewrite<'a> {
    /// The conclusion's `result` is the mended text.
    pub fn begin(self, room: usize) -> Result<Box<dyn CheckPlan + 'a>, NoRoom> {
        let conclude = |mut texts: Vec<String>| Conclusion::new(Vec::new(), texts.pop().into());
        if self.material().len() > room {
            return Err(NoRoom);
        }
        Ok(RequestPlan::new(vec![self], conclude).into_plan(&[]))
    }
}

impl Request for Rewrite<'_> {
    type Answer = String;

    fn material(&self) -> String {
        let material = json!({
            "question": self.job.question,
            "evidence": self.job.evidence(),
            "history": self.job.history(),
            "text": self.text,
            "findings": self.findings,
            "round": self.round,
        });
        material.to_string()
    }

    fn read(&self, json: &str) -> Result<String, Flaw> {
        #[derive(Deserialize)]
        struct RewriteJson {
            revised_text: String,
        }
        let RewriteJson { revised_text } = parse(json)?;
        if revised_text.trim().is_empty() {
            return Err(Flaw::new(FlawKind::OffSchema, "revised_text is blank"));
        }
        Ok(revised_text)
    }

    fn usual_reply_tokens(&self) -> u64 {
        self.text.len() as u64 / 3
    }
}

fn drift(findings: &[Finding]) -> impl Iterator<Item = &Finding> {
    findings.iter().filter(|finding| finding.check == Check::DRIFT)
}

/// `text` without the sentences that drift; `None` if that would leave nothing.
pub fn rollback(text: &str, findings: &[Finding]) -> Option<String> {
    let mut kept = String::new();
    let mut gap = "";
    let mut previous_end = 0;
    for sentence in sentences(text) {
        // Of the gaps around dropped sentences the widest stays, which keeps paragraphs apart.
        let before = &text[previous_end..sentence.bytes.start];
        gap = std::cmp::max_by_key(gap, before, |gap| gap.matches('\n').count());
        previous_end = sentence.bytes.end;
        let overlaps = |finding: &Finding| {
            finding.span.start < sentence.end && sentence.start < finding.span.end
        };
        if !drift(findings).any(overlaps) {
            if !kept.is_empty() {
                kept.push_str(gap);
            }
            kept.push_str(sentence.text(text));
            gap = "";
        }
    }
    (!kept.is_empty()).then_some(kept)
}

/// `text` with a line for each drift that names both statements.
pub fn note(text: &str, findings: &[Finding]) -> String {
    let one_line = |quote: &str| quote.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut noted = format!("{}\n", text.trim_end());
    for finding in drift(findings) {
        if let Some(earlier) = &finding.against {
            let now = one_line(&finding.span.text);
            let before = one_line(&earlier.span.text);
            write!(noted, "\nNote: “{now}” differs from an earlier answer, which said “{before}”")
                .expect("a string takes any write");
        }
    }
    noted
}
