//! Event filters, written as the bindings of a topic exchange are.

const FAMILIES: [&str; 7] = ["job", "review", "batch", "alert", "message", "*", "#"];

/// A job's routing key has this many words, as in `job.done.block.bulk`.
const JOB_KEY_WORDS: usize = 4;
const OTHER_KEY_WORDS: usize = 2;

/// Refuses a pattern that could match no event, which would otherwise fail in silence.
pub fn parse_filter(pattern: &str) -> Result<String, String> {
    let words: Vec<_> = pattern.split('.').collect();
    let is_word = |word: &&str| {
        matches!(*word, "*" | "#")
            || (!word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b == b'_'))
    };
    let length = if words[0] == "job" { JOB_KEY_WORDS } else { OTHER_KEY_WORDS };
    let has_open_length = words.contains(&"#") || words[0] == "*";
    let fits = words.len() == length || (has_open_length && words.len() <= JOB_KEY_WORDS);
    if FAMILIES.contains(&words[0]) && words.iter().all(is_word) && fits {
        return Ok(pattern.into());
    }
    Err(format!(
        "the filter {pattern:?} matches no event; write a routing key, with * for one word and # \
         for any number, such as job.*.block.*, job.dead.#, review.decided or alert.#"
    ))
}

pub fn matches(pattern: &str, routing_key: &str) -> bool {
    let words = |dotted| str::split(dotted, '.').collect::<Vec<_>>();
    words_match(&words(pattern), &words(routing_key))
}

fn words_match(pattern: &[&str], key: &[&str]) -> bool {
    match (pattern, key) {
        (["#", rest @ ..], _) => (0..=key.len()).any(|skip| words_match(rest, &key[skip..])),
        ([wanted, pattern @ ..], [word, key @ ..]) => {
            (*wanted == "*" || wanted == word) && words_match(pattern, key)
        }
        _ => pattern.is_empty() && key.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_one_word_and_a_hash_is_any_number() {
        for (pattern, expected) in [
            ("#", true),
            ("job.#", true),
            ("job.*.block.*", true),
            ("#.bulk", true),
            ("job.done.#.block.bulk", true),
            ("job.*", false),
            ("job.dead.#", false),
        ] {
            assert_eq!(matches(pattern, "job.done.block.bulk"), expected, "{pattern}");
        }
    }

    #[test]
    fn a_filter_that_could_match_nothing_is_refused() {
        for bad in ["", "job.done", "job.*", "jobs.#", "alert.rate*", "veriqueue.job.done", "alert"]
        {
            assert!(parse_filter(bad).is_err(), "{bad}");
        }
        for good in ["#", "job.done.#", "job.*.block.*", "alert.*", "review.decided"] {
            assert_eq!(parse_filter(good).as_deref(), Ok(good));
        }
    }
}
