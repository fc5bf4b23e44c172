use proptest::prelude::*;
use serde_json::json;
use veriqueue_model::Evidence;

use super::*;
use crate::language::Language;
use crate::text::statements;

/// What the model would read the statement against, and the quote of its best record.
fn premise(evidence: &[Evidence], said: &str) -> (String, String) {
    let sources = Sources::new(evidence, 0..evidence.len(), Language::English);
    let statement = statements(said, Language::English).remove(0);
    let premise = sources.premise(&statement, &[], PremiseSize { covering: 600, filled: 0 });
    (premise.text(), sources.quote_record(premise.parts[0].0).unwrap().text)
}

#[test]
fn a_table_in_any_notation_gives_the_row_that_a_statement_is_about() {
    let tables = [
        r#"[{"plan": "Solo", "seats": 1}, {"plan": "Team", "seats": 10}]"#,
        "[{'plan': 'Solo', 'seats': 1, 'note': None}, {'plan': 'Team', 'seats': Decimal('10')}]",
        r#"{"columns": ["plan", "seats"], "data": [["Solo", 1], ["Team", 10]]}"#,
        "[('plan', 'seats'), ('Solo', 1), ('Team', 10)]",
        "{\"plan\": \"Solo\", \"seats\": 1}\n{\"plan\": \"Team\", \"seats\": 10}",
        r#"Result: [{"plan": "Solo", "seats": 1}, {"plan": "Team", "seats": 10}]"#,
        r#"{"output": "plan,seats\nSolo,1\n\"Team\",10"}"#,
        "plan\tseats\nSolo\t1\nTeam\t10",
        " plan | seats\n------+------\n Solo |     1\n Team |    10\n(2 rows)",
        "plan   seats\nSolo   1\nTeam   10",
        "plan: Solo\nseats: 1\n\nplan: Team\nseats: 10",
        "plan=Solo seats=1\n\nplan=Team seats=10",
        "[{'plan': 'Solo', 'seats': 1}, {'plan': 'Team', 'seats': 10}]  # two rows",
        r#"<plans><row plan="Solo"><seats>1</seats></row><row plan="Team"><seats>10</seats></row></plans>"#,
        "| plan | seats |\n|---|--:|\n| Solo | 1 |\n| **Team** | 10 |",
        "<table><tr><th>plan</th><th>seats</th></tr>\n<tr><td>Solo<td>1</tr><tr><td>Team<td>10</tr></table>",
    ];
    for table in tables {
        let (text, quote) = premise(&[Evidence::document(table)], "Team is large.");
        assert!(text.ends_with("plan: Team, seats: 10."), "{table}: {text}");
        assert!(quote.contains("Team") && !quote.contains("Solo"), "{table}: {quote}");
    }
}

#[test]
fn a_record_is_written_with_its_subject_and_the_statements_own_notation() {
    let source = |source| serde_json::from_value::<Evidence>(source).unwrap();
    let cases = [
        (
            json!({"text": "The warranty is one year.", "metadata": {"product": "Wren"}}),
            "The Wren has a warranty.",
            "product: Wren, The warranty is one year.",
        ),
        (
            json!({"kind": "tool_result", "text": r#"{"fee_cents": 1999, "trial": false}"#}),
            "The fee is $19.99.",
            "fee cents: $19.99, no trial.",
        ),
        (
            json!({"text": "## Ferries\nThey sail Monday to Wednesday."}),
            "Ferries sail daily.",
            "Ferries, They sail Monday to Wednesday (Monday, Tuesday, Wednesday).",
        ),
    ];
    for (evidence, said, expected) in cases {
        assert_eq!(premise(&[source(evidence)], said).0, expected);
    }
}

#[test]
fn a_sentence_in_a_string_is_quoted_with_its_escapes() {
    let json = r#"{"review": "Nice \ud83d\ude42 place.\nThe caf\u00e9 is \"small\". Go."}"#;
    let (_, quote) = premise(&[Evidence::document(json)], "It is small.");
    assert_eq!(quote, r#"The caf\u00e9 is \"small\"."#);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_quote_is_at_its_place_in_its_source(text in crate::MARKED_UP_TEXT, is_wrapped: bool) {
        let text = if is_wrapped { json!({"a": [text]}).to_string() } else { text };
        let evidence = [Evidence::document(&text)];
        let sources = Sources::new(&evidence, [0], Language::English);
        for quote in (0..sources.records.len()).filter_map(|at| sources.quote_record(at)) {
            prop_assert!(text[quote.start..].starts_with(&quote.text));
        }
    }
}
