use serde_json::{Value, json};
use veriqueue_model::Evidence;

use super::*;
use crate::language::Language;
use crate::sources::Sources;
use crate::text::statements;

/// Each value that is not sound, as `value: origin, rival`.
fn faults(evidence: &Value, text: &str) -> String {
    let evidence: Vec<Evidence> = serde_json::from_value(evidence.clone()).unwrap();
    let sources = Sources::new(&evidence, 0..evidence.len(), Language::English);
    let statements = statements(text, Language::English);
    let mut faults = Vec::new();
    for (statement, traces) in statements.iter().zip(trace(&statements, &sources)) {
        for trace in traces.iter().filter(|trace| !trace.origin.is_sound()) {
            let origin: String =
                format!("{:?}", trace.origin).chars().take_while(|c| c.is_alphabetic()).collect();
            let rival = trace.origin.expected().map(|rival| sources.spelling(rival).to_owned());
            let rival =
                rival.or(trace.sum.map(|sum| sum.to_string())).map(|rival| format!(", {rival}"));
            let said = &statement.said.text[trace.mention.bytes.clone()];
            faults.push(format!("{said}: {origin}{}", rival.unwrap_or_default()));
        }
    }
    faults.join("; ")
}

fn check(evidence: Value, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(faults(&evidence, text), *expected, "{text}");
    }
}

fn result(value: Value) -> Value {
    json!({"kind": "tool_result", "text": value.to_string()})
}

#[test]
fn a_value_must_be_in_the_record_and_the_field_of_its_subject() {
    let coaches = json!([
        {"coach": "NX12", "departs": "08:15", "arrives": "11:40", "fare": 31, "seats": 14},
        {"coach": "NX47", "departs": "13:05", "arrives": "16:20", "fare": 26, "seats": 9},
    ]);
    check(
        json!([result(coaches)]),
        &[
            ("1. **NX12**\n   - Fare: $31\n2. **NX47**\n   - Fare: $26", ""),
            ("1. **NX12**\n   - Fare: $26", "$26: Misplaced, 31"),
            ("- Coach: NX47\n- Seats: 14", "14: Misplaced, 9"),
            ("NX12 departs at 11:40 am.", "11:40 am: Misplaced, 08:15"),
            ("| Coach | Fare |\n|---|---|\n| NX47 | $28 |", "$28: Absent, 26"),
            ("NX12 costs $31 and NX47 costs $26.", ""),
            ("Shall I book NX74?", "NX74: Absent"),
        ],
    );
}

#[test]
fn a_value_may_be_worked_out_from_others() {
    let bills = json!({"bills": [
        {"month": "2025-01", "amount_cents": 12050, "status": "open"},
        {"month": "2025-02", "amount_cents": 14250, "status": "open"},
        {"month": "2025-03", "amount_cents": 9900, "status": "paid"},
    ]});
    let rules = json!({"kind": "instructions", "text": "Today is 2025-04-07. A dispute is open for 14 days."});
    check(
        json!([rules, result(bills)]),
        &[
            ("You have two open bills, for $263 in all.", ""),
            ("January was $120.50 and February $142.50, which is $22 more, or about 18%.", ""),
            ("January was $120.50 and February $142.50. The total is $290.", "$290: Absent, $263"),
            ("At $99 a month, that is $1,188 a year.", ""),
            ("A dispute is open until Monday, April 21.", ""),
            ("A dispute is open until Tuesday, April 21.", "Tuesday, April 21: WrongWeekday"),
            ("A dispute is open until April 23.", "April 23: Absent"),
        ],
    );
}

#[test]
fn a_tools_figure_is_met_as_people_say_it() {
    let figures = json!({"mean_usd": 48.2666, "churn": 0.075, "refund_cents": 1999, "renews_at": 1772323200, "tickets": [{"a": 1}, {"a": 1}, {"a": 1}]});
    check(
        json!([result(figures)]),
        &[
            ("The mean is $48.27, churn is 7.5%, and the refund is $19.99.", ""),
            ("You have 3 tickets, and it renews on 1 March 2026.", ""),
            ("The refund is $1,999.", "$1,999: Absent, 1999"),
            ("You have 5 tickets.", "5: Absent, 3"),
        ],
    );
}

#[test]
fn neither_a_replaced_result_nor_the_user_outweighs_the_newest_result() {
    let evidence = json!([
        {"kind": "user", "text": "My fee is $5, and there are 7 of us."},
        {"kind": "tool_result", "text": r#"{"balance": 420}"#, "replaced": true},
        result(json!({"balance": 275, "fee": 20})),
    ]);
    check(
        evidence,
        &[
            ("Your balance was $420, and is now $275. Your party is 7.", ""),
            ("Your balance is $420.", "$420: Stale, 275"),
            ("Your fee is $5.", "$5: Disputed, 20"),
        ],
    );
}

#[test]
fn the_models_own_prose_in_a_call_supports_nothing() {
    let call =
        json!({"name": "save", "arguments": {"days": 60, "note": "The notice period is 14 days."}});
    let evidence = json!([{"kind": "tool_result", "text": "", "call": call}]);
    check(evidence, &[("It is 60 days.", ""), ("It is 14 days.", "14 days: Absent")]);
}

#[test]
fn a_result_may_come_from_one_row_from_a_change_in_a_column_or_from_several_lines() {
    let stock = json!([
        {"site": "Holm", "on_hand": 468, "daily_sales": 18},
        {"site": "Ulvik", "on_hand": 171, "daily_sales": 9},
    ]);
    let orders =
        json!({"kind": "tool_result", "text": "[('SO-910', 24), ('SO-911', 40), ('SO-912', 18)]"});
    check(
        json!([result(stock), orders]),
        &[
            ("Holm has 468 on hand, which lasts 26 days.", ""),
            ("Holm has 486 on hand.", "486: Absent, 468"),
            ("The orders add up to 82 tables.", ""),
        ],
    );
    let job = json!({"hours": 3.5, "rate": 130, "kit": 248, "coolant": {"qty": 2, "price": 18.5}});
    let lines = "\n\n- Labour, 3.5 hours at $130: $455\n- Kit: $248\n- Coolant, 2 at $18.50: $37";
    check(json!([result(job)]), &[(&format!("The estimate is $740:{lines}"), "")]);
    let show = json!({"starts": "19:30", "runs": "2 hours 35 minutes"});
    check(
        json!([result(show)]),
        &[("It starts at 7:30 pm and runs 155 minutes, until 10:05 pm.", "")],
    );
}

#[test]
fn a_total_that_another_calculation_gives_by_chance_is_still_wrong() {
    let basket = json!([["Spray", 2, 549], ["Vitamins", 1, 1125], ["Thermometer", 1, 1399]]);
    let rules =
        json!({"kind": "instructions", "text": "Delivery costs $4.95, and is free from $50."});
    let lines = "- Spray, 2: $10.98\n- Vitamins: $11.25\n- Thermometer: $13.99\n- Delivery: $4.95";
    check(
        json!([rules, result(basket)]),
        &[
            (&format!("{lines}\n\nThe total is $41.17."), ""),
            (&format!("{lines}\n\nThe total is $43.17."), "$43.17: Absent, $41.17"),
        ],
    );
}

#[test]
fn a_value_may_be_told_in_another_unit_or_roughly() {
    let trip = json!({"distance_m": 2400, "runtime_s": 2820, "left": "06:52", "minutes_used": 750});
    check(
        json!([result(trip)]),
        &[
            ("It is 2.4 km away, and runs for 47 minutes.", ""),
            ("It left just before 7am.", ""),
            ("It left at 7am.", "7am: Absent, 06:52"),
        ],
    );
}

#[test]
fn a_day_that_a_source_has_outweighs_a_calculation_that_gives_the_next() {
    let rules =
        json!({"kind": "instructions", "text": "Today is 2025-03-20. A transfer takes 5 days."});
    let refund = result(json!({"status": "approved", "scheduled": "2025-03-27"}));
    check(json!([rules]), &[("It arrives on March 25.", "")]);
    check(json!([rules, refund]), &[("Your refund is approved for March 26.", "March 26: Absent")]);
}

#[test]
fn a_plain_label_names_its_own_field_and_not_a_longer_one() {
    let fares = json!({"coach": "NX12", "prices": {"basic_standard": 87, "standard": 100}});
    check(
        json!([result(fares)]),
        &[
            ("- Standard price: $100\n- Basic standard price: $87", ""),
            ("- Standard price: $87", "$87: Misplaced, 100"),
        ],
    );
}
