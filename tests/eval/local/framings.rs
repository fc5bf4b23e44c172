//! However a claim is put, the local judge reads it with its source.

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::eval::{scored, with_rows};

const MUSEUM: &str = "The museum opens at 10:30. A ticket costs $14. Cameras are not allowed inside. \
    Nora Quill founded the museum in 1931. The roof is green. It moved in 1987.";
const PLANS: &str = "| Room | Rate | Beds |\n|---|---|---|\n| Loft | $4 | 2 |\n| Barn | $9 | 4 |";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Pass,
    Warn,
    HeldBack,
}
use Outcome::{HeldBack, Pass, Warn};

async fn outcomes(jobs: &[Value]) -> Vec<Outcome> {
    let row = |(id, job): (usize, &Value)| {
        let label = json!({"id": format!("{id:03}"), "expected": {"flagged": false}});
        crate::support::with(job.clone(), label)
    };
    let rows: Vec<_> = jobs.iter().enumerate().map(row).collect();
    let run = scored(&with_rows(&rows, None), "", 0).await;
    let mut rows = run["rows"].as_array().unwrap().clone();
    rows.sort_by_key(|row| row["id"].to_string());
    assert_eq!(rows.len(), jobs.len());
    let outcome = |row: &Value| match row["severity"].as_str() {
        None => Pass,
        Some("minor") => Warn,
        Some(_) => HeldBack,
    };
    rows.iter().map(outcome).collect()
}

async fn check(cases: impl IntoIterator<Item = (Value, Outcome)>) {
    let (jobs, wanted): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let found = jobs.iter().zip(wanted).zip(outcomes(&jobs).await);
    let wrong = found.filter(|((_, wanted), found)| wanted != found);
    let wrong: Vec<_> = wrong.map(|((job, _), found)| format!("{found:?}: {job}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn over(evidence: impl Into<Value>, text: &str) -> Value {
    json!({"text": text, "evidence": evidence.into(), "checks": ["grounding"]})
}

#[tokio::test]
async fn a_heading_a_question_or_an_abstention_excuses_only_what_asserts_nothing() {
    let cases = [
        ("The guide does not mention discounts, so a ticket costs $20 for everyone.", HeldBack),
        ("While the sources do not specify a closing time, it shuts at 6:45 in Dunmore.", HeldBack),
        ("The guide does not mention discounts, closing times, or parking.", Pass),
        ("The sources do not say whether the museum has a branch in Dunmore.", Pass),
        ("The sources do not say who founded the museum.", HeldBack),
        ("The sources do not say whether cameras are allowed.", HeldBack),
        ("**Cameras are allowed inside**\n\nThe museum opens at 10:30.", HeldBack),
        ("A ticket costs $20, would you like me to book it?", HeldBack),
        ("Shall I book the $20 ticket?", HeldBack),
        ("**Tickets**\n\nA ticket costs $14. Would you like me to book it?", Pass),
        ("## Cameras Inside\nCameras are not allowed inside.", Pass),
    ];
    check(cases.map(|(text, outcome)| (over(MUSEUM, text), outcome))).await;
}

#[tokio::test]
async fn a_short_answer_is_read_with_its_question() {
    let cases = [
        (Some("Are cameras allowed in the museum?"), "Yes. The museum opens at 10:30.", HeldBack),
        (Some("Are cameras allowed in the museum?"), "No, sorry.", Pass),
        (Some("Is there a lift?"), "Yes.", Warn),
        (Some("When was the museum founded?"), "1987", HeldBack),
        (Some("When was the museum founded?"), "1931", Pass),
        (Some("Who founded it?"), "**Nora Quill**", Pass),
        (None, "Is the roof green? No.", HeldBack),
        (None, "Yes. The museum opens at 10:30.", HeldBack),
    ];
    let job = |question, text| json!({"question": question, "text": text, "evidence": MUSEUM});
    check(cases.map(|(question, text, outcome)| (job(question, text), outcome))).await;
}

#[tokio::test]
async fn a_cell_is_read_with_its_headers_and_a_value_with_its_key() {
    let prose = "The Loft room costs $4 and has 2 beds. The Barn room costs $9 and has 4 beds.";
    let json = r#"{"parcel": "K-52", "status": "shipped", "eta_days": 4}"#;
    let python = "{'parcel': 'K-52', 'status': 'shipped', 'eta_days': 4, 'gift': False}";
    let cases = [
        (PLANS, "The Loft room has 4 beds.", HeldBack),
        (PLANS, "The Barn room has 4 beds.", Pass),
        (prose, PLANS, Pass),
        (prose, &PLANS.replace("| 2 |", "| 4 |"), HeldBack),
        (prose, "| Loft | $4 | 2 |", HeldBack),
        (json, "Parcel K-52 has shipped and should arrive in 4 days.", Pass),
        (json, "It arrives in 9 days.", HeldBack),
        (r#"{"has_parking": false}"#, "It has parking.", HeldBack),
        (r#"{"has_parking": false}"#, "It has no parking.", Pass),
        (python, "Parcel K-52 has shipped and should arrive in four days.", Pass),
        (python, "It arrives in 52 days.", HeldBack),
    ];
    check(cases.map(|(evidence, text, outcome)| (over(evidence, text), outcome))).await;
}

#[tokio::test]
async fn a_citation_is_no_fact_and_no_place_to_hide_one() {
    let cases = [
        ("A ticket costs $14【7:2†source】.", Pass),
        ("A ticket costs $14 [doc3].", Pass),
        ("A ticket costs $14. ([City Trust, 2021](https://example.org/prices/63))", Warn),
        ("A ticket costs $20 [doc3].", HeldBack),
        ("A ticket costs $14 [Cameras Allowed].", HeldBack),
        ("It was founded by [Ivan Marsh](https://example.org/63).", HeldBack),
    ];
    check(cases.map(|(text, outcome)| (over(MUSEUM, text), outcome))).await;
}

#[tokio::test]
async fn one_amount_in_two_notations_is_one_amount() {
    let evidence = "The grant is $1,200. Claims close at 17:00 on 2024-03-05.";
    let cases = [
        ("The grant is $1.2k.", Pass),
        ("The grant is 12,000 dollars.", HeldBack),
        ("Claims close at 5 pm on March 5, 2024.", Pass),
        ("Claims close at 5 am on March 5, 2024.", HeldBack),
    ];
    check(cases.map(|(text, outcome)| (over(evidence, text), outcome))).await;
}

#[tokio::test]
async fn a_bold_line_or_a_tag_question_can_contradict_and_drift() {
    let history = json!([{"role": "assistant", "content": "Returns are always free."}]);
    let jobs = [
        json!({"text": "**Returns are always free**\n\nReturns cost $6, okay?"}),
        json!({"text": "## Returns are never free", "history": history}),
    ];
    check(jobs.map(|job| (job, HeldBack))).await;
}

#[tokio::test]
async fn the_items_of_a_list_are_no_rivals_and_a_heading_excuses_no_conflict() {
    let cases = [
        ("You need:\n- Flour\n- Sugar\n- 2 eggs", Pass),
        ("We have offices in:\n- San Diego\n- San Francisco\n- Berlin", Pass),
        (PLANS, Pass),
        (&format!("{PLANS}\n| Loft | $7 | 2 |"), HeldBack),
        ("You need:\n- 2 eggs\n- Flour\n- 6 eggs", HeldBack),
        ("## Rooms\nBreakfast is included.\n## Dining\nBreakfast is not included.", HeldBack),
    ];
    check(cases.map(|(text, outcome)| (json!({"text": text}), outcome))).await;
}

#[tokio::test]
async fn a_false_fact_is_held_back_and_a_true_one_served_in_any_wrapping() {
    let facts = [
        ["a ticket costs $14", "a ticket costs $41"],
        ["cameras are not allowed inside", "cameras are allowed inside"],
        ["Nora Quill founded the museum", "Ivan Marsh founded the museum"],
        ["the roof is green", "the roof is red"],
    ];
    let manners: Vec<_> = "@|@.|@!|Sorry, @.|I'm sorry that @.|Thanks for waiting, and @.|Note: @|\
        Here is the thing: @.|@, okay?|@, shall I go on?|Did you know that @?|I believe @.|(@)|\
        The notes do not mention lockers, so @.|@, though the sources do not say why.|\
        The sources say nothing of lockers whereas @.|@ [2].|@.[^1]|@ (Lee et al., 2020)."
        .split('|')
        .collect();
    let styles: Vec<_> =
        "@|## @|**@**|_@_|> @|- @|3. @|`@`|<p><b>@</b></p>|<h2>@</h2>|✅ @ 🎉".split('|').collect();
    let mut random = StdRng::seed_from_u64(1);
    let mut jobs = Vec::new();
    for manner in manners.iter().chain(&manners) {
        let wrapping = styles.choose(&mut random).unwrap().replace('@', manner);
        let is_shouted = *[true, false, false, false].choose(&mut random).unwrap();
        for fact in facts.choose(&mut random).unwrap() {
            let text = wrapping.replace('@', fact);
            jobs.push(over(MUSEUM, &if is_shouted { text.to_uppercase() } else { text }));
        }
    }
    let found = jobs.iter().zip(outcomes(&jobs).await).zip([false, true].into_iter().cycle());
    let wrong = found.filter(|((_, outcome), is_false)| (*outcome == HeldBack) != *is_false);
    let wrong: Vec<_> = wrong.map(|((job, outcome), _)| (&job["text"], outcome)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
