//! No input may end a process. Logs of every format are damaged at random, and then read.
//!
//! `MUTATIONS=100000` makes a long run, and `MUTATION_SEED` another one.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use veriqueue_model::Job;

use crate::{Object, Reader};

/// The rows of the files that the real libraries wrote, with the spans of each file as one trace.
static LOGS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/written");
    let mut files =
        Vec::from_iter(std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    files.sort();
    let mut logs = Vec::new();
    for file in files.iter().filter(|file| file.to_string_lossy().contains(".json")) {
        let bytes = std::fs::read(file).unwrap();
        let values = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
        let mut rows: Vec<_> = values.map(Result::unwrap).collect();
        if let Value::Array(items) = &rows[0] {
            rows = items.clone();
        }
        if let Some(inner) = Reader::default().inner_rows(&object(&rows[0])) {
            rows = inner.rows.into_iter().map(|row| row.into_json().parse().unwrap()).collect();
        }
        let reader = Reader::default();
        if let Some(fragment) = reader.row(&object(&rows[0]), b"").fragment {
            let fragments = Vec::from_iter(rows.iter().take(5).map(Value::to_string));
            logs.push(reader.join(&fragment.key, &fragments).parse().unwrap());
        } else {
            logs.push(rows.pop().unwrap());
        }
    }
    logs
});

fn object(row: &Value) -> Object {
    let mut object = Object::default();
    object.extend_from(row.to_string().as_bytes()).unwrap();
    object
}

/// A pointer to each value, and the names of all members.
fn places(value: &Value, pointer: String, found: &mut Vec<String>, names: &mut Vec<String>) {
    for (name, inner) in value.as_object().into_iter().flatten() {
        names.push(name.clone());
        places(
            inner,
            format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")),
            found,
            names,
        );
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        places(inner, format!("{pointer}/{index}"), found, names);
    }
    found.push(pointer);
}

/// Damages the value at one `place` in the log. `other` is a log to borrow names and values from.
fn mutate(log: &mut Value, other: &Value, (kind, place, choice): &(u8, Index, Index)) {
    let mut own = Vec::new();
    let mut others = Vec::new();
    let mut names = Vec::new();
    places(log, String::new(), &mut own, &mut names);
    places(other, String::new(), &mut others, &mut names);
    let name = choice.get(&names);
    let target = log.pointer_mut(place.get::<String>(&own)).unwrap();
    let old = target.take();
    *target = match (kind, old) {
        (0, Value::Object(mut members)) if !members.is_empty() => {
            let dropped = members.keys().nth(choice.index(members.len())).cloned().unwrap();
            members.remove(&dropped);
            members.into()
        }
        (1, Value::Object(mut members)) if !members.is_empty() => {
            let renamed = members.keys().nth(place.index(members.len())).cloned().unwrap();
            let value = members.remove(&renamed).unwrap();
            members.insert(name.clone(), value);
            members.into()
        }
        (2, old) => (0..=choice.index(70)).fold(old, |inner, _| json!({name: inner})),
        (3, old) => (0..=choice.index(70)).fold(old, |inner, _| json!([inner])),
        (4, old) => old.to_string().into(),
        // What was written into a string can then be damaged too.
        (5, Value::String(text)) => text
            .parse()
            .unwrap_or_else(|_| json!(text.chars().take(choice.index(40)).collect::<String>())),
        (6 | 7, _) => other.pointer(choice.get::<String>(&others)).unwrap().clone(),
        (8, _) => choice
            .get(&[json!(""), json!(0), json!(true), json!([]), json!({}), json!("é</think>")])
            .clone(),
        _ => Value::Null,
    };
}

fn config() -> ProptestConfig {
    let number =
        |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let rng_seed = RngSeed::Fixed(number("MUTATION_SEED", 1).into());
    ProptestConfig { cases: number("MUTATIONS", 500), rng_seed, ..super::seeded() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_damaged_log_is_refused_or_gives_jobs_that_can_be_stored(
        [log, other] in any::<[Index; 2]>(),
        mutations in prop::collection::vec((0..10_u8, any::<Index>(), any::<Index>()), 1..6),
        every_turn: bool,
    ) {
        let mut log = log.get(&LOGS).clone();
        for mutation in &mutations {
            mutate(&mut log, other.get(&LOGS), mutation);
        }
        let raw = log.to_string();
        let reader = Reader { every_turn, ..Reader::default() };
        let mut jobs = vec![reader.message(raw.as_bytes())];
        if let Ok(object) = Object::parse(raw.as_bytes(), &reader.limits) {
            jobs.extend(reader.row(&object, raw.as_bytes()).jobs);
            reader.restate(&object);
        }
        for job in jobs.into_iter().flatten() {
            prop_assert!(!job.text.trim().is_empty());
            prop_assert_eq!(Job::stored(&job.to_json()), Ok(job));
        }
    }
}

#[test]
fn json_within_strings_without_end_is_read_in_bounded_depth() {
    // Escaped in this way, each further level adds only a few bytes to every mark.
    let quote = |inner: String| inner.replace('\\', "\\u005c").replace('"', "\\u0022");
    for name in ["request", "output", "metadata", "zork", "documents", "spans"] {
        let wrap = |inner, _| format!(r#"{{"{name}":"{}"}}"#, quote(inner));
        let deep = (0..250).fold(String::from("{}"), wrap);
        let row = format!(r#"{{"text":"It rains.",{}"#, &deep[1..]);
        assert_eq!(Reader::default().message(row.as_bytes()).unwrap().text, "It rains.");
    }
}
