//! Makes a provider's message fit for logs and alerts, which must not hold a job's text.

use crate::Query;

const MOST_CHARS: usize = 300;
/// A shorter stretch that is also in the job is most likely there by chance.
const SHORTEST_ECHO: usize = 12;

/// The message on one line, with `…` for each stretch that it repeats from the request.
pub(crate) fn without_echoes(message: &str, query: &Query) -> String {
    let chars: Vec<char> = message.chars().take(MOST_CHARS).collect();
    let turns = query.turns("");
    let mut is_echo = vec![false; chars.len()];
    for (start, stretch) in chars.windows(SHORTEST_ECHO).enumerate() {
        let plain = String::from_iter(stretch);
        // The job is in the request as JSON, and may be repeated in either form.
        let quoted = serde_json::Value::from(&*plain).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        if turns.iter().any(|(_, turn)| turn.contains(&plain) || turn.contains(escaped)) {
            is_echo[start..start + SHORTEST_ECHO].fill(true);
        }
    }
    let mut kept = String::new();
    for (char, is_echo) in chars.into_iter().zip(is_echo) {
        match char {
            _ if is_echo && kept.ends_with('…') => {}
            _ if is_echo => kept.push('…'),
            _ if char.is_control() => kept.push(' '),
            _ => kept.push(char),
        }
    }
    kept
}
