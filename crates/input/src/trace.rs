//! Makes one transcript of a trace's spans: the last answer to the user, and all that led to it.

mod sources;

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use crate::exchange::{self, Side};
use crate::formats::LogFormat;
use crate::json::{is_empty, mentions, strings};
use crate::prose::{is_label, is_sentence, letters};
use crate::role::Role;
use crate::span::{Kind, Span, Step};
use crate::transcript::{Message, Transcript};
use crate::{carried, message};
use sources::returned;

/// No span is followed up through more parents than this, since they could form a circle.
const MOST_ANCESTORS: usize = 64;

pub struct Trace {
    pub transcript: Transcript,
    /// Whether the trace has one of its own. Those in a request's messages are earlier traces'.
    pub has_answer: bool,
    /// What the spans of no known kind hold.
    pub unread: Value,
}

struct Node {
    span: Span,
    step: Step,
    parent: Option<usize>,
}

struct Tree {
    /// In the order in which they began.
    nodes: Vec<Node>,
    format: LogFormat,
}

/// With `has_text`, the row names its answer itself, and the spans only give the rest.
pub fn read(spans: Vec<Span>, has_text: bool, format: LogFormat) -> Result<Trace, String> {
    let tree = Tree::new(spans, format);
    let answer = match tree.answer() {
        Err(_) if has_text => None,
        answer => answer?,
    };
    let asked = answer.as_ref().map(|(at, _)| *at).or(tree.models().last());
    let mut transcript = tree.request(asked)?;
    tree.look_behind_drafts(&mut transcript, asked.unwrap_or_default());
    let ended = asked.and_then(|at| tree.nodes[at].span.end);
    tree.add_sources(&mut transcript, ended);
    let has_answer = answer.is_some();
    if let Some((_, reply)) = answer {
        transcript.add_reply(reply);
    }
    Ok(Trace { transcript, has_answer, unread: tree.unread() })
}

impl Tree {
    fn new(mut spans: Vec<Span>, format: LogFormat) -> Self {
        // An exporter may send a span twice.
        let mut seen = HashSet::new();
        spans.retain(|span| span.id.is_none() || seen.insert(span.id.clone()));
        spans.sort_by_key(|span| span.start);
        let ids = spans.iter().enumerate().filter_map(|(at, it)| Some((it.id.clone()?, at)));
        let positions: HashMap<_, _> = ids.collect();
        let node = |span: Span| Node {
            step: span.step(format).unwrap_or(Step::new(Kind::Other, Value::Null, Value::Null)),
            parent: span.parent_id.as_ref().and_then(|id| positions.get(id).copied()),
            span,
        };
        let mut tree = Self { nodes: spans.into_iter().map(node).collect(), format };
        tree.open_agents_in_tools();
        tree
    }

    /// A tool that only passes on a model's answer is another agent, and its words are no source.
    fn open_agents_in_tools(&mut self) {
        let is = |at: &usize, kind| self.nodes[*at].step.kind == kind;
        let with_tool = |model| Some((self.ancestors(model).find(|at| is(at, Kind::Tool))?, model));
        let models = (0..self.nodes.len()).filter(|at| is(at, Kind::Model));
        let last_models: HashMap<_, _> = models.filter_map(with_tool).collect();
        for (tool, model) in last_models {
            let Ok(Some(reply)) = self.reply(model) else { continue };
            let step = &mut self.nodes[tool].step;
            if letters(&strings(returned(step)).concat()) == letters(&reply.open_answer()) {
                step.kind = Kind::Other;
            }
        }
    }

    /// From the nearest.
    fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[at].parent, |at| self.nodes[*at].parent)
            .take(MOST_ANCESTORS)
    }

    /// What happens inside a tool, a retrieval or a grader is not shown to the user or the model.
    fn in_view(&self, kind: Kind) -> impl Iterator<Item = usize> {
        let is_open = |at: usize| matches!(self.nodes[at].step.kind, Kind::Other | Kind::Model);
        (0..self.nodes.len())
            .filter(move |at| self.nodes[*at].step.kind == kind && self.ancestors(*at).all(is_open))
    }

    fn models(&self) -> impl Iterator<Item = usize> {
        self.in_view(Kind::Model)
    }

    /// What a span returned, if there are words for a reader in it.
    fn reply(&self, at: usize) -> Result<Option<Transcript>, String> {
        let Step { kind, output, output_path, .. } = &self.nodes[at].step;
        let plain = match output {
            Value::String(text) if *kind == Kind::Model || !is_label(text) => Some(text.clone()),
            _ => None,
        };
        let plain = plain.map(|text| Transcript::of(vec![message::answer(&text, self.format)]));
        let read = exchange::read(output_path, output, Side::Reply, self.format);
        let mut reply = match read {
            Err(_) if *kind != Kind::Model => None,
            read => read?.or(plain),
        };
        // A model's answer may itself be JSON, which the tracer wrote as it is.
        if reply.is_none() && *kind == Kind::Model && output.is_object() && !is_empty(output) {
            reply = Some(Transcript::of(vec![message::answer(&output.to_string(), self.format)]));
        }
        reply.iter_mut().for_each(Transcript::voice_answering_tools);
        Ok(reply.filter(|reply| !reply.open_answer().is_empty()))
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
        // The application has the last word on what the user got.
        let last = replies.last().map(|(at, _)| *at).or(self.models().last());
        let mut enclosing: Vec<_> = last.into_iter().flat_map(|at| self.ancestors(at)).collect();
        enclosing.extend(self.in_view(Kind::Other).find(|at| self.nodes[*at].parent.is_none()));
        if last.is_none() {
            enclosing.splice(0..0, self.in_view(Kind::Other).collect::<Vec<_>>().into_iter().rev());
        }
        let shown = enclosing.into_iter().rev().find_map(|at| Some((at, self.reply(at).ok()??)));
        let Some((outer, shown)) = shown else { return Ok(replies.pop()) };
        let words = letters(&shown.open_answer());
        let wrote_it = replies.iter().rfind(|(_, reply)| letters(&reply.open_answer()) == words);
        let at = wrote_it.map(|(at, _)| *at).or(last).unwrap_or(outer);
        Ok(Some((at, shown)))
    }

    /// Whether a later call only writes a title or a grade for the answer.
    fn only_describes(&self, at: usize, reply: &Transcript, earlier: &Transcript) -> bool {
        let words = reply.open_answer();
        let answer = earlier.open_answer();
        let is_brief = !is_sentence(&words) || words.starts_with('{');
        let quotes_it =
            |message: &Message| message.role != Role::Assistant && message.words.contains(&answer);
        let was_given_it = || self.input(at).is_ok_and(|sent| sent.messages.iter().any(quotes_it));
        let is_named_so = mentions(&self.nodes[at].span.name, "title classif categor sentiment");
        is_brief && is_sentence(&answer) && (is_named_so || was_given_it())
    }

    fn input(&self, at: usize) -> Result<Transcript, String> {
        let input = &self.nodes[at].step.input;
        if let Some(sent) = exchange::read("input", input, Side::Request, self.format)? {
            return Ok(sent);
        }
        let question = input.as_str().or_else(|| exchange::question_in(input, self.format));
        let mut sent = Transcript::of(Vec::from_iter(question.map(Message::user)));
        exchange::add_settings(&mut sent, input, self.format);
        sent.attached = carried::by(input, self.format);
        Ok(sent)
    }

    /// What the model was sent, or else what the application was asked.
    fn request(&self, asked: Option<usize>) -> Result<Transcript, String> {
        let mut sent = asked.map(|at| self.input(at)).transpose()?.unwrap_or_default();
        if sent.messages.is_empty() {
            let mut outer = self.in_view(Kind::Other).filter_map(|at| self.input(at).ok());
            sent.append(outer.find(|it| !it.messages.is_empty()).unwrap_or_default());
        }
        Ok(sent)
    }

    fn unread(&self) -> Value {
        let others = self.in_view(Kind::Other).map(|at| &self.nodes[at]);
        let held = others.enumerate().map(|(at, Node { span, step, .. })| {
            let is_known = !step.input.is_null() || !step.output.is_null();
            let value = if is_known { &step.output } else { &span.attributes };
            (at.to_string(), value.clone())
        });
        Map::from_iter(held).into()
    }
}
