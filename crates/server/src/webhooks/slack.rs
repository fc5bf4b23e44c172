//! An event as a message for an incoming webhook of Slack, or of a chat that takes its format.

use serde_json::{Value, json};

const MAX_CHARACTERS: usize = 1000;
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// The body to post for an event's JSON.
pub fn message(event: &str) -> String {
    let event: Value = serde_json::from_str(event).unwrap_or_default();
    // The whole sentence is made inert, so that no field of an event can be overlooked.
    json!({ "text": inert(&sentence(&event)), "mrkdwn": false }).to_string()
}

fn sentence(event: &Value) -> String {
    let name = text(&event["type"]).trim_start_matches("veriqueue.");
    let data = &event["data"];
    let batch = format!("\"{}\"", text(&data["batch"]));
    let job = format!("\"{}\" in the batch {batch}", text(&data["id"]));
    let judge = text(&data["judge"]);
    let reason = text(&data["error"]["reason"]);
    let message = text(&data["message"]);
    match name {
        "job.done" => {
            let verdict = text(&data["verdict"]);
            format!("The text {job} got the verdict {verdict}.{}", findings(data))
        }
        "job.dead" => format!("The text {job} could not be checked ({reason})."),
        "job.cancelled" => format!("The check of the text {job} was cancelled."),
        "review.decided" => {
            let action = match text(&data["decision"]) {
                _ if data["undo"] == true => "undid the decision on",
                "approve" => "approved",
                _ => "rejected",
            };
            format!("\"{}\" {action} the text {job}.", text(&data["actor"]))
        }
        "message.rejected" => {
            let letter = text(&data["dead_letter"]);
            format!("A message was rejected ({reason}), and is kept as the dead letter {letter}.")
        }
        "batch.done" => {
            let counts = &data["counts"];
            let names = ["pass", "warn", "review", "block", "dead", "cancelled"];
            let parts = names.map(|name| format!("{} {name}", counts[name]));
            format!("The batch {batch} is done: {}.", parts.join(", "))
        }
        "batch.paused" => format!("The batch {batch} is paused ({}).", text(&data["reason"])),
        "alert.judge_paused" => format!("The judge {judge} is paused: {message}"),
        "alert.judge_resumed" => format!("The judge {judge} is at work again."),
        _ if !message.is_empty() => message.into(),
        _ => format!("The event {name} happened to \"{}\".", text(&event["subject"])),
    }
}

fn findings(data: &Value) -> String {
    let checks = data["findings_by_check"].as_object().into_iter().flatten();
    let with_findings = checks.filter(|(_, count)| **count != 0);
    let parts: Vec<_> = with_findings.map(|(check, count)| format!("{count} by {check}")).collect();
    if parts.is_empty() { String::new() } else { format!(" Findings: {}.", parts.join(", ")) }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Slack's mentions and links are written with `<` and `>`, which are escaped. Chats also find bare
/// addresses and names by themselves, so an invisible space breaks up whatever looks like one.
fn inert(sentence: &str) -> String {
    let mut inert = String::new();
    let mut characters = sentence.chars().take(MAX_CHARACTERS).peekable();
    while let Some(character) = characters.next() {
        match character {
            '&' => inert.push_str("&amp;"),
            '<' => inert.push_str("&lt;"),
            '>' => inert.push_str("&gt;"),
            _ if character.is_control() => inert.push(' '),
            _ => inert.push(character),
        }
        let next = characters.peek().copied().unwrap_or(' ');
        let may_be_markup = match character {
            '@' | '#' | '~' => !next.is_whitespace(),
            '.' => next.is_alphabetic(),
            ':' => next == '/',
            ']' => next == '(',
            _ => false,
        };
        if may_be_markup {
            inert.push(ZERO_WIDTH_SPACE);
        }
    }
    inert
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_name_stays_a_mention_a_link_or_a_line_of_its_own() {
        let name = "<!channel> @here #general\n<https://a.example|b> [c](d) www.example.com &lt;";
        let inert = inert(name);
        for markup in ["<", ">", "@h", "#g", "\n", "://", ".e", ".c", "]("] {
            assert!(!inert.contains(markup), "{markup} in {inert}");
        }
        let shown = inert.replace(ZERO_WIDTH_SPACE, "").replace("&lt;", "<").replace("&gt;", ">");
        assert_eq!(shown.replace("&amp;", "&"), name.replace('\n', " "));
    }

    #[test]
    fn ordinary_names_and_figures_are_unchanged() {
        let sentence = "The batch \"support-eu_2\" had 12.5% held back by openai:gpt-6.1-terra.";
        assert_eq!(inert(sentence), sentence);
    }
}
