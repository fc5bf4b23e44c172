//! The words by which two passages are found to be about the same thing.

use std::collections::HashSet;

/// A word or a stem with fewer bytes says too little.
const SHORTEST_TERM: usize = 3;

/// The distinct words and numbers of `text`, roughly stemmed. Scripts without spaces give pairs of
/// characters.
pub fn terms(text: &str) -> HashSet<String> {
    let mut terms = HashSet::new();
    for word in text.split(|c: char| !c.is_alphanumeric()) {
        if word.contains(is_written_without_spaces) {
            let chars: Vec<char> = word.chars().collect();
            terms.extend(chars.windows(2).map(String::from_iter));
        } else if word.len() >= SHORTEST_TERM || word.starts_with(char::is_numeric) {
            let word = word.to_lowercase();
            let stem = ["ing", "ed", "es", "s", "e"].iter().find_map(|end| word.strip_suffix(end));
            terms.insert(
                stem.filter(|stem| stem.len() >= SHORTEST_TERM).unwrap_or(&word).to_owned(),
            );
        }
    }
    terms
}

/// Thai, Lao, Japanese and Chinese.
fn is_written_without_spaces(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}')
}
