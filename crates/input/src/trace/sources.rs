//! What the model that answered had to go on, from the other spans of its trace.

use std::collections::HashMap;

use serde_json::Value;
use veriqueue_model::Evidence;

use super::{Node, SpanTree};
use crate::adapter::Holds;
use crate::json::{as_text, first_of, is_empty, parse_embedded};
use crate::prose::{is_question, is_sentence, without_spaces};
use crate::span::{SpanStep, StepKind, TraceSpan};
use crate::transcript::{Call, Part, Transcript};
use crate::{carried, echoes, tools};

/// So many earlier calls to a model are looked for in the prompt of the one that answered.
const MOST_DRAFTS: usize = 16;

impl SpanTree {
    /// Where a prompt holds what a model wrote earlier, what that model saw takes its place.
    pub(super) fn replace_drafts_with_their_input(&self, sent: &mut Transcript, asked: usize) {
        let earlier: Vec<_> = self.models().filter(|at| *at < asked).collect();
        for at in earlier.into_iter().rev().take(MOST_DRAFTS) {
            let Ok(Some(reply)) = self.reply(at) else { continue };
            let draft = reply.current_answer();
            // A rewritten question claims nothing.
            if !is_sentence(&draft) || is_question(&draft) || !echoes::cut_draft(sent, draft.trim())
            {
                continue;
            }
            let mut seen = self.input(at).unwrap_or_default();
            seen.messages.retain(|message| !message.is_answer());
            seen.append(std::mem::take(sent));
            *sent = seen;
        }
    }

    /// Adds the retrievals and tools' results that the request does not hold already.
    pub(super) fn add_sources(&self, transcript: &mut Transcript, answered: Option<i128>) {
        let mut steps: Vec<_> =
            self.visible(StepKind::Tool).chain(self.visible(StepKind::Retrieval)).collect();
        steps.sort_unstable();
        let mut known = KnownResults::of(transcript);
        for Node { span, step, .. } in steps.into_iter().map(|at| &self.nodes[at]) {
            if let Some(start) = span.start
                && answered.is_some_and(|answered| start > answered)
            {
                continue;
            }
            if step.kind == StepKind::Retrieval {
                let list = first_of(&step.output, &["documents", "nodes", "results", "output"]);
                let found = carried::parts_under(
                    Holds::Retrieved,
                    list.unwrap_or(&step.output),
                    self.format,
                );
                transcript.attached.extend(found.unwrap_or_default());
            } else if !known.absorb(transcript, span, step) {
                transcript.attached.extend(tool_parts(span, step));
            }
        }
    }
}

/// What a tool returned. LangChain's tools wrap that in a whole message.
pub(super) fn returned(step: &SpanStep) -> &Value {
    let output = step.output.get("output").unwrap_or(&step.output);
    output.get("content").filter(|_| output["type"] == "tool").unwrap_or(output)
}

fn tool_parts(span: &TraceSpan, step: &SpanStep) -> Vec<Part> {
    let name = step.tool.clone().unwrap_or_else(|| span.name.clone());
    let call = Call { id: step.call_id.clone(), name, arguments: step.input.clone() };
    let thrown = span.event("exception").map(|event| &event["exception.message"]);
    let error = span.error.as_deref().or(thrown.and_then(Value::as_str));
    match returned(step) {
        value if is_empty(value) && (span.failed || thrown.is_some()) => {
            tools::answered(call, error.into(), true)
        }
        // The tracer did not record what came back.
        Value::Null => vec![Part::Call(call), Part::document(Evidence::default())],
        value => tools::answered(call, value.clone(), span.failed),
    }
}

/// Where the results among a request's messages are, by their ids and by what they say.
struct KnownResults(HashMap<String, Vec<(usize, usize)>>);

impl KnownResults {
    fn of(transcript: &Transcript) -> Self {
        let mut places = HashMap::<_, Vec<_>>::new();
        for (at, message) in transcript.messages.iter().enumerate() {
            for (index, part) in message.parts.iter().enumerate() {
                let Part::Result(result) = part else { continue };
                let keys = [result.id.clone(), result.values.first().map(Self::key)];
                for key in keys.into_iter().flatten() {
                    places.entry(key).or_default().push((at, index));
                }
            }
        }
        Self(places)
    }

    fn key(returned: &Value) -> String {
        without_spaces(&as_text(&parse_embedded(returned)))
    }

    /// Says whether the request has this span's result. Only the span may know that it failed.
    fn absorb(&mut self, transcript: &mut Transcript, span: &TraceSpan, step: &SpanStep) -> bool {
        let mut keys = step.call_id.clone().into_iter().chain([Self::key(returned(step))]);
        let Some((at, index)) = keys.find_map(|key| self.0.get_mut(&key)?.pop()) else {
            return false;
        };
        if let Part::Result(result) = &mut transcript.messages[at].parts[index] {
            result.failed |= span.failed;
        }
        true
    }
}
