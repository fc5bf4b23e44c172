//! Makes one transcript of a trace's spans: the last answer to the user, and all that led to it.

mod sources;

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use crate::exchange::{self, Direction};
use crate::formats::LogFormat;
use crate::json::{is_empty, mentions, strings};
use crate::prose::{is_label, is_sentence, without_spaces};
use crate::role::Role;
use crate::span::{SpanStep, StepKind, TraceSpan};
use crate::transcript::{Message, Transcript};
use crate::{carried, message};
use sources::returned;

/// No span is followed up through more parents than this, since they could form a circle.
const MOST_ANCESTORS: usize = 64;

pub struct TraceTranscript {
    pub transcript: Transcript,
    /// Whether the trace has an answer of its own. Those in a request are earlier traces'.
    pub has_answer: bool,
    /// What the spans of no known kind hold.
    pub unread: Value,
}

struct Node {
    span: TraceSpan,
    step: SpanStep,
    parent: Option<usize>,
}

struct SpanTree {
    /// In the order in which they began.
    nodes: Vec<Node>,
    format: LogFormat,
}

/// With `has_text`, the row names its answer itself, and the spans only give the rest.
pub fn read(
    spans: Vec<TraceSpan>,
    has_text: bool,
    format: LogFormat,
) -> Result<TraceTranscript, String> {
    let tree = SpanTree::new(spans, format);
    let answer = match tree.answer() {
        Err(_) if has_text => None,
        answer => answer?,
    };
    let asked = answer.as_ref().map(|(at, _)| *at).or(tree.models().last());
    let mut transcript = tree.request(asked)?;
    tree.replace_drafts_with_their_input(&mut transcript, asked.unwrap_or_default());
    let ended = asked.and_then(|at| tree.nodes[at].span.end);
    tree.add_sources(&mut transcript, ended);
    let has_answer = answer.is_some();
    if let Some((_, reply)) = answer {
        transcript.add_reply(reply);
    }
    Ok(TraceTranscript { transcript, has_answer, unread: tree.unread() })
}

impl SpanTree {
    fn new(mut spans: Vec<TraceSpan>, format: LogFormat) -> Self {
        // An exporter may send a span twice.
        let mut seen = HashSet::new();
        spans.retain(|span| span.id.is_none() || seen.insert(span.id.clone()));
        spans.sort_by_key(|span| span.start);
        let mut positions = HashMap::new();
        for (at, span) in spans.iter().enumerate() {
            if let Some(id) = &span.id {
                positions.insert(id.clone(), at);
            }
        }
        let node = |span: TraceSpan| Node {
            step: format.step(&span).unwrap_or(SpanStep::new(
                StepKind::Other,
                Value::Null,
                Value::Null,
            )),
            parent: span.parent_id.as_ref().and_then(|id| positions.get(id).copied()),
            span,
        };
        let mut tree = Self { nodes: spans.into_iter().map(node).collect(), format };
        tree.unmark_agents_as_tools();
        tree
    }

    /// A tool that only passes on a model's answer is another agent, and its words are no source.
    fn unmark_agents_as_tools(&mut self) {
        // For each tool, the last model that was called inside it.
        let mut last_models = HashMap::new();
        for (at, node) in self.nodes.iter().enumerate() {
            if node.step.kind == StepKind::Model
                && let Some(tool) =
                    self.ancestors(at).find(|outer| self.nodes[*outer].step.kind == StepKind::Tool)
            {
                last_models.insert(tool, at);
            }
        }
        for (tool, model) in last_models {
            let Ok(Some(reply)) = self.reply(model) else { continue };
            let step = &mut self.nodes[tool].step;
            if without_spaces(&strings(returned(step)).concat())
                == without_spaces(&reply.current_answer())
            {
                step.kind = StepKind::Other;
            }
        }
    }

    /// The spans around the one at `at`, from the nearest.
    fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[at].parent, |at| self.nodes[*at].parent)
            .take(MOST_ANCESTORS)
    }

    /// The spans of a kind, but for those inside a tool, a retrieval or a grader, which neither the
    /// user nor the model sees.
    fn visible(&self, kind: StepKind) -> impl Iterator<Item = usize> {
        let is_open =
            |at: usize| matches!(self.nodes[at].step.kind, StepKind::Other | StepKind::Model);
        (0..self.nodes.len())
            .filter(move |at| self.nodes[*at].step.kind == kind && self.ancestors(*at).all(is_open))
    }

    fn models(&self) -> impl Iterator<Item = usize> {
        self.visible(StepKind::Model)
    }

    /// What a span returned, if there are words for a reader in it.
    fn reply(&self, at: usize) -> Result<Option<Transcript>, String> {
        let SpanStep { kind, output, output_path, .. } = &self.nodes[at].step;
        let plain = match output {
            Value::String(text) if *kind == StepKind::Model || !is_label(text) => {
                Some(Transcript::of(vec![message::answer(text, self.format)]))
            }
            _ => None,
        };
        let read = exchange::read(output_path, output, Direction::Reply, self.format);
        let mut reply = match read {
            Err(_) if *kind != StepKind::Model => None,
            read => read?.or(plain),
        };
        // A model's answer may itself be JSON, which the tracer wrote as it is.
        if reply.is_none() && *kind == StepKind::Model && output.is_object() && !is_empty(output) {
            reply = Some(Transcript::of(vec![message::answer(&output.to_string(), self.format)]));
        }
        let Some(mut reply) = reply else { return Ok(None) };
        reply.turn_answer_calls_into_words();
        Ok((!reply.current_answer().is_empty()).then_some(reply))
    }

    /// The answer, and the span whose input led to it.
    fn answer(&self) -> Result<Option<(usize, Transcript)>, String> {
        let mut replies: Vec<(usize, Transcript)> = Vec::new();
        for at in self.models() {
            let Some(reply) = self.reply(at)? else { continue };
            if !replies.last().is_some_and(|(_, earlier)| self.only_describes(at, &reply, earlier))
            {
                replies.push((at, reply));
            }
        }
        let last = replies.last().map(|(at, _)| *at).or(self.models().last());
        let shown = self.application_reply(last);
        let Some((outer, shown)) = shown else { return Ok(replies.pop()) };
        let words = without_spaces(&shown.current_answer());
        let wrote_it =
            replies.iter().rfind(|(_, reply)| without_spaces(&reply.current_answer()) == words);
        let at = wrote_it.map(|(at, _)| *at).or(last).unwrap_or(outer);
        Ok(Some((at, shown)))
    }

    /// What the application returned, which decides what the user got, and the span that has it.
    fn application_reply(&self, last_model: Option<usize>) -> Option<(usize, Transcript)> {
        let root = self.visible(StepKind::Other).find(|at| self.nodes[*at].parent.is_none());
        let mut candidates = Vec::from_iter(root);
        match last_model {
            Some(model) => {
                let ancestors: Vec<_> = self.ancestors(model).collect();
                candidates.extend(ancestors.into_iter().rev());
            }
            None => candidates.extend(self.visible(StepKind::Other)),
        }
        for at in candidates {
            if let Ok(Some(reply)) = self.reply(at) {
                return Some((at, reply));
            }
        }
        None
    }

    /// Whether a later call only writes a title or a grade for the answer.
    fn only_describes(&self, at: usize, reply: &Transcript, earlier: &Transcript) -> bool {
        let words = reply.current_answer();
        let answer = earlier.current_answer();
        let is_brief = !is_sentence(&words) || words.starts_with('{');
        let quotes_it =
            |message: &Message| message.role != Role::Assistant && message.words.contains(&answer);
        let was_given_it = || self.input(at).is_ok_and(|sent| sent.messages.iter().any(quotes_it));
        let is_named_like_it =
            mentions(&self.nodes[at].span.name, "title classif categor sentiment");
        is_brief && is_sentence(&answer) && (is_named_like_it || was_given_it())
    }

    fn input(&self, at: usize) -> Result<Transcript, String> {
        let input = &self.nodes[at].step.input;
        if let Some(sent) = exchange::read("input", input, Direction::Request, self.format)? {
            return Ok(sent);
        }
        let question = input.as_str().or_else(|| exchange::question_in(input, self.format));
        let mut sent = Transcript::of(Vec::from_iter(question.map(Message::user)));
        exchange::add_settings(&mut sent, input, self.format);
        sent.attached = carried::parts_of(input, self.format);
        Ok(sent)
    }

    /// What the model was sent, or else what the application was asked.
    fn request(&self, asked: Option<usize>) -> Result<Transcript, String> {
        let mut sent = match asked {
            Some(at) => self.input(at)?,
            None => Transcript::default(),
        };
        if sent.messages.is_empty() {
            let mut outer = self.visible(StepKind::Other).filter_map(|at| self.input(at).ok());
            sent.append(outer.find(|input| !input.messages.is_empty()).unwrap_or_default());
        }
        Ok(sent)
    }

    fn unread(&self) -> Value {
        let others = self.visible(StepKind::Other).map(|at| &self.nodes[at]);
        let held = others.enumerate().map(|(at, Node { span, step, .. })| {
            let is_known = !step.input.is_null() || !step.output.is_null();
            let value = if is_known { &step.output } else { &span.attributes };
            (at.to_string(), value.clone())
        });
        Map::from_iter(held).into()
    }
}
