//! The vendors' prompt caches, at four bytes a token.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{Call, Provider, Usage};

const LEAST_BYTES: usize = 4 * 1024;
const STEP_BYTES: usize = 4 * 128;

/// The beginnings of one call that can be cached, shortest first, with their tokens.
pub(crate) struct Prefixes {
    ends: Vec<(u64, u64)>,
    is_charged: bool,
}

impl Prefixes {
    /// Anthropic and OpenAI's models from gpt-6 cache up to a mark. The others cache any beginning.
    pub fn of(call: &Call) -> Self {
        let is_charged = call.wire == Provider::Anthropic || call.model.starts_with("gpt-6");
        let (mut hasher, mut bytes, mut ends) = (DefaultHasher::new(), 0, Vec::new());
        for setting in ["model", "response_format", "output_config", "prompt_cache_key"] {
            call.body[setting].to_string().hash(&mut hasher);
        }
        for (text, is_marked) in call.wire.messages(&call.body).into_iter().flatten() {
            let steps = text.as_bytes().chunks(STEP_BYTES);
            let last = steps.len();
            for (step, number) in steps.zip(1..) {
                hasher.write(step);
                bytes += step.len();
                if bytes >= LEAST_BYTES && (!is_charged || (is_marked && number == last)) {
                    ends.push((hasher.finish(), bytes as u64 / 4));
                }
            }
        }
        Self { ends, is_charged }
    }

    pub fn read(&self, cache: &HashSet<u64>, usage: Usage) -> Usage {
        let cached =
            self.ends.iter().rfind(|(hash, _)| cache.contains(hash)).map_or(0, |end| end.1);
        let written = self.ends.last().filter(|_| self.is_charged).map_or(0, |end| end.1 - cached);
        Usage { cached, written, ..usage }
    }

    pub fn write(&self, cache: &mut HashSet<u64>) {
        cache.extend(self.ends.iter().map(|(hash, _)| hash));
    }
}
