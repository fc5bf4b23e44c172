//! The adapters, one to a file. To add a format, write its file and add it to the list.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::LazyLock;

use serde_json::Value;

use crate::adapter::{Adapter, Holds};
use crate::json::{items, members, mentions, normalise_name, parse_embedded};
use crate::role::Role;
use crate::span::{SpanStep, StepKind, TraceSpan};
use crate::transcript::Part;

/// How far into a row the chosen format is looked for.
const DEEPEST: usize = 8;

macro_rules! adapters {
    ($($name:ident,)+) => {
        $(mod $name;)+

        static ADAPTERS: &[&Adapter] = &[$(&$name::ADAPTER),+];
    };
}

// The first to know a piece reads it, so the general ones come last.
adapters! {
    pydantic_ai,
    open_webui,
    autogen,
    llamaindex,
    haystack,
    bedrock,
    gemini,
    anthropic,
    azure,
    cohere,
    vercel,
    dify,
    litellm,
    inspect,
    promptfoo,
    ragas,
    deepeval,
    sharegpt,
    langchain,
    mlflow,
    langfuse,
    langsmith,
    phoenix,
    openinference,
    otlp,
    otel,
    openai,
    react,
    messages,
    job,
}

/// What each name may hold, by any adapter.
static MEMBERS: LazyLock<HashMap<&str, Vec<Holds>>> = LazyLock::new(|| {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (name, holds) in ADAPTERS.iter().flat_map(|adapter| adapter.members) {
        by_name.entry(*name).or_default().push(*holds);
    }
    by_name
});

/// The format that `--from` names. By default there is none, and each row's is told from its shape.
#[derive(Clone, Copy, Default)]
pub struct LogFormat(Option<&'static Adapter>);

impl LogFormat {
    pub fn name(self) -> Option<&'static str> {
        self.0.map(|adapter| adapter.name)
    }

    /// What the first adapter to know a piece makes of it. The chosen one is asked first.
    pub(crate) fn ask<T>(self, question: impl FnMut(&'static Adapter) -> Option<T>) -> Option<T> {
        self.0.into_iter().chain(ADAPTERS.iter().copied()).find_map(question)
    }

    /// Reads a block of a message's content, if some adapter knows it.
    pub(crate) fn block(self, block: &Value) -> Option<Vec<Part>> {
        self.ask(|adapter| (adapter.block)(block))
    }

    /// Reads an item of a list of sources, if it is more than a plain document.
    pub(crate) fn source(self, item: &Value) -> Option<Vec<Part>> {
        self.ask(|adapter| (adapter.source)(item))
    }

    /// Reads a row that is one span of a trace.
    pub(crate) fn span(self, row: &Value) -> Option<TraceSpan> {
        if !self.allows_traces() {
            return None;
        }
        self.ask(|adapter| (adapter.span)(row))
    }

    /// What a span did.
    pub(crate) fn step(self, span: &TraceSpan) -> Option<SpanStep> {
        let mut step = self.ask(|adapter| (adapter.step)(span))?;
        // People trace their own functions without saying of what kind each is.
        if step.kind == StepKind::Other
            && mentions(&span.name, "retriev search lookup rerank")
            && (step.output.is_array() || step.output.get("documents").is_some())
        {
            step.kind = StepKind::Retrieval;
        }
        Some(step)
    }

    /// Whether a row is from a log of every call to a model, where many hold no answer.
    pub(crate) fn logs_each_call(self, row: &Value) -> bool {
        ADAPTERS.iter().any(|adapter| (adapter.logs_each_call)(row))
    }

    /// All that a member of this name may hold.
    pub(crate) fn holds(self, name: &str) -> Vec<Holds> {
        let name = normalise_name(name);
        let chosen = self.0.map_or(&[][..], |adapter| adapter.members_if_chosen);
        let by_chosen = chosen.iter().filter(|(known, _)| *known == name).map(|(_, holds)| holds);
        let by_any = MEMBERS.get(&*name).into_iter().flatten();
        by_chosen.chain(by_any).copied().collect()
    }

    /// The members of `object` whose names say that they may hold one of these things.
    pub(crate) fn members<'a>(
        self,
        object: &'a Value,
        wanted: &'a [Holds],
    ) -> impl Iterator<Item = (&'a String, &'a Value)> {
        members(object).filter(move |(name, value)| {
            !value.is_null() && self.holds(name).iter().any(|holds| wanted.contains(holds))
        })
    }

    /// Whether `--from` names a format of traces.
    pub(crate) fn is_tracing(self) -> bool {
        self.0.is_some_and(|adapter| adapter.is_tracing)
    }

    pub(crate) fn allows_traces(self) -> bool {
        self.0.is_none_or(|adapter| adapter.is_tracing)
    }

    /// Whether rows that look like messages are joined into conversations.
    pub(crate) fn allows_messages(self) -> bool {
        self.0.is_none_or(|adapter| !adapter.is_tracing && adapter.name != job::ADAPTER.name)
    }

    /// Whether the chosen adapter, if there is one, knows any piece of the row.
    pub(crate) fn is_in(self, row: &Value) -> bool {
        self.0.is_none_or(|adapter| knows(adapter, row, DEEPEST))
    }
}

/// Whether the adapter recognises the value, or anything up to `depth` levels inside it.
fn knows(adapter: &Adapter, value: &Value, depth: usize) -> bool {
    if let Some(text) = value.as_str()
        && [Role::User, Role::Assistant].iter().any(|role| (adapter.markup)(*role, text).is_some())
    {
        return true;
    }
    let value = parse_embedded(value);
    let is_own_name = |name: &String| {
        let name = normalise_name(name);
        adapter.members.iter().chain(adapter.members_if_chosen).any(|(own, _)| *own == name)
    };
    let is_own = members(&value).any(|(name, _)| is_own_name(name))
        || (adapter.messages)(&value).is_some()
        || (adapter.block)(&value).is_some();
    let mut inside = members(&value).map(|(_, member)| member).chain(items(&value));
    is_own || (depth > 0 && inside.any(|inner| knows(adapter, inner, depth - 1)))
}

impl FromStr for LogFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found =
            ADAPTERS.iter().find(|adapter| normalise_name(adapter.name) == normalise_name(name));
        found.map(|adapter| Self(Some(adapter))).ok_or_else(|| {
            let mut names: Vec<_> = ADAPTERS.iter().map(|adapter| adapter.name).collect();
            names.sort_unstable();
            format!("the formats are {}", names.join(", "))
        })
    }
}

impl std::fmt::Debug for LogFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name().unwrap_or("any"))
    }
}
