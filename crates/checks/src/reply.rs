//! Finds the answer in a judge's raw reply, and reads it.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Flaw, FlawKind};

const REASONING_TAGS: [&str; 4] = ["think>", "thinking>", "thought>", "reasoning>"];

/// Broken JSON that got this far was an attempt at an answer, not a mention of its format.
const ATTEMPT_BYTES: usize = 64;

/// The one object in `reply` that `is_answer`, as text and parsed; failing that, the first object.
pub(crate) fn extract(
    reply: &str,
    is_answer: impl Fn(&Value) -> bool,
) -> Result<(&str, Value), Flaw> {
    let not_json = |error: String| Flaw::new(FlawKind::NotJson, error);
    let Scan { mut objects, broken } = scan(reply);
    let answer_at = objects.iter().position(|(_, object)| is_answer(object));
    if let Some(Broken { is_attempt, error, .. }) = broken
        && (answer_at.is_none() || is_attempt)
    {
        return Err(not_json(format!("the JSON is broken: {error}")));
    }
    if objects.is_empty() {
        return Err(not_json("the reply holds no JSON object".into()));
    }
    let (json, answer) = objects.swap_remove(answer_at.unwrap_or(0));
    if objects.iter().any(|(_, other)| holds_another(other, &answer, &is_answer)) {
        return Err(not_json("the reply holds two different answers; give exactly one".into()));
    }
    Ok((json, answer))
}

/// Whether `value` is, or wraps, an answer other than `answer`.
fn holds_another(value: &Value, answer: &Value, is_answer: &impl Fn(&Value) -> bool) -> bool {
    let inside = |inner| holds_another(inner, answer, is_answer);
    match value {
        Value::Object(_) if is_answer(value) => value != answer,
        Value::Object(members) => members.values().any(inside),
        Value::Array(items) => items.iter().any(inside),
        _ => false,
    }
}

/// Reads from the reply's own text, where a repeated key is an error and cannot hide a finding.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Flaw> {
    serde_json::from_str(json).map_err(|error| Flaw::new(FlawKind::OffSchema, error.to_string()))
}

/// Puts `items` in the order of `asked`, if each of those indexes is answered exactly once.
pub(crate) fn one_each<T>(
    mut items: Vec<T>,
    asked: impl Iterator<Item = usize> + Clone,
    index: impl Fn(&T) -> usize,
) -> Result<Vec<T>, Flaw> {
    items.sort_by_key(&index);
    if items.iter().map(&index).eq(asked.clone()) {
        return Ok(items);
    }
    let answered: Vec<_> = items.iter().map(index).collect();
    let asked: Vec<_> = asked.collect();
    let error = format!("answer each of the indexes {asked:?} once; the reply has {answered:?}");
    Err(Flaw::new(FlawKind::Incomplete, error))
}

/// The error for a quote, in the reply's `field`, that is not in `source`.
pub(crate) fn not_found(field: &str, quote: &str, source: &str) -> String {
    format!("{field}: {} is not in {source}; copy the words exactly", Value::from(quote))
}

#[derive(Default)]
struct Scan<'a> {
    objects: Vec<(&'a str, Value)>,
    /// Of the broken objects, the one that was most likely meant as the answer.
    broken: Option<Broken>,
}

/// A stretch that began as an object and did not end as one.
struct Broken {
    is_attempt: bool,
    length: usize,
    error: serde_json::Error,
}

impl<'a> Scan<'a> {
    /// Reads the object at the start of `text`, whole or broken, and returns its length.
    fn read_object(&mut self, text: &'a str) -> usize {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        match stream.next() {
            Some(Ok(object)) => {
                let length = stream.byte_offset();
                self.objects.push((&text[..length], object));
                length
            }
            Some(Err(error)) => {
                let length = offset_of(&error, text).max(1);
                let is_attempt = length >= ATTEMPT_BYTES || looks_like_an_answer(text);
                let outranks =
                    |kept: &Broken| (is_attempt, length) > (kept.is_attempt, kept.length);
                if self.broken.as_ref().is_none_or(outranks) {
                    self.broken = Some(Broken { is_attempt, length, error });
                }
                length
            }
            None => 1,
        }
    }
}

/// Finds the objects outside reasoning. Tags count only between objects, so a quote that holds one
/// stays whole.
fn scan(reply: &str) -> Scan<'_> {
    let mut scan = Scan::default();
    let mut rest = reply;
    while let Some(at) = rest.find(['{', '<']) {
        rest = &rest[at..];
        let tag_after = |mark| {
            let name = rest.strip_prefix(mark)?;
            REASONING_TAGS.into_iter().find(|tag| name.starts_with(tag))
        };
        let mut skip = 1;
        if let Some(tag) = tag_after("<") {
            let close = format!("</{tag}");
            skip = rest.find(&close).map_or(rest.len(), |at| at + close.len());
        } else if tag_after("</").is_some() {
            // Some chat templates write the opening tag themselves: all so far was reasoning.
            scan = Scan::default();
        } else if rest.starts_with('{') {
            skip = scan.read_object(rest);
        }
        rest = &rest[skip..];
    }
    scan
}

/// For JSON that breaks early, as on a comment or a single quote. A mention of the format, such as
/// `{"a": ...}`, closes soon and holds no other object.
fn looks_like_an_answer(broken: &str) -> bool {
    let inside = &broken[1..];
    let (members, after) = inside.split_at(inside.find(['{', '}']).unwrap_or(inside.len()));
    members.contains(':') && (members.len() >= ATTEMPT_BYTES || !after.starts_with('}'))
}

fn offset_of(error: &serde_json::Error, json: &str) -> usize {
    let lines_before = json.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = lines_before.map(str::len).sum::<usize>() + error.column();
    json.floor_char_boundary(offset.saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn answer(reply: &str) -> Option<Value> {
        extract(reply, |object| object.get("a").is_some()).ok().map(|(_, object)| object)
    }

    #[test]
    fn the_answer_is_found_among_prose_drafts_and_other_objects() {
        for reply in [
            r#"Use {"a": ...} like {this}: {"a": 1}"#,
            r#"{"type": "object"} {"a": 1} {"a":1}"#,
            r#"<thinking>{"a": 2}</thinking>{"a": 1}<think>{"a": 3}"#,
            r#"A draft: {"a": 2} </think> {"a": 1}"#,
            r#"{{"a": 1}}"#,
        ] {
            assert_eq!(answer(reply), Some(json!({"a": 1})), "{reply}");
        }
    }

    #[test]
    fn a_reply_with_no_single_whole_answer_is_flawed() {
        let abandoned = format!(r#"{{"a": ["{}", oops {{"a": []}}"#, "a fault ".repeat(9));
        for reply in ["", "[]", r#"{"a": 1"#, r#"<think>{"a": 1}"#, r#"{"a":1}{"a":2}"#, &abandoned]
        {
            assert_eq!(answer(reply), None, "{reply}");
        }
        assert_eq!(answer(r#"{"result": [{"a": 2}]} {"a": 1}"#), None);
    }

    #[test]
    fn a_broken_answer_is_not_passed_over_for_a_whole_one() {
        for broken in
            ["{\"a\": [ // one\n{\"b\": 1}]}", "{'a': [{'b': 1}]}", "{a: [{b: 1}]}", "{\"a\": ["]
        {
            assert_eq!(answer(&format!(r#"{{"a": []}} No, wait: {broken}"#)), None, "{broken}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_answer_survives_any_prose_around_it_and_any_quote_inside_it(
            prose in prop::array::uniform2("([a-z é🙂\n`<>}\\[\\]]|\\{x|```json){0,20}"),
            quote in "(<think>|</think>|```|[{}\"\\\\\0é, \\]]){0,12}",
        ) {
            let object = json!({"a": quote});
            let [before, after] = prose;
            prop_assert_eq!(answer(&format!("{before}{object:#}{after}")), Some(object));
        }

        #[test]
        fn no_beginning_of_an_answer_is_taken_for_one(quote in "[{}\"a:1é\n]{0,12}", cut in 0.0..1.0) {
            let whole = format!("{:#}", json!({"a": [{"b": quote}, {"b": {}}]}));
            let part = &whole[..whole.floor_char_boundary((whole.len() as f64 * cut) as usize)];
            prop_assert_eq!(answer(part), None);
        }
    }
}
