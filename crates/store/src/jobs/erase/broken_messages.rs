//! Tells whose a message is, when it could not be read as a job.

use serde_json::Value;

/// What a broken message shows of the subject of an erasure.
pub(super) enum Attribution {
    /// It is the subject's.
    Subject,
    /// It is somebody else's, or is a whole JSON object that does not name the subject.
    Other,
    /// It names nobody, but the subject's name occurs in it.
    Mentioned,
    /// It names nobody.
    Unknown,
}

/// The subject is whoever has `value` in `field`. `has_owner` says that the letter is known to be
/// another owner's.
pub(super) fn attribute(message: &str, field: &str, value: &str, has_owner: bool) -> Attribution {
    if has_member(message, field, value) {
        Attribution::Subject
    } else if has_owner || !members(message, field).is_empty() || is_json_object(message) {
        Attribution::Other
    } else if has_cell(message, value) {
        Attribution::Subject
    } else if message.contains(value) {
        Attribution::Mentioned
    } else {
        Attribution::Unknown
    }
}

fn is_json_object(message: &str) -> bool {
    serde_json::from_str::<Value>(message).is_ok_and(|json| json.is_object())
}

/// Whether a whole cell of a table's broken row is `value`. A number could be any column's.
fn has_cell(row: &str, value: &str) -> bool {
    let mut cells = row.split([',', ';', '\t', '|']).map(|cell| cell.trim().trim_matches('"'));
    value.contains(char::is_alphabetic) && cells.any(|cell| cell == value)
}

/// The value of each `"field": value` in a message that is too broken or large to parse.
fn members(message: &str, field: &str) -> Vec<Value> {
    let name = format!("\"{field}\"");
    let values = message.split(&name).skip(1).filter_map(|rest| {
        let rest = rest.trim_start().strip_prefix(':')?;
        serde_json::Deserializer::from_str(rest).into_iter::<Value>().next()?.ok()
    });
    values.collect()
}

fn has_member(message: &str, field: &str, value: &str) -> bool {
    let is_value = |found: &Value| {
        found == value || found.as_number().is_some_and(|number| number.to_string() == value)
    };
    members(message, field).iter().any(is_value)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_broken_message_is_tied_to_the_owner_that_it_names() {
        for (message, owner, expected) in [
            (r#"{"owner" : "ann", "text": "cut o"#, "ann", true),
            (r#"{"text": oops, "owner":"Zo\u00eb"}"#, "Zoë", true),
            (r#"{"owner": 17, "#, "17", true),
            (r#"{"owner": "anna", "text": "ann"#, "ann", false),
        ] {
            assert_eq!(super::has_member(message, "owner", owner), expected, "{message}");
        }
    }
}
