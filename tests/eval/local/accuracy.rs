//! The default judge on the project's own labelled sets. A change that makes it worse fails here.

use serde_json::Value;

use crate::eval::{scored, with_rows};

/// Kernels round differently, which can tip a row that is right at a bound.
const SLACK: usize = 2;

/// `measured` is the faults served and the clean texts stopped, as docs/internals.md gives them.
async fn assert_no_worse(set: &str, measured: [usize; 2]) {
    let rows: Vec<Value> = set.lines().map(|line| line.parse().unwrap()).collect();
    let run = scored(&with_rows(&rows, None), "", 0).await;
    let judged = run["rows"].as_array().unwrap();
    assert_eq!(judged.len(), rows.len());
    for (is_faulty, measured) in [true, false].into_iter().zip(measured) {
        let is_wrong = |row: &&Value| row["faulty"] == is_faulty && row["served"] == is_faulty;
        let wrong: Vec<_> = judged.iter().filter(is_wrong).map(|row| &row["id"]).collect();
        assert!(wrong.len() <= measured + SLACK, "{measured} were misjudged, and now {wrong:?}");
    }
}

#[tokio::test]
async fn on_agents_answers() {
    assert_no_worse(include_str!("../../golden/agents.jsonl"), [25, 5]).await;
}

#[tokio::test]
async fn on_agents_in_other_lines_of_work() {
    assert_no_worse(include_str!("../../golden/other-work.jsonl"), [6, 6]).await;
}

#[tokio::test]
async fn on_every_fourth_pair_of_sixty_more_lines_of_work() {
    let rows: Vec<_> = include_str!("../../golden/more-work.jsonl").lines().collect();
    let sample: Vec<_> = rows.chunks(2).step_by(4).flatten().copied().collect();
    assert_no_worse(&sample.join("\n"), [27, 15]).await;
}

#[tokio::test]
async fn on_pairs_that_were_written_with_no_sight_of_the_code() {
    assert_no_worse(include_str!("../../golden/pairs.jsonl"), [44, 17]).await;
}

#[tokio::test]
async fn on_everyday_answers() {
    assert_no_worse(include_str!("../../golden/answers.jsonl"), [7, 9]).await;
}

#[tokio::test]
async fn on_framings() {
    assert_no_worse(include_str!("../../golden/framings.jsonl"), [0, 0]).await;
}

#[tokio::test]
async fn on_every_kind_of_fault() {
    assert_no_worse(include_str!("../../golden/golden.jsonl"), [6, 2]).await;
}

#[tokio::test]
async fn on_tables_and_sections() {
    assert_no_worse(include_str!("../../golden/shapes.jsonl"), [2, 7]).await;
}

#[tokio::test]
async fn on_other_languages() {
    assert_no_worse(include_str!("../../golden/multilingual.jsonl"), [11, 11]).await;
}
