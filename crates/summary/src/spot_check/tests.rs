use rand::rngs::StdRng;
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use veriqueue_model::Rate;

use super::draw::split_size;
use super::interval::{DrawnStratum, joined};
use super::{DrawPlan, Identity, SheetRow, match_labels};
use crate::strata::{Strata, Stratum, Weighted};
use crate::tests::row;
use crate::{Counter, Summary};

/// The first 100 of the jobs are held back, and the ids `0` to `29` and `100` to `109` are faulty.
fn drawn(ids: impl Iterator<Item = usize>, size: u64) -> Summary {
    let mut counter = Counter::new(None, 0).drawing(Some(DrawPlan { seed: 1, size }));
    for id in ids {
        let row = row(if id < 100 { "block" } else { "pass" }, json!({"id": id.to_string()}));
        counter.add(serde_json::from_str(&row.to_string()).unwrap()).unwrap();
    }
    counter.finish("run").unwrap()
}

fn labels(summary: &Summary) -> Vec<SheetRow> {
    let label = |text: &super::Drawn| SheetRow {
        place: format!("row {}", text.id),
        ticket: text.ticket.clone(),
        batch: text.batch.clone(),
        id: text.id.clone(),
        text_sha256: text.text_sha256.clone(),
        is_withdrawn: false,
        is_faulty: Some(matches!(text.id.parse().unwrap(), 0..30 | 100..110)),
        labelled_by: String::new(),
    };
    summary.draw.as_ref().unwrap().texts.iter().map(label).collect()
}

#[test]
fn an_interval_is_the_one_in_the_tables() {
    let bounds = |faulty, labels| {
        let [all, seen, faulty] =
            [1000, labels, faulty].map(|count| Weighted::of_one(1.0).scaled_to(count));
        let rate = DrawnStratum { stratum: Stratum { all, seen, faulty }, is_held_back: false }
            .rate(false);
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
    assert_eq!(texts.iter().map(|text| text.weight).sum::<f64>().round(), 1000.0);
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
    let refusal = |damage: fn(&mut Vec<SheetRow>)| {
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
    assert!(
        refusal(|all| all.iter_mut().for_each(|label| label.is_faulty = None)).contains("no row")
    );
}

#[test]
fn a_rewritten_id_is_accepted_only_in_its_own_row() {
    for (ids, saved) in [
        (["0065", "0130"], ["65", "130"]),
        (["12345678901234", "12345678901235"], ["1.23E+13", "1,23E+13"]),
        (["3-4", "MAR1"], ["04/03/2031", "1-Mar"]),
    ] {
        let tickets = ["first", "second"];
        let texts = ["tea", "milk"];
        let identity = |at: usize| {
            (tickets[at], Identity { batch: "june", id: ids[at], text_sha256: texts[at] })
        };
        let matched = |ticket: &str, at: usize, text: &str| {
            let label = SheetRow {
                place: "row 2".into(),
                ticket: ticket.into(),
                batch: "june".into(),
                id: saved[at].into(),
                text_sha256: text.into(),
                is_withdrawn: false,
                is_faulty: Some(true),
                labelled_by: String::new(),
            };
            match_labels(&[0, 1].map(identity).into(), &[label])
        };
        for at in [0, 1] {
            assert_eq!(matched(tickets[at], at, texts[at]), Ok(()));
            assert_eq!(matched(tickets[at], at, "altered by saving"), Ok(()));
            let refusal = matched(tickets[1 - at], at, texts[at]).unwrap_err();
            assert!(refusal.starts_with("row 2 does not fit its `draw`"), "{refusal}");
        }
        assert_eq!(matched("second", 0, "altered by saving").is_err(), ids[0] == "0065");
    }
}

const TRUE_RATES: [f64; 5] = [0.005, 0.01, 0.03, 0.1, 0.3];
const DRAWS: usize = 300;

/// The weight of each served text and whether it is faulty, and then the same of the held-back ones.
#[derive(Default)]
struct Judged([Vec<(Weighted, bool)>; 2]);

impl Judged {
    /// The judge catches 70% of the faults and stops 12% of the clean texts.
    fn add(&mut self, weight: f64, is_faulty: bool, random: &mut StdRng) {
        let is_held_back = random.random_bool(if is_faulty { 0.7 } else { 0.12 });
        self.0[usize::from(is_held_back)].push((Weighted::of_one(weight), is_faulty));
    }

    fn strata(&self) -> Strata {
        let unlabelled = |texts: &Vec<(Weighted, bool)>| Stratum {
            all: texts.iter().map(|(weight, _)| *weight).sum(),
            ..Stratum::default()
        };
        Strata { served: unlabelled(&self.0[0]), held_back: unlabelled(&self.0[1]) }
    }

    fn spot_check(
        &self,
        mut strata: Strata,
        size: u64,
        is_sample: bool,
        random: &mut StdRng,
    ) -> Rate {
        let sizes = split_size(size, [strata.served.all.count, strata.held_back.all.count]);
        let terms = [false, true].map(|is_held_back| {
            let texts = &self.0[usize::from(is_held_back)];
            let stratum = strata.of_mut(is_held_back);
            for at in sample(random, texts.len(), sizes[usize::from(is_held_back)] as usize) {
                stratum.label(texts[at].0, texts[at].1);
            }
            DrawnStratum { stratum: *stratum, is_held_back }
        });
        joined(&terms, is_sample)
    }
}

#[track_caller]
fn assert_covers(rates: &[Rate], true_rate: f64, size: u64) {
    let held = rates.iter().filter(|rate| (rate.low..=rate.high).contains(&true_rate)).count();
    println!("true rate {true_rate}, {size} labels: {held} of {} intervals hold it", rates.len());
    assert!(100 * held >= 94 * rates.len(), "{held} at {true_rate} with {size}");
}

#[test]
fn the_interval_holds_the_true_rate_and_keeps_within_its_margin() {
    let mut random = StdRng::seed_from_u64(1);
    for true_rate in TRUE_RATES {
        let mut judged = Judged::default();
        for at in 0..5000 {
            judged.add(1.0, at < (5000.0 * true_rate) as usize, &mut random);
        }
        let strata = judged.strata();
        let for_margin = DrawPlan::size_for_strata(0.05, strata, false).unwrap();
        for size in [100, 300, for_margin] {
            let rates = Vec::from_iter(
                (0..DRAWS).map(|_| judged.spot_check(strata, size, false, &mut random)),
            );
            assert_covers(&rates, true_rate, size);
            let reach = rates.iter().map(|rate| (rate.high - rate.rate).max(rate.rate - rate.low));
            assert!(size != for_margin || reach.fold(0.0, f64::max) <= 0.05);
        }
    }
}

/// Of a sample of 400, a hundred rows are each from a tiny stratum in which half of the texts are
/// faulty. Those strata are 0.5% of the corpus.
#[test]
fn after_a_stratified_sample_the_interval_holds_the_corpus_rate() {
    let mut random = StdRng::seed_from_u64(2);
    for true_rate in TRUE_RATES {
        let usual_rate = (true_rate - 0.005 * 0.5) / 0.995;
        for size in [150, 400] {
            let spot_check = |_| {
                let mut judged = Judged::default();
                for at in 0..400 {
                    let (weight, rate) =
                        if at < 100 { (0.02, 0.5) } else { (0.995 / 0.75, usual_rate) };
                    judged.add(weight, random.random_bool(rate), &mut random);
                }
                judged.spot_check(judged.strata(), size, true, &mut random)
            };
            let rates = Vec::from_iter((0..DRAWS).map(spot_check));
            assert_covers(&rates, true_rate, size);
            let mean = rates.iter().map(|rate| rate.rate).sum::<f64>() / DRAWS as f64;
            assert!((mean - true_rate).abs() < 0.01, "{mean} for {true_rate}");
        }
    }
}
