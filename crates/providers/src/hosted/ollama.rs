//! Ollama answers 200 to a prompt that does not fit its context, having read only a part of it.
//!
//! So its context's size is learnt before the first call, and each reply's token count is checked.

use std::sync::OnceLock;
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use veriqueue_model::Tokens;

use super::Api;
use crate::window::{FEWEST_BYTES_A_TOKEN, prompt_tokens};
use crate::{Fault, Finish, Query};

/// Even a prompt that was cut has half this many tokens, so the words of shorter ones need no
/// counting.
const SMALLEST_CONTEXT: usize = 2048;
/// How many tokens Ollama keeps from the start of a prompt that it cuts.
const KEPT_TOKENS: usize = 4;
/// The most that an answer of Ollama's own API may have.
const MAX_ANSWER_MIB: usize = 1;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ServerKind {
    /// Older versions do not say how large the context is.
    Ollama {
        context: Option<usize>,
    },
    Other,
}

/// Finds out what serves an address, once.
#[derive(Default)]
pub(super) struct OllamaDetector {
    server: OnceLock<ServerKind>,
    last_failure: Mutex<Option<Instant>>,
}

impl OllamaDetector {
    /// `None` if the server cannot be asked just now.
    pub async fn server(&self, api: &Api, model: &str) -> Option<ServerKind> {
        if let Some(server) = self.server.get() {
            return Some(*server);
        }
        let asked = Instant::now();
        let mut last_failure = self.last_failure.lock().await;
        // Calls that waited together share one answer, or one failure.
        if self.server.get().is_none() && last_failure.is_none_or(|failed| failed < asked) {
            match Box::pin(detect(api, model)).await {
                Ok(server) => drop(self.server.set(server)),
                Err(_) => *last_failure = Some(Instant::now()),
            }
        }
        self.server.get().copied()
    }
}

async fn detect(api: &Api, model: &str) -> Result<ServerKind, Fault> {
    if !ask(api, "ps", None).await?["models"].is_array() {
        return Ok(ServerKind::Other);
    }
    // Only a loaded model has a context, and a request with no prompt loads it.
    ask(api, "generate", Some(json!({"model": model}))).await?;
    let loaded = ask(api, "ps", None).await?;
    let names = [model.to_owned(), format!("{model}:latest")];
    let is_ours = |entry: &&Value| names.iter().any(|name| entry["name"] == **name);
    let ours = loaded["models"].as_array().into_iter().flatten().find(is_ours);
    let context = ours.and_then(|entry| entry["context_length"].as_u64()).filter(|size| *size > 0);
    Ok(ServerKind::Ollama { context: context.map(|size| size as usize) })
}

/// Calls Ollama's own API. Any answer that is not JSON is null.
async fn ask(api: &Api, name: &str, body: Option<Value>) -> Result<Value, Fault> {
    let Some(root) = api.url.path().strip_suffix("/v1/chat/completions") else {
        return Ok(Value::Null);
    };
    let mut url = api.url.clone();
    url.set_path(&format!("{root}/api/{name}"));
    let sending = api.send(|client| match &body {
        Some(body) => client.post(url.clone()).body(body.to_string()),
        None => client.get(url.clone()),
    });
    let mut answer = sending.await?;
    let bytes = answer.body(MAX_ANSWER_MIB).await.unwrap_or_default();
    Ok(serde_json::from_slice(&bytes).unwrap_or_default())
}

/// Whether a request leaves room in the context for its reply.
pub(super) fn fits(query: &Query, context: usize) -> bool {
    let input = prompt_tokens(query.prompt) + query.bytes() / FEWEST_BYTES_A_TOKEN;
    // A repair adds to a request that was made to fill the context, and uses the reply's room.
    let output = if query.repair.is_some() { 0 } else { query.output_cap.min(context / 4) };
    input + output <= context
}

/// An overflow, if the model read less than it was sent. Ollama drops whole messages from the
/// front, which takes the material out of a repair, and cuts what is still too long to half its
/// context, or in older versions to all of it.
pub(super) fn silent_cut(query: &Query, tokens: Tokens, reply: &[u8]) -> Option<Finish> {
    let read = tokens.input as usize;
    let lost_material = query.repair.is_some_and(|repair| tokens.input < repair.least_input);
    if read == 0 || (!lost_material && read + KEPT_TOKENS < SMALLEST_CONTEXT / 2) {
        return None;
    }
    let context = context_that_cuts_at(read);
    let mut texts = vec![&*query.prompt.instructions];
    texts.extend(query.turns("").into_iter().map(|(_, turn)| turn));
    let words: usize = texts.iter().map(|text| count_words(text)).sum();
    let least = if context.is_some() && is_from_ollama(reply) {
        // A word takes about 1.3 tokens. Ollama stopping at a usual size needs little more proof.
        let chars: usize = texts.iter().map(|text| text.chars().count()).sum();
        (words * 11 / 10).max(chars / 6)
    } else {
        // A gateway may hide Ollama, and no model reads a text in fewer tokens than it has words.
        words * 9 / 10
    };
    let stated = context.or((!lost_material).then_some(read.max(SMALLEST_CONTEXT)));
    (lost_material || read < least).then_some(Finish::overflowed(stated))
}

/// The usual size of context, a power of two, that would cut a prompt to `read` tokens.
fn context_that_cuts_at(read: usize) -> Option<usize> {
    for size in (10..20).map(|power| 1_usize << power) {
        // Half of a context comes with the few tokens that are kept from the prompt's start.
        if (size + 1..=size + KEPT_TOKENS).contains(&read) {
            return Some(2 * size);
        }
        if (size - KEPT_TOKENS..=size).contains(&read) {
            return Some(size);
        }
    }
    None
}

fn count_words(text: &str) -> usize {
    let words = count_word_starts(text.as_bytes());
    if text.is_ascii() {
        return words;
    }
    let ideographs = text.matches(|c| matches!(c, '\u{3040}'..='\u{9fff}')).count();
    words + ideographs / 3
}

/// This runs over every request. With sums that fit in a byte, the compiler tests 16 bytes at once.
fn count_word_starts(bytes: &[u8]) -> usize {
    const CHUNK: usize = u8::MAX as usize;
    let Some((first, rest)) = bytes.split_first() else { return 0 };
    let starts_word = |(before, byte): (&u8, &u8)| u8::from((*before <= b' ') & (*byte > b' '));
    let mut words = usize::from(*first > b' ');
    for (before, chunk) in bytes.chunks(CHUNK).zip(rest.chunks(CHUNK)) {
        words += usize::from(before.iter().zip(chunk).map(starts_word).sum::<u8>());
    }
    words
}

fn is_from_ollama(reply: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Signed {
        system_fingerprint: String,
    }
    serde_json::from_slice::<Signed>(reply)
        .is_ok_and(|signed| signed.system_fingerprint == "fp_ollama")
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_are_counted_across_the_chunks() {
        let text = " one\ttwo  three\nå x ".repeat(40);
        for (start, _) in text.char_indices() {
            let rest = &text[start..];
            assert_eq!(super::count_words(rest), rest.split_ascii_whitespace().count());
        }
    }
}
