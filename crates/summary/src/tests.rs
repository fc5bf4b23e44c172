use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use veriqueue_model::Verdict;

use crate::{Counter, Period, Row, Share, Summary};

pub(crate) fn row(verdict: &str, more: Value) -> Value {
    let mut row = json!({
        "id": "a", "batch": "b", "revision": 1, "state": "done", "verdict": verdict, "findings": [],
        "results": {"drift": {}}, "usage": {"cost_usd": 0.01},
    });
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

fn summary(rows: impl IntoIterator<Item = Value>, by: Option<&str>) -> Summary {
    let mut counter = Counter::new(by, 2).with_every_column(true);
    for row in rows {
        counter.add(serde_json::from_str(&row.to_string()).unwrap()).unwrap();
    }
    counter.finish("run").unwrap()
}

fn area(name: &str, blocked: usize, of: usize) -> impl Iterator<Item = Value> {
    (0..of).map(move |at| {
        row(if at < blocked { "block" } else { "pass" }, json!({"fields": {"area": name}}))
    })
}

#[test]
fn a_dead_job_is_in_no_rate_and_a_lone_fault_does_not_head_the_groups() {
    let dead = row("review", json!({"state": "dead", "results": {}, "usage": {"cost_usd": null}}));
    let rows = area("lone", 1, 1).chain(area("bad", 40, 100)).chain(area("good", 1, 99));
    let Summary { whole, groups, .. } = summary(rows.chain([dead]), Some("Area"));

    let names = Vec::from_iter(groups.iter().map(|group| group.group.as_deref().unwrap()));
    assert_eq!(names, ["bad", "lone", "good", ""]);
    assert_eq!((whole.jobs, whole.dead, whole.held_back.unwrap().rate), (201, 1, 0.21));
    assert_eq!(json!(whole.checked), json!({"drift": 200}));
    assert_eq!((groups[0].cost_usd, whole.cost_usd, groups[3].held_back), (Some(1.0), None, None));
}

#[test]
fn the_worst_texts_are_the_same_in_any_order_and_leave_out_the_approved() {
    let found = |id: &str, verdict, severities: &[&str]| {
        let span = json!({"start": 0, "end": 1, "text": "x"});
        let finding = |severity| json!({"check": "drift", "kind": "K", "severity": severity, "explanation": "", "span": span});
        row(verdict, json!({"id": id, "findings": Vec::from_iter(severities.iter().map(finding))}))
    };
    let mut rows = vec![
        found("many", "review", &["major"; 5]),
        found("one", "block", &["critical"]),
        found("late", "block", &["minor", "minor", "minor", "critical"]),
        found("approved", "block", &["critical"; 2]),
    ];
    rows[3]["decision"] = "approve".into();
    for _ in 0..4 {
        rows.rotate_left(1);
        let worst = summary(rows.clone(), None).worst;
        assert_eq!([&worst[0].id, &worst[1].id], ["late", "one"]);
        assert_eq!(
            (worst[0].findings[0].severity.as_str(), worst[0].finding_count),
            ("critical", 4)
        );
    }
}

#[test]
fn a_change_is_real_only_past_the_noise_of_all_the_groups() {
    let old = area("same", 40, 400).chain(area("mended", 120, 400)).chain(area("gone", 1, 5));
    let new = area("same", 47, 420).chain(area("mended", 40, 400)).chain(area("new", 1, 5));
    let mut new = summary(new, Some("area"));
    new.compare(summary(old, Some("area")));
    let changes = new.groups.iter().map(|group| {
        let change = group.change.as_ref().unwrap();
        let points = change.difference.map(|difference| (difference.rate * 100.0).round());
        json!([group.group, points, change.significant])
    });
    assert_eq!(
        Value::from_iter(changes),
        json!([
            ["same", 1.0, false],
            ["mended", -20.0, true],
            ["new", null, false],
            ["gone", null, false]
        ])
    );

    let mut random = StdRng::seed_from_u64(1);
    let mut unchanged = || {
        let rows = (0..2000).map(|at| {
            row(
                if random.random_bool(0.3) { "block" } else { "pass" },
                json!({"fields": {"area": at % 20}}),
            )
        });
        summary(rows, Some("area"))
    };
    let alarms = (0..10).filter(|_| {
        let mut first = unchanged();
        first.compare(unchanged());
        first.groups.iter().any(|group| group.change.as_ref().unwrap().significant)
    });
    assert!(alarms.count() <= 2, "at 95% for each group, about six of ten runs would have one");
}

#[test]
fn a_change_is_neither_better_nor_worse_if_something_else_could_be_its_cause() {
    let run = |blocked, more: Value| {
        let rows =
            (0..200).map(|at| row(if at < blocked { "block" } else { "pass" }, more.clone()));
        summary(rows, None)
    };
    let meaning = |mut new: Summary, old| {
        new.compare(old);
        (new.whole.change.as_ref().unwrap().meaning(), new.caveats().join("; "))
    };
    let usual = json!({"judge": "a", "prompts": {"drift": "1"}, "fields": {"model": "old"}});
    let newer = json!({"judge": "a", "prompts": {"drift": "1"}, "fields": {"model": "new"}});
    assert_eq!(meaning(run(10, newer), run(80, usual.clone())), ("better", String::new()));
    for (more, caveat) in [
        (json!({"judge": "b"}), "the judge is b, and was a"),
        (json!({"profile": "lax"}), "the profile is lax, and was default"),
        (json!({"prompts": {"drift": "2"}}), "the version of drift is 2, and was 1"),
        (
            json!({"checked": ["drift", "grounding"]}),
            "grounding ran on 100.0% of the jobs, against 0.0%",
        ),
    ] {
        assert_eq!(
            meaning(run(10, more), run(80, usual.clone())),
            ("cause unclear", caveat.into())
        );
    }
    let unfinished = Summary { unfinished: 7, ..run(80, usual.clone()) };
    assert_eq!(
        meaning(unfinished, run(10, usual)),
        ("cause unclear", "run has 7 unfinished jobs".into())
    );
}

#[test]
fn a_new_mix_of_groups_does_not_hide_that_each_got_worse() {
    for by in [None, Some("area")] {
        let mut new = summary(area("easy", 135, 900).chain(area("hard", 80, 100)), by);
        new.compare(summary(area("easy", 2, 100).chain(area("hard", 450, 900)), by));
        assert_eq!(new.whole.change.as_ref().unwrap().meaning(), "cause unclear");
        assert_eq!(new.caveats(), ["area is easy in 90.0% of the jobs, against 10.0%"]);
        assert!(new.groups.iter().all(|group| group.change.as_ref().unwrap().meaning() == "worse"));
    }
}

#[test]
fn an_erased_job_keeps_its_verdict_and_joins_no_group() {
    let erased = row("block", json!({"results": {}, "checked": ["drift"]}));
    let summary = summary(area("billing", 0, 3).chain([erased]), Some("area"));
    assert_eq!((summary.erased, summary.whole.verdicts.block, summary.groups.len()), (1, 1, 1));
}

#[test]
fn what_people_picked_to_review_says_nothing_of_the_other_texts() {
    let decided =
        |verdict, decision: Value, count| vec![row(verdict, json!({"decision": decision})); count];
    let audit = |rows: &[Vec<Value>]| summary(rows.concat(), None).whole.reviewed.unwrap();
    let approved = decided("block", "approve".into(), 25);
    let passes = decided("pass", "approve".into(), 50);

    let one_group = audit(&[approved.clone(), decided("block", Value::Null, 25), passes.clone()]);
    assert_eq!(
        [one_group.false_alarms, one_group.misses],
        [Share { wrong: 25, of: 25 }, Share { wrong: 0, of: 50 }]
    );
    assert_eq!((one_group.corrected.rate, one_group.unseen), (0.25, vec![Verdict::Block]));
    assert_eq!(one_group.corrected.low, 0.0);

    let rejected = decided("block", "reject".into(), 75);
    let all_flagged = audit(&[approved, rejected, passes, decided("pass", Value::Null, 850)]);
    assert!((all_flagged.corrected.rate - 0.075).abs() < 1e-9);
    assert!(all_flagged.corrected.high > 0.9, "nothing is known of what the judge missed");
}

#[test]
fn the_interval_by_a_second_judge_holds_the_true_rate_nineteen_times_in_twenty() {
    let mut random = StdRng::seed_from_u64(2);
    let held = (0..100).filter(|_| {
        let rows = (0..400).map(|_| {
            let is_faulty = random.random_bool(0.2);
            let is_flagged = random.random_bool(if is_faulty { 0.6 } else { 0.1 });
            let [first, second] = [is_flagged, is_faulty].map(|is_bad| if is_bad { "block" } else { "pass" });
            let mut stages = vec![json!({"why": "first", "verdict": first})];
            if is_flagged || random.random_bool(0.2) {
                stages.push(json!({"why": if is_flagged { "escalated" } else { "sample" }, "verdict": second}));
            }
            row(stages.last().unwrap()["verdict"].as_str().unwrap(), json!({"stages": stages}))
        });
        let corrected = summary(rows, None).whole.second_judge.unwrap().corrected;
        (corrected.low..corrected.high).contains(&0.2)
    });
    assert!((90..100).contains(&held.count()));
}

#[test]
fn close_passes_that_went_to_the_second_judge_say_nothing_of_the_other_passes() {
    let seen = |why: &str, second: &str, count| {
        let stages = json!([{"why": "first", "verdict": "pass"}, {"why": why, "verdict": second, "judge": "big"}]);
        vec![row(second, json!({"stages": stages})); count]
    };
    let unseen = vec![row("pass", json!({})); 40];
    // A fifth of the passes are close and faulty, and half of all passes are in the sample.
    let rows = [
        seen("escalated", "block", 10),
        seen("sample", "block", 10),
        seen("sample", "pass", 40),
        unseen.clone(),
    ];
    let with_sample = summary(rows.concat(), None);
    assert_eq!(with_sample.whole.second_judge.as_ref().unwrap().corrected.rate, 0.2);
    let without = summary([seen("escalated", "block", 10), unseen].concat(), None)
        .whole
        .second_judge
        .unwrap();
    assert_eq!((without.corrected.rate, without.corrected.high), (0.2, 1.0));
    let sentence = with_sample.model_rate_sentence().unwrap();
    assert!(sentence.contains("big: 20.0%") && sentence.contains("a model's figure"), "{sentence}");
}

#[test]
fn a_sampled_row_counts_by_its_weight() {
    let weighted =
        |verdict, weight: f64, count| vec![row(verdict, json!({"sample_weight": weight})); count];
    let summary = summary([weighted("block", 0.02, 10), weighted("pass", 1.98, 10)].concat(), None);
    let held_back = summary.whole.held_back.unwrap();
    assert_eq!((held_back.rate, summary.whole.verdicts.block, summary.sampled), (0.01, 10, 20));
    assert!(held_back.high > 0.25, "ten rows carry nearly all the weight: {held_back:?}");
}

/// Rows of four days, with columns that come late, have many values, or were erased.
fn varied_rows(random: &mut StdRng) -> Vec<Value> {
    let varied = |at: usize| {
        let verdict = ["pass", "pass", "warn", "review", "block"][random.random_range(0..5)];
        let span = json!({"start": 0, "end": 1, "text": "x"});
        let finding = json!({"check": "drift", "kind": (at % 3).to_string(), "severity": "major", "explanation": "", "span": span});
        let mut row = row(
            verdict,
            json!({
                "id": at.to_string(),
                "ended_at": format!("2030-01-0{}T12:00:00Z", 1 + at / 150),
                "sample_weight": random.random_range(0.5..2.0),
                "fields": {"Area": at % 4, "serial": at},
                "metadata": {"model": {"name": at % 2}},
                "findings": vec![finding; if verdict == "pass" { 0 } else { random.random_range(1..4) }],
            }),
        );
        if at > 450 {
            row["fields"]["late"] = json!(at % 2);
        }
        if at.is_multiple_of(50) {
            row["results"] = json!({});
            row["fields"] = json!({});
        }
        row
    };
    (0..600).map(varied).collect()
}

#[test]
fn stored_parts_give_the_same_summary_as_their_rows() {
    let rows = varied_rows(&mut StdRng::seed_from_u64(3));
    let read = |row: &Value| serde_json::from_str::<Row>(&row.to_string()).unwrap();
    let count = |counter: &mut Counter, rows: &[Value]| {
        for row in rows {
            counter.add(read(row)).unwrap();
        }
    };
    let since = Period::since("2030-01-02T00:00:00Z".parse().ok());
    for (by, period, parts_read) in [
        (None, Period::ALL_TIME, 0),
        (Some("area"), Period::ALL_TIME, 0),
        (Some("late"), Period::ALL_TIME, 0),
        (Some("day"), since, 1),
        (Some("serial"), Period::ALL_TIME, 5),
        (Some("metadata.model.name"), Period::ALL_TIME, 5),
    ] {
        let mut from_rows = Counter::new(by, 5).within(period).with_every_column(true);
        let mut from_parts = from_rows.clone();
        count(&mut from_rows, &rows);
        let mut had_to_read = 0;
        for rows in rows.chunks(120) {
            let mut part = Counter::of_part();
            count(&mut part, rows);
            let mut part = part.into_part();
            part.totals = serde_json::from_value(json!(part.totals)).unwrap();
            part.columns = serde_json::from_value(json!(part.columns)).unwrap();
            if !from_parts.add_part(&part).unwrap() {
                had_to_read += 1;
                count(&mut from_parts, rows);
            }
        }
        for key in from_parts.unread_examples() {
            from_parts.add_example(read(&rows[key.id.parse::<usize>().unwrap()]));
        }
        let [from_rows, from_parts] =
            [from_rows, from_parts].map(|counter| counter.finish("run").unwrap());
        assert_eq!(json!(from_parts), json!(from_rows), "{by:?}");
        assert_eq!(json!(from_parts.mixes), json!(from_rows.mixes), "{by:?}");
        assert_eq!(had_to_read, parts_read, "{by:?}");
        assert!(from_parts.columns.contains(&"late".into()));
    }
}

/// If this fails, the parts that databases hold need a migration that marks them all as stale.
#[test]
fn a_stored_part_keeps_its_shape() {
    let mut counter = Counter::of_part();
    for row in varied_rows(&mut StdRng::seed_from_u64(3)) {
        let mut row: Row = serde_json::from_str(&row.to_string()).unwrap();
        row.sample_weight = None;
        row.verdict = Verdict::Block;
        row.findings.clear();
        counter.add(row).unwrap();
    }
    let part = counter.into_part();
    let stored = json!([part.totals, part.columns]).to_string();
    assert_eq!(&veriqueue_model::sha256_hex(stored)[..16], "725e6dc90ed17639");
}
