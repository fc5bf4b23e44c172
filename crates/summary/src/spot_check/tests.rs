use rand::rngs::StdRng;
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::draw::share_out;
use super::interval::{Stratum, joined};
use super::{Label, Plan};
use crate::tests::row;
use crate::{Counter, Summary, Verdicts};

/// The first 100 of the jobs are held back, and the ids `0` to `29` and `100` to `109` are faulty.
fn drawn(ids: impl Iterator<Item = usize>, size: u64) -> Summary {
    let mut counter = Counter::new(None, 0).drawing(Some(Plan { seed: 1, size }));
    for id in ids {
        let row = row(if id < 100 { "block" } else { "pass" }, json!({"id": id.to_string()}));
        counter.add(serde_json::from_str(&row.to_string()).unwrap()).unwrap();
    }
    counter.finish("run").unwrap()
}

fn labels(summary: &Summary) -> Vec<Label> {
    let label = |text: &super::Drawn| Label {
        place: format!("row {}", text.id),
        ticket: text.ticket.clone(),
        id: text.id.clone(),
        is_faulty: Some(matches!(text.id.parse().unwrap(), 0..30 | 100..110)),
        labelled_by: String::new(),
    };
    summary.draw.as_ref().unwrap().texts.iter().map(label).collect()
}

#[test]
fn an_interval_is_the_one_in_the_tables() {
    let bounds = |faulty, labels| {
        let rate = Stratum { jobs: 1000, labels, faulty }.rate().unwrap();
        [rate.low, rate.high].map(|bound| (bound * 1e4).round() / 1e4)
    };
    assert_eq!(bounds(81, 263), [0.2527, 0.3676]);
    assert_eq!(bounds(0, 20), [0.0, 0.1684]);
    assert_eq!(bounds(20, 20), [0.8316, 1.0]);
}

#[test]
fn held_back_texts_are_drawn_three_times_as_often_in_whatever_order_the_reports_come() {
    let summary = drawn(0..1000, 120);
    let texts = &summary.draw.as_ref().unwrap().texts;
    assert_eq!((texts.len(), texts.iter().filter(|text| text.is_held_back).count()), (120, 30));
    drawn((0..1000).rev(), 120).add_labels(&labels(&summary)).unwrap();
}

#[test]
fn labels_for_every_text_give_the_exact_rates() {
    let mut summary = drawn(0..200, 500);
    summary.add_labels(&labels(&summary)).unwrap();
    let exactly =
        |rate: f64, labels| json!({"rate": rate, "low": rate, "high": rate, "labels": labels});
    assert_eq!(json!(summary.spot_check.faulty), exactly(0.2, 200));
    assert_eq!(json!(summary.spot_check.faulty_served), exactly(0.1, 100));
}

#[test]
fn labels_that_are_not_of_the_draw_are_refused_with_the_cause() {
    let refusal = |damage: fn(&mut Vec<Label>)| {
        let mut summary = drawn(0..1000, 20);
        let mut labels = labels(&summary);
        damage(&mut labels);
        summary.add_labels(&labels).unwrap_err()
    };
    assert!(refusal(|all| *all = labels(&drawn(0..999, 20))).contains("other reports"));
    assert!(refusal(|all| all.truncate(15)).contains("lacks 5 of the 20"));
    assert!(refusal(|all| all[3].ticket = all[0].ticket.clone()).contains("repeats"));
    assert!(refusal(|all| all[3].ticket.push('0')).contains("not of the same draw"));
    assert!(refusal(|all| all[3].id = all[0].id.clone()).contains("another row's id"));
    assert!(refusal(|all| all.iter_mut().for_each(|it| it.is_faulty = None)).contains("no row"));
}

/// A judge that catches 70% of the faults and stops 12% of the clean texts, on 5,000 of them.
#[test]
fn the_interval_holds_the_true_rate_and_keeps_within_its_margin() {
    const DRAWS: usize = 300;
    let mut random = StdRng::seed_from_u64(1);
    for true_rate in [0.005, 0.01, 0.03, 0.1, 0.3] {
        let mut strata = [Vec::new(), Vec::new()];
        let faults = (5000.0 * true_rate) as usize;
        for is_faulty in (0..5000).map(|at| at < faults) {
            let is_held_back = random.random_bool(if is_faulty { 0.7 } else { 0.12 });
            strata[usize::from(is_held_back)].push(is_faulty);
        }
        let jobs = [0, 1].map(|at| strata[at].len() as u64);
        let verdicts = Verdicts { pass: jobs[0], block: jobs[1], ..Verdicts::default() };
        let for_margin = Plan::size_for(0.05, verdicts).unwrap();
        for size in [100, 300, for_margin] {
            let sizes = share_out(size, jobs);
            let mut label = |at: usize| {
                let drawn = sample(&mut random, strata[at].len(), sizes[at] as usize);
                let faulty = drawn.iter().filter(|text| strata[at][*text]).count() as u64;
                Stratum { jobs: jobs[at], labels: sizes[at], faulty }
            };
            let rates = Vec::from_iter((0..DRAWS).map(|_| joined([label(0), label(1)])));
            let held = rates.iter().filter(|it| (it.low..=it.high).contains(&true_rate)).count();
            assert!(100 * held >= 94 * DRAWS, "{held} of {DRAWS} at {true_rate} with {size}");
            let reach = rates.iter().map(|it| (it.high - it.rate).max(it.rate - it.low));
            assert!(size != for_margin || reach.fold(0.0, f64::max) <= 0.05);
        }
    }
}
