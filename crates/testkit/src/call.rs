//! A request as a script sees it, and valid replies made from its material.

use std::time::Instant;

use axum::http::HeaderMap;
use serde_json::{Value, json};

use crate::provider::string;
use crate::{Provider, ScriptedReply};

/// One request that the stand-in received.
#[derive(Debug, Clone)]
pub struct Call {
    /// Counts from 1.
    pub number: usize,
    pub received: Instant,
    pub provider: Provider,
    /// Whether it was an item of a batch.
    pub is_batched: bool,
    /// The path and the query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub model: String,
    pub instructions: String,
    /// The document in the first user message, or the plain words of an application's own call.
    pub material: Value,
    /// The turns after that one: in a repair, the bad reply and the complaint.
    pub later_turns: Vec<String>,
}

impl Call {
    /// A usual check's name, `rule`, `regenerate` or `rubric`, told from the shape of the material.
    pub fn check(&self) -> &'static str {
        let marks = [
            ("segments", "grounding"),
            ("round", "regenerate"),
            ("findings", "rubric"),
            ("history", "drift"),
            ("evidence", "rule"),
        ];
        let mark = marks.into_iter().find(|(field, _)| self.material.get(field).is_some());
        mark.map_or("contradiction", |(_, check)| check)
    }

    /// The text being judged. For grounding, its segments joined by spaces.
    pub fn text(&self) -> String {
        match self.material["text"].as_str() {
            Some(text) => text.into(),
            None => {
                let segments: Vec<_> =
                    self.list("segments").map(|segment| string(&segment["text"])).collect();
                segments.join(" ")
            }
        }
    }

    /// The items of one of the material's lists.
    pub fn list(&self, field: &str) -> impl DoubleEndedIterator<Item = &Value> {
        self.material[field].as_array().into_iter().flatten()
    }

    /// A valid reply that finds nothing. As a generator, it returns the text unchanged.
    pub fn clean(&self) -> ScriptedReply {
        ScriptedReply::json(&self.clean_json())
    }

    /// A valid reply with one critical finding, which quotes the text's beginning.
    pub fn faulty(&self) -> ScriptedReply {
        ScriptedReply::json(&self.faulty_json())
    }

    pub fn clean_json(&self) -> Value {
        match self.check() {
            "contradiction" => {
                json!({"contradictions": [], "overall_consistency_score": 1, "summary": "Consistent."})
            }
            "drift" => json!({
                "drift_instances": [],
                "drift_detected": false,
                "overall_assessment": "No drift.",
                "recommended_action": "NO_ACTION",
            }),
            "grounding" => self.grounding_json(|_| ("NO_RISK", None)),
            "rule" => json!({"violations": []}),
            "regenerate" => json!({"revised_text": self.text()}),
            _ => {
                let grade = |finding: &Value| {
                    let index = &finding["index"];
                    json!({"index": index, "rationale": "It holds.", "explanation": "sound", "severity": "right"})
                };
                json!({"grades": self.list("findings").map(grade).collect::<Value>()})
            }
        }
    }

    pub fn faulty_json(&self) -> Value {
        let text = self.text();
        let (first, rest) = halves(&text);
        match self.check() {
            "contradiction" => Self::contradiction_json(first, rest, "critical"),
            "drift" => {
                let turn = self.list("history").rfind(|turn| turn["role"] == "assistant");
                let turn = turn.expect("drift is asked only about an assistant turn");
                let index = turn["index"].as_u64().expect("a turn has an index");
                Self::drift_json(first, string(&turn["content"]), index, "HIGH")
            }
            "grounding" => {
                let first = string(&self.material["segments"][0]["text"]);
                self.grounding_json(|text| {
                    (if text == first { "HIGH_RISK" } else { "NO_RISK" }, None)
                })
            }
            "rule" => {
                json!({"violations": [{"excerpt": first, "explanation": "It breaks the rule."}]})
            }
            _ => self.clean_json(),
        }
    }

    pub fn contradiction_json(a: &str, b: &str, severity: &str) -> Value {
        json!({
            "contradictions": [{
                "id": 1,
                "statement_a": {"excerpt": a, "location": "the beginning"},
                "statement_b": {"excerpt": b, "location": "the end"},
                "conflict_explanation": "Both cannot hold.",
                "root_cause_hypothesis": "scope_change",
                "severity": severity,
            }],
            "overall_consistency_score": 0.2,
            "summary": "One conflict.",
        })
    }

    pub fn drift_json(current: &str, previous: &str, turn: u64, severity: &str) -> Value {
        json!({
            "drift_instances": [{
                "current_answer_excerpt": current,
                "previous_answer_excerpt": previous,
                "prior_turn_index": turn,
                "explanation": "The answer changed.",
                "drift_type": "CONTRADICTION",
                "severity": severity,
            }],
            "drift_detected": true,
            "overall_assessment": "One drift.",
            "recommended_action": "FLAG_FOR_REVIEW",
        })
    }

    /// `rate` gives each segment's text a label, and perhaps a quote from the evidence against it.
    pub fn grounding_json<'a>(&self, rate: impl Fn(&str) -> (&'a str, Option<&'a str>)) -> Value {
        let rating = |segment: &Value| {
            let (label, against) = rate(string(&segment["text"]));
            json!({
                "index": segment["index"],
                "rationale": "Compared with the evidence.",
                "flagged_span": null,
                "contradicting_evidence": against,
                "risk_level": label,
            })
        };
        json!({"segments": self.list("segments").map(rating).collect::<Value>()})
    }
}

/// The first sentence and the rest, or else the two halves.
fn halves(text: &str) -> (&str, &str) {
    let text = text.trim();
    let middle = text.ceil_char_boundary(text.len() / 2);
    text.split_at(text.find(". ").map_or(middle, |stop| stop + 1))
}
