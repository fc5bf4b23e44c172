//! The vendors' prompt caches.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::call::Call;
use crate::provider::{BYTES_A_TOKEN, Provider, Usage};

const LEAST_BYTES: usize = 1024 * BYTES_A_TOKEN;
const STEP_BYTES: usize = 128 * BYTES_A_TOKEN;

/// The beginnings of one call that can be cached.
pub(crate) struct Prefixes {
    shortest_first: Vec<Prefix>,
    /// Whether writing to the cache is billed.
    is_charged: bool,
}

struct Prefix {
    hash: u64,
    tokens: u64,
}

impl Prefixes {
    /// Anthropic and OpenAI's models from gpt-6 cache up to a mark. The others cache any beginning.
    pub fn of(call: &Call) -> Self {
        let is_charged = call.provider == Provider::Anthropic || call.model.starts_with("gpt-6");
        let mut hasher = DefaultHasher::new();
        for setting in ["model", "response_format", "output_config", "prompt_cache_key"] {
            call.body[setting].to_string().hash(&mut hasher);
        }
        let mut bytes = 0;
        let mut shortest_first = Vec::new();
        for block in call.provider.messages(&call.body).into_iter().flatten() {
            let steps = block.text.as_bytes().chunks(STEP_BYTES);
            let last = steps.len();
            for (step, number) in steps.zip(1..) {
                hasher.write(step);
                bytes += step.len();
                let ends_at_mark = block.is_marked && number == last;
                if bytes >= LEAST_BYTES && (!is_charged || ends_at_mark) {
                    let tokens = (bytes / BYTES_A_TOKEN) as u64;
                    shortest_first.push(Prefix { hash: hasher.finish(), tokens });
                }
            }
        }
        Self { shortest_first, is_charged }
    }

    /// Adds to `usage` the tokens that are read from the cache, and those that are written to it.
    pub fn read(&self, cache: &HashSet<u64>, usage: Usage) -> Usage {
        let longest_cached =
            self.shortest_first.iter().rfind(|prefix| cache.contains(&prefix.hash));
        let cached = longest_cached.map_or(0, |prefix| prefix.tokens);
        let written = match self.shortest_first.last() {
            Some(longest) if self.is_charged => longest.tokens - cached,
            _ => 0,
        };
        Usage { cached, written, ..usage }
    }

    pub fn write(&self, cache: &mut HashSet<u64>) {
        cache.extend(self.shortest_first.iter().map(|prefix| prefix.hash));
    }
}
