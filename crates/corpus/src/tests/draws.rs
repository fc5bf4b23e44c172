//! Samples and shuffles.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::open;
use crate::{Draw, Options, Row};

/// So many rows of each area, one area after another.
fn corpus(areas: &[usize]) -> Vec<Row> {
    let rows = areas.iter().enumerate().flat_map(|(area, &rows)| {
        (0..rows).map(move |row| json!({"id": format!("{area}-{row}"), "text": "Fine.", "Area": area, "metadata": {"v": area}}))
    });
    open(rows.map(|row| format!("{row}\n")).collect::<String>(), Options::default()).unwrap()
}

fn sample(size: usize, stratify: Option<&str>, seed: u64) -> Draw {
    Draw {
        sample: NonZeroUsize::new(size),
        stratify: stratify.map(Into::into),
        seed,
        shuffle: false,
    }
}

fn drawn(draw: &Draw, rows: &[Row]) -> Result<Vec<Row>, String> {
    let drawn = draw.from("in", rows.iter().cloned().map(Ok)).map_err(|error| error.to_string())?;
    Ok(drawn.rows.map(Result::unwrap).collect())
}

fn ids(draw: &Draw, rows: &[Row]) -> BTreeSet<String> {
    drawn(draw, rows).unwrap().iter().map(|row| row.job_or_remains().id.clone()).collect()
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_sample_is_in_proportion_holds_any_smaller_one_and_ignores_the_files_order(
        areas in prop::collection::vec(prop_oneof![1..4_usize, 1..600_usize], 1..6),
        (small, more, seed) in (6..150_usize, 0..150_usize, any::<u64>()),
        column in prop::sample::select(vec![None, Some("area"), Some("metadata.v")]),
    ) {
        let mut rows = corpus(&areas);
        let [fewer, larger] = [small, small + more].map(|size| ids(&sample(size, column, seed), &rows));
        prop_assert!(fewer.is_subset(&larger));
        prop_assert_eq!(larger.len(), rows.len().min(small + more));
        for (area, size) in areas.iter().enumerate().filter(|_| column.is_some()) {
            let taken = larger.iter().filter(|id| id.starts_with(&format!("{area}-"))).count();
            let share = (larger.len() * size) as f64 / rows.len() as f64;
            prop_assert!(taken >= 1 && (taken as f64 - share).abs() <= areas.len() as f64, "{taken} for {share}");
        }
        rows.reverse();
        prop_assert_eq!(ids(&sample(small, column, seed), &rows), fewer);
    }
}

#[test]
fn every_part_of_a_file_is_as_likely_to_be_drawn() {
    let rows = corpus(&[200, 200]);
    let early = (0..40)
        .flat_map(|seed| ids(&sample(50, None, seed), &rows))
        .filter(|id| id.starts_with("0-"));
    assert!((930..1070).contains(&early.count()));
}

#[test]
fn a_shuffle_gives_back_every_row_as_it_was_read() {
    let lines = (0..50).map(|n| {
        format!(
            "{}\n",
            json!({"id": n / 2, "response": "A.", "documents": [{"page_content": "B."}], "n": n})
        )
    });
    let rows = open(lines.collect::<String>() + "{broken\n", Options::default()).unwrap();
    let shown = |rows: &[Row]| Vec::from_iter(rows.iter().map(|row| format!("{row:?}")));
    let shuffled = drawn(&Draw { shuffle: true, ..Draw::default() }, &rows).unwrap();
    let mut before = shown(&rows);
    let mut after = shown(&shuffled);
    assert_ne!(before, after);
    before.sort();
    after.sort();
    assert_eq!(before, after);
}

#[test]
fn a_column_that_is_missing_or_has_too_many_values_is_refused() {
    let rows = corpus(&[2, 2, 2]);
    assert!(
        drawn(&sample(5, Some("zone"), 0), &rows)
            .unwrap_err()
            .ends_with("the rows have: Area, batch, metadata.v")
    );
    assert!(drawn(&sample(2, Some("area"), 0), &rows).unwrap_err().contains("more than 2 values"));
}
