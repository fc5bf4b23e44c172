//! The adapters, one to a file. To add a format, write its file and add it to the list.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::LazyLock;

use serde_json::Value;

use crate::adapter::{Adapter, Holds};
use crate::json::{members, opened, plain};
use crate::role::Role;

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

    /// All that a member of this name may hold.
    pub(crate) fn holds(self, name: &str) -> Vec<Holds> {
        let name = plain(name);
        let chosen = self.0.iter().flat_map(|adapter| adapter.members_if_chosen);
        let chosen = chosen.filter(|(known, _)| *known == name).map(|(_, holds)| holds);
        chosen.chain(MEMBERS.get(&*name).into_iter().flatten()).copied().collect()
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

    /// Whether the format is one of spans, which only rows that are read as spans can be in.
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

fn knows(adapter: &Adapter, value: &Value, depth: usize) -> bool {
    if let Some(text) = value.as_str()
        && [Role::User, Role::Assistant].iter().any(|role| (adapter.markup)(*role, text).is_some())
    {
        return true;
    }
    let value = opened(value);
    let is_own_name = |name: &String| {
        let name = plain(name);
        adapter.members.iter().chain(adapter.members_if_chosen).any(|(own, _)| *own == name)
    };
    let is_own = members(&value).any(|(name, _)| is_own_name(name))
        || (adapter.messages)(&value).is_some()
        || (adapter.block)(&value).is_some();
    let mut inside = members(&value).map(|(_, it)| it).chain(crate::json::items(&value));
    is_own || (depth > 0 && inside.any(|inner| knows(adapter, inner, depth - 1)))
}

impl FromStr for LogFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = ADAPTERS.iter().find(|adapter| plain(adapter.name) == plain(name));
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
