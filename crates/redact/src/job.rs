//! A job as a hosted model may see it.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard};

use serde_json::{Map, Value, json};
use veriqueue_model::{Against, Evidence, Finding, Job, Source, ToolCall, Turn};

use crate::known::{skeleton, words};
use crate::placeholders::Placeholders;
use crate::redacted::RedactedText;
use crate::redactor::Redactor;
use crate::rule::Rule;
use crate::survey::Survey;
use crate::view::View;

/// A job with placeholders for its values, and all that is needed to put them back.
pub struct RedactedJob {
    /// It has only what requests are made from: the text, the question, the history and the evidence.
    pub job: Job,
    /// The words of the settings that came with the job, in the same order.
    pub own_words: Vec<String>,
    history: Vec<RedactedText>,
    evidence: Vec<RedactedText>,
    redactor: Redactor,
    /// A mended text may bring values of its own.
    placeholders: Mutex<Placeholders>,
}

/// Where a text to redact comes from.
#[derive(Clone, Copy, PartialEq)]
enum TextOrigin {
    Job,
    /// The user's rules and examples, whose values are never put back into a reply.
    Settings,
}

impl RedactedJob {
    /// `own_words` are the user's rules and examples, which go into prompts.
    pub fn new(job: &Job, own_words: &[&str], rules: &[Rule]) -> Self {
        let placeholders = Placeholders::new(rules, &json!([job, own_words]).to_string());
        let mut redacted = Self {
            job: Job::default(),
            own_words: Vec::new(),
            history: Vec::new(),
            evidence: Vec::new(),
            redactor: survey(job, own_words, rules),
            placeholders: placeholders.into(),
        };
        // What jobs have in common is numbered first, so that providers can still cache it.
        redacted.own_words = own_words
            .iter()
            .map(|words| redacted.replace(words, TextOrigin::Settings).text)
            .collect();
        if let Some(sources) = &job.evidence {
            let sources = sources.iter().map(|source| redacted.add_source(source)).collect();
            redacted.job.evidence = Some(sources);
        }
        if let Some(turns) = &job.history {
            let turns = turns.iter().map(|turn| redacted.add_turn(turn)).collect();
            redacted.job.history = Some(turns);
        }
        redacted.job.question = job.question.as_deref().map(|question| redacted.string(question));
        redacted.job.text = redacted.string(&job.text);
        redacted
    }

    /// Redacts the job's text, or a mended one.
    pub fn text(&self, text: &str) -> RedactedText {
        self.replace(text, TextOrigin::Job)
    }

    fn replace(&self, text: &str, origin: TextOrigin) -> RedactedText {
        let mut placeholders = self.placeholders();
        let mut values = Vec::new();
        for found in self.redactor.occurrences(text) {
            let label = self.redactor.rules[found.rule].kind.label();
            let name = placeholders.name_for(label, found.identity);
            if origin == TextOrigin::Job {
                placeholders.remember(&name, || View::unescaped(&text[found.bytes.clone()]).text);
            }
            values.push((found.bytes, name));
        }
        RedactedText::new(text, values)
    }

    pub(crate) fn placeholders(&self) -> MutexGuard<'_, Placeholders> {
        self.placeholders.lock().expect("no panic holds this lock")
    }

    fn string(&self, text: &str) -> String {
        self.text(text).text
    }

    fn json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.string(text).into(),
            Value::Number(number) => {
                let digits = number.to_string();
                let redacted = self.string(&digits);
                if redacted == digits { value.clone() } else { redacted.into() }
            }
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(members) => self.members(members).into(),
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }

    fn members(&self, members: &Map<String, Value>) -> Map<String, Value> {
        members.iter().map(|(name, value)| (self.string(name), self.json(value))).collect()
    }

    /// Every field is named, so that a new one cannot be sent unredacted by oversight.
    fn add_source(&mut self, source: &Evidence) -> Evidence {
        let text = self.text(&source.text);
        let label = |label: &Option<String>| label.as_deref().map(|label| self.string(label));
        let redacted = Evidence {
            kind: source.kind,
            text: text.text.clone(),
            id: label(&source.id),
            title: label(&source.title),
            url: label(&source.url),
            reliability: source.reliability.as_ref().map(|value| self.json(value)),
            metadata: self.members(&source.metadata),
            call: source.call.as_ref().map(|call| ToolCall {
                name: self.string(&call.name),
                arguments: self.json(&call.arguments),
            }),
            failed: source.failed,
            replaced: source.replaced,
            turn: source.turn,
            tools: source.tools.iter().map(|name| self.string(name)).collect(),
        };
        self.evidence.push(text);
        redacted
    }

    fn add_turn(&mut self, turn: &Turn) -> Turn {
        let content = self.text(&turn.content);
        // A log may have the speaker's name as the role.
        let role = if turn.is_assistant() { turn.role.clone() } else { self.string(&turn.role) };
        let redacted = Turn { role, content: content.text.clone() };
        self.history.push(content);
        redacted
    }

    /// What the offsets of `against` count into, for a finding in `text`.
    pub(crate) fn source_of<'a>(
        &'a self,
        against: &Against,
        text: &'a RedactedText,
    ) -> &'a RedactedText {
        match against.source {
            Source::Text => text,
            Source::History => &self.history[against.index],
            Source::Evidence => &self.evidence[against.index],
        }
    }

    /// Redacts findings in `text`, for a model that is to mend or grade them.
    pub fn findings(&self, findings: &[Finding], text: &RedactedText) -> Vec<Finding> {
        let hidden = self.hidden_words();
        let mut findings = findings.to_vec();
        for finding in &mut findings {
            finding.span = text.redact_span(&finding.span);
            finding.explanation = without_words(&self.string(&finding.explanation), &hidden);
            if let Some(against) = &mut finding.against {
                against.span = self.source_of(against, text).redact_span(&against.span);
                against.add_origin(&self.job);
            }
        }
        findings
    }

    /// The skeletons of the words that occur only inside values. The local judge reads the original,
    /// and its explanation may name such a part of a value.
    fn hidden_words(&self) -> HashSet<String> {
        let redacted = json!(self.job).to_string();
        let shown: HashSet<_> = words(&redacted).map(skeleton).collect();
        let placeholders = self.placeholders();
        let hidden = placeholders.values().flat_map(|value| words(value)).map(skeleton);
        hidden.filter(|word| word.len() > 2 && !shown.contains(word)).collect()
    }
}

fn without_words(text: &str, hidden: &HashSet<String>) -> String {
    let mut kept = String::new();
    for piece in text.split_inclusive(|character: char| !character.is_alphanumeric()) {
        let word = piece.trim_end_matches(|character: char| !character.is_alphanumeric());
        kept.push_str(if hidden.contains(&skeleton(word)) { "…" } else { word });
        kept.push_str(&piece[word.len()..]);
    }
    kept
}

/// Values are also learnt from the fields that no model sees, such as a column with a name.
fn survey(job: &Job, own_words: &[&str], rules: &[Rule]) -> Redactor {
    let mut survey = Survey::new(rules);
    for words in own_words {
        survey.read_text(words);
    }
    // Fields are passed in lists, without their names, so that a rule for the key `id` or `text`
    // does not match the job's own fields.
    for source in job.evidence() {
        let arguments = source.call.as_ref().map(|call| &call.arguments);
        survey.read_json(&json!([source.text, source.id, source.title, source.url]));
        survey.read_json(&json!([source.metadata, source.reliability, arguments]));
    }
    for turn in job.history() {
        survey.read_text(&turn.content);
    }
    survey.read_json(&json!([job.question, job.text, job.metadata, job.ignored]));
    survey.read_member("owner", &json!(job.owner));
    survey.finish()
}
