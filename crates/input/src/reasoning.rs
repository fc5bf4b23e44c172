//! Removes the reasoning that a model wrote among its words, which no reader is meant to see.

use std::borrow::Cow;
use std::ops::Range;

use crate::json::is_one_of;

const TAGS: &str = "think|thinking|thought|reasoning|reflection|scratchpad|seed:think";

/// Whether a member, a block or a tool of this name holds reasoning.
pub fn is_reasoning_name(name: &str) -> bool {
    is_one_of(
        name,
        "think thinking thought thoughts reasoning reasoningcontent reasoningdetails reflect \
         reflection scratchpad thinkingblocks redactedthinking chainofthought sequentialthinking \
         rationale",
    )
}

/// The text as it is, unless some of it is marked as reasoning.
pub fn remove(text: &str) -> Cow<'_, str> {
    if let Some(found) = opening().find(text) {
        return text[found.end()..].trim().to_owned().into();
    }
    // A search for one character is much faster than one for any of three.
    if !['<', '[', '◁'].iter().any(|mark| text.contains(*mark)) {
        return text.into();
    }
    if let Some(shown) = final_channel(text) {
        return shown.into();
    }
    let hidden = marked(text);
    if hidden.is_empty() {
        return text.into();
    }
    let mut kept = Vec::new();
    let mut start = 0;
    for range in hidden {
        kept.push(text[start..range.start].trim());
        start = range.end;
    }
    kept.push(text[start..].trim());
    kept.retain(|piece| !piece.is_empty());
    kept.join("\n\n").into()
}

/// Reasoning that stands ahead of the answer, between marks in plain words.
fn opening() -> &'static regex::Regex {
    pattern!(
        r"(?sx)\A\s*(?:
          ```think(?:ing)?\n .*? \n```
        | Thinking\.{3} .*? \.{3}done\ thinking\.  # Ollama
        | \*Thinking\.{3}\*\s*(?:>[^\n]*\n\s*)+  # Poe
        | analysis\S .*? assistantfinal  # Channels that have lost their tags
        | \#+\ Thinking\s*\n .*? \n\#+\ (?:Final\ )?(?:Response|Answer)\s*\n
        | Here\ is\ my\ thought\ process: .*? Here\ is\ my\ response:  # Granite
        )"
    )
}

/// OpenAI's open models write in channels, of which the user sees only the one named `final`.
fn final_channel(text: &str) -> Option<String> {
    let message = pattern!(r"(?s)<\|channel\|>\s*(\w+).*?<\|message\|>(.*?)(?:<\|\w+\|>|\z)");
    let messages: Vec<_> =
        message.captures_iter(text).map(|found| found.extract::<2>().1).collect();
    if messages.is_empty() || text.contains("`<|channel|>") {
        return None;
    }
    let shown = messages.iter().filter(|[channel, _]| *channel == "final");
    Some(Vec::from_iter(shown.map(|[_, words]| words.trim())).join("\n\n"))
}

/// Where the reasoning is, in order.
fn marked(text: &str) -> Vec<Range<usize>> {
    let mark = pattern!(format!(
        r#"(?isx)
        ```.*?``` | `[^`\n]*`  # Code may speak of these tags.
        | (?<open> <(?:{TAGS})> | \[THINK\] | ◁think▷ | <\|(?:begin_of_thought|START_THINKING)\|> | <\|channel>thought )
        | (?<close> </(?:{TAGS})> | \[/THINK\] | ◁/think▷ | <\|(?:end_of_thought|END_THINKING)\|> | <channel\|> )
        | (?<whole> <details\s[^>]*type=["']reasoning["'].*?</details>
            | <details[^>]*>\s*<summary>\W*(?:(?:thinking|thoughts?|reasoning)\b|思考)[^<]{{0,30}}</summary>.*?</details> )"#
    ));
    let mut hidden: Vec<Range<usize>> = Vec::new();
    let mut opened_at = None;
    for found in mark.captures_iter(text) {
        let range = found.get_match().range();
        if found.name("open").is_some() {
            opened_at.get_or_insert(range.start);
        } else if found.name("close").is_some() {
            // A chat template may have written the opening tag itself, ahead of the reply.
            let unopened_start = if hidden.is_empty() { 0 } else { range.start };
            let start = opened_at.take().unwrap_or(unopened_start);
            hidden.push(start..range.end);
        } else if found.name("whole").is_some() && opened_at.is_none() {
            hidden.push(range);
        }
    }
    // A reply that was cut off while reasoning has no answer. Later on, the tag may be only a word.
    if let Some(start) = opened_at.filter(|start| text[..*start].trim().is_empty()) {
        hidden.push(start..text.len());
    }
    hidden
}
