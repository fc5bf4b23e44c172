use proptest::prelude::*;

use super::citations::without_citations;
use super::*;
use crate::language::Language;

fn read(text: &str) -> Vec<Statement> {
    statements(text, Language::English)
}

/// What needs support, as the model would read it.
fn asserted(text: &str) -> Vec<String> {
    read(text).iter().filter(|it| it.needs_support()).map(Statement::with_context).collect()
}

#[test]
fn an_item_a_cell_or_a_field_is_read_with_its_subject() {
    let cases: &[(&str, &[&str])] = &[
        (
            "**Solo plan**\n- Price: $8\n\n**Team plan**\n- Price: $24\n\nTax: 5%",
            &["Solo plan, Price: $8", "Team plan, Price: $24", "Tax: 5%"],
        ),
        (
            "1. **Coach 7**\n   - Seats: 40\n2. **Coach 9**\n   - Seats: 12",
            &["Coach 7, Seats: 40", "Coach 9, Seats: 12"],
        ),
        ("These are banned:\n- Knives", &["These are banned: Knives"]),
        (
            "| Plan | Seats | Trial |\n|---|--:|---|\n| **Team** | 10 | ❌ |",
            &["Team plan seats: 10", "Team plan trial: no"],
        ),
        (
            "<table><tr><th>Plan<th>Seats</tr><tr><td>Team</td><td>10</td></tr></table>",
            &["Team plan seats: 10"],
        ),
        (
            r#"{"fare": "Saver", "isRefundable": true}"#,
            &["fare: Saver", "fare: Saver, is refundable"],
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(asserted(text), *expected, "{text}");
    }
}

#[test]
fn what_is_asked_offered_or_planned_is_not_asserted() {
    let cases: &[(&str, &[&str])] = &[
        ("Thanks for asking, and I'm glad to help! Who pays $6?", &[]),
        ("Please give me your date of birth and your postcode so I can find the account.", &[]),
        ("To go on, I'll need the following:\n1. Your name\n2. The order's number", &[]),
        ("If you need more help, I can pass you to a colleague.", &[]),
        ("## Returns\nHere are the steps:\n1. **Pack** it [2].", &["Returns, Pack it."]),
        ("The notes don't say who pays, when, or how.", &[]),
        ("The notes do not say why, but the fee is waived.", &["but the fee is waived."]),
        ("Based on the passages, it opens at nine (Passage 2).", &["it opens at nine."]),
        ("Based on the notes it is safe.", &["Based on the notes it is safe."]),
        ("I can book it, and it comes with a free drink.", &["and it comes with a free drink."]),
        ("It cures flu although the notes do not say how.", &["It cures flu"]),
        ("# The fee is $6", &["The fee is $6"]),
        ("Did you know that the fee is waived?", &["the fee is waived."]),
        ("Please note that the fee is waived.", &["the fee is waived."]),
        ("I led a team of nurses.", &["I led a team of nurses."]),
        ("桥长三百米。", &["桥长三百米。"]),
    ];
    for (text, expected) in cases {
        assert_eq!(asserted(text), *expected, "{text}");
    }
}

#[test]
fn a_yes_without_its_question_or_a_row_without_its_headers_is_unreadable() {
    for text in ["Yes.", "| Team | $25 | 10 |"] {
        let found = join_answers(read(text), None);
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.role)), [Role::Unreadable], "{text}");
    }
    let answer = join_answers(read("No."), Some("Can I bring my dog?")).pop().unwrap();
    assert_eq!(answer.role, Role::Answer { denies: true });
    assert_eq!(answer.said.text, "you can bring your dog.");
}

#[test]
fn each_paragraph_has_a_language_of_its_own() {
    let text = "The shop is open on all days of the week. ".repeat(60)
        + "\n\nDer Versand kostet für Sie leider fünf Euro.";
    let foreign: Vec<_> = read(&text).into_iter().filter(|it| it.language().is_foreign()).collect();
    assert_eq!(foreign.len(), 1);
    assert!(foreign[0].said.text.starts_with("Der Versand"));
}

#[test]
fn a_citation_is_dropped_and_a_claim_in_brackets_is_not() {
    let citations = " [1]|[1][2]| [1, 2]| [doc1]|[^2]| [kb-4471]|【4:0†source】| (Source: fares.pdf)|\
        <sup>3</sup>| ([Harbour Board, 2023](https://a.org/b))| (Smith et al., 2020)| [[1]](#a)| (Passage 2)";
    for citation in citations.split('|') {
        assert_eq!(asserted(&format!("It is $12{citation}.")), ["It is $12."], "{citation}");
    }
    let cases = [
        ("It is [30] metres, built in [1998].", "It is (30) metres, built in (1998)."),
        ("It runs. [Dogs are banned]", "It runs. (Dogs are banned)"),
        ("It runs (Source: the fare is 30).", "It runs (Source: the fare is 30)."),
        ("The mill (Closed 1998) has 40 m².", "The mill (Closed 1998) has 40 m²."),
        ("[^2]: Harbour Board, 2023", ""),
    ];
    for (text, kept) in cases {
        assert_eq!(without_citations(text).0, kept);
    }
}

#[test]
fn rewordings_have_the_same_keys_and_a_capital_marks_a_name() {
    let cases = [
        ("She stopped the deliveries", "stops delivery"),
        ("Colombian", "Colombia"),
        ("17:00 to 21:30", "5 p.m. to 9:30 PM"),
    ];
    for (a, b) in cases {
        assert_eq!(Phrase::english(a).keys(), Phrase::english(b).keys(), "{a}");
    }
    let words = Phrase::english("Ferries leave Oban: Tickets").words;
    assert_eq!(Vec::from_iter(words.iter().map(|word| word.is_name)), [false, false, true, false]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_statement_has_a_place_in_its_text(text in crate::MARKED_UP_TEXT) {
        for statement in join_answers(read(&text), Some(&text)) {
            prop_assert!(text.get(statement.bytes.clone()).is_some_and(|it| !it.trim().is_empty()));
            prop_assert!(statement.said.text.is_char_boundary(statement.label_end));
        }
    }

    #[test]
    fn pieces_are_short_and_lose_nothing(text in "[a桥🙂]([a桥🙂]{0,90}|, | ){0,60}") {
        let found: Vec<_> = outline::pieces(&text, 0..text.len()).map(|it| &text[it]).collect();
        prop_assert!(found.iter().all(|piece| piece.len() <= 500));
        prop_assert_eq!(found.concat().replace(' ', ""), text.replace(' ', ""));
    }
}
