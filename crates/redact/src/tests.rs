use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use veriqueue_model::{Job, Span};

use crate::{RedactedJob, Rule};

fn rules() -> Vec<Rule> {
    let rules = json!([
        "email", "phone", "iban", "card",
        {"key": "last_name"}, {"key": "name"}, {"key": "address"}, {"pattern": "MRN-[0-9]{6}"},
    ]);
    serde_json::from_value(rules).unwrap()
}

fn redacted(job: Value) -> RedactedJob {
    RedactedJob::new(&serde_json::from_value::<Job>(job).unwrap(), &[], &rules())
}

/// Each case is a text, and what is left of it beside this source.
#[track_caller]
fn check(source: &str, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (text, expected) in cases {
        let found = redacted(json!({"text": text, "evidence": [{"text": source}]})).job.text;
        if found != *expected {
            wrong.push(format!("{text} became {found}, beside {source}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn values_are_found_by_their_shape() {
    check(
        "",
        &[
            ("Write to ann.o'neil+x@mail.example.com.", "Write to <EMAIL_1>."),
            ("请联系ann@example.com谢谢", "请联系<EMAIL_1>谢谢"),
            ("Card 4111 1111 1111 1111 12/29 123", "Card <CARD_1> 12/29 123"),
            ("Amex 3782-822463-10005.", "Amex <CARD_1>."),
            ("Pay DE89 3704 0044 0532 0130 00 by May", "Pay <IBAN_1> by May"),
            ("iban=gb82west12345698765432&x=1", "iban=<IBAN_1>&x=1"),
            ("Ring +44 20 7946 0958 24 hours a day", "Ring <PHONE_1> 24 hours a day"),
            ("(415) 555-2671 or 415.555.2671", "<PHONE_1> or <PHONE_1>"),
            ("Au 06 12 34 56 78, ou 030/12345678.", "Au <PHONE_1>, ou <PHONE_2>."),
            (r#"{"mobile": "612345678"}"#, r#"{"mobile": "<PHONE_1>"}"#),
            ("Mistyped: +44 20 7946 095", "Mistyped: <PHONE_1>"),
            ("See MRN-004217.", "See <VALUE_1>."),
        ],
    );
}

#[test]
fn amounts_dates_and_ids_are_left_alone() {
    let texts = [
        "It cost $1,234,567.89 on 2030-05-17 09:30, or 01.02.2030 10:15.",
        "Order 4111111111111112 at 1700000000004, up +12.345678 or 0.4111111111111111.",
        "Flights HAT136 and UA2024 leave at 06:00:00 from gates 01 to 09.",
        "Call on 2030-05-17 about seats 12 14 16 18 20 22 24 26 28 30 32.",
        "Use @mention, and DE89 3704 0044 0532 0130 02.",
    ];
    check("", &texts.map(|text| (text, text)));
}

#[test]
fn a_value_keeps_its_placeholder_in_any_spelling_and_a_wrong_one_gets_another() {
    check(
        r#"{"last_name": "M\u00fcller", "email": "ann.lee@example.com", "tel": "+49 30 901820",
            "card": 4111111111111111, "iban": "DE89370400440532013000", "file": "MRN-004217"}"#,
        &[
            ("MÜLLER, Mu\u{308}ller, muller_7", "<LAST_NAME_1>, <LAST_NAME_1>, <LAST_NAME_1>_7"),
            ("M%C3%BCller, M&uuml;ller", "<LAST_NAME_1>, <LAST_NAME_1>"),
            (r"\\nM\\u00FCller", r"\\n<LAST_NAME_1>"),
            ("Ann.Lee@EXAMPLE.com, ann.lee%40example.com", "<EMAIL_1>, <EMAIL_1>"),
            ("annlee@example.com", "<EMAIL_2>"),
            ("030 901820, 0049 30 901820, +49 (0)30 901820", "<PHONE_1>, <PHONE_1>, <PHONE_1>"),
            ("4111-1111-1111-1111, 4111\u{a0}1111\u{a0}1111\u{a0}1111", "<CARD_1>, <CARD_1>"),
            ("４１１１ １１１１ １１１１ １１１１, 4111/1111/1111/1111", "<CARD_1>, <CARD_1>"),
            ("4111 1111 1111 1112", "<CARD_2>"),
            ("de89 3704 0044 0532 0130 00", "<IBAN_1>"),
            ("DE89 3704 0044 0532 0130 01 now", "<IBAN_2> now"),
            ("mrn 004217", "<VALUE_1>"),
            ("Keep <EMAIL_1> for ann.lee@example.com", "Keep <EMAIL_1> for <EMAIL_2>"),
        ],
    );
}

#[test]
fn a_key_is_found_however_a_source_writes_its_records() {
    for source in [
        r#"{"user": {"lastName": "Okafor"}}"#,
        r#"{"result": "{\"last_name\": \"Okafor\"}"}"#,
        r#"{"last_name": ["Okafor"]}"#,
        r#"{"last_name": "Okafor"#,
        "User(id=7, last_name='Okafor')",
        "{'last_name': 'Okafor', 'age': 7}",
        "- **Last name:** Okafor\n- **Age:** 7",
        "Last name: Okafor. She ordered a kettle.",
        "last_name=Okafor&age=7",
        "Last name: [Okafor](https://example.com/7)",
        "<user><LastName>Okafor</LastName></user>",
        "id,city,last_name\n7,\"Leeds, UK\",Okafor",
        "| Last name | Age |\n|---|---|\n| Okafor | 7 |",
        "| Field | Value |\n|---|---|\n| Last name | Okafor |\n| Age | 7 |",
    ] {
        let found =
            redacted(json!({"text": "She is Ms Okafor, age 7.", "evidence": [{"text": source}]}));
        assert!(!json!(found.job).to_string().contains("Okafor"), "{source}");
        assert!(
            found.job.text.starts_with("She is Ms <") && found.job.text.ends_with("age 7."),
            "{source}"
        );
    }
}

#[test]
fn each_word_of_a_name_is_hidden_however_its_field_is_cased_or_called() {
    for source in [
        r#"{"name":"bartholomew higgins"}"#,
        r#"{"name":"Bartholomew higgins"}"#,
        r#"{"name":"HIGGINS, bartholomew"}"#,
        r#"{"name":"bartholomew higgins-lee"}"#,
        r#"{"customerName":"bartholomew higgins"}"#,
        r#"{"first_name":"bartholomew","FAMILY-NAME":"higgins"}"#,
        "Customer name: bartholomew higgins",
        "<fullName>bartholomew higgins</fullName>",
        "<name>bartholomew higgins</name>",
        "first_name,topic,familyName\nann,new name,lee\nbartholomew,refund,higgins",
    ] {
        let text = "Hi Bartholomew. Mr Higgins, this is bartholomew.";
        let found = redacted(json!({"text": text, "evidence": [{"text": source}]}));
        let sent = json!(found.job).to_string().to_lowercase();
        assert!(!sent.contains("bartholomew") && !sent.contains("higgins"), "{source}: {sent}");
        assert!(found.job.text.contains(", this is <NAME_"), "{source}: {sent}");
    }
    let job = json!({"text": "Hi Yuki", "metadata": {"customerName": "yuki tanaka"}});
    assert_eq!(redacted(job).job.text, "Hi <NAME_1>");
    check(r#"{"hostname": "kettle"}"#, &[("A kettle.", "A kettle.")]);
}

#[test]
fn a_short_name_is_replaced_only_where_it_is_a_word() {
    check(
        r#"{"name": "Isa Nguyen", "last_name": "王", "address": {"street": "12 Main St"}}"#,
        &[
            ("Dear Isa, this is a visa.", "Dear <NAME_1>, this is a visa."),
            (r"CORP\nguyen and isaNguyen", r"CORP\<NAME_2> and <NAME_1><NAME_2>"),
            ("王先生 of 12 main st.", "<LAST_NAME_1>先生 of <ADDRESS_1>."),
        ],
    );
    check(
        r#"{"name": "Li Lindqvist"}"#,
        &[("Li, of the Lindqvists, is ill.", "<NAME_1>, of the <NAME_2>s, is ill.")],
    );
    let schema =
        r#"{"last_name": {"type": "string", "description": "The Family name"}, "name": null}"#;
    check(schema, &[("The string is null.", "The string is null.")]);
}

#[test]
fn a_rewritten_text_gets_its_values_back_as_they_were_spelt() {
    let text = "Will will pay from 4111-1111-1111-1111.";
    let job = redacted(
        json!({"text": text, "name": "Will", "evidence": [{"text": r"To ann\u0040example.com"}]}),
    );
    let rewritten = "<NAME_1> <NAME_1> not pay from [CARD_1], but write to EMAIL_1.";
    assert_eq!(
        job.restore_rewritten(rewritten, &job.text(text)),
        "Will will not pay from 4111-1111-1111-1111, but write to ann@example.com."
    );
}

#[test]
fn a_finding_of_the_local_judge_gives_no_part_of_a_value_away() {
    let text = "We wrote to ann.okafor@example.com today.";
    let job = redacted(json!({"text": text, "evidence": [{"text": "Card 4111 1111 1111 1111"}]}));
    let finding = json!({
        "check": "grounding", "kind": "HIGH_RISK", "severity": "major",
        "explanation": "No source mentions Okafor today, only 4111.",
        "span": {"start": 3, "end": 15, "text": "wrote to ann"},
        "against": {"source": "evidence", "index": 0, "start": 5, "end": 9, "text": "4111"},
    });
    let shown =
        job.findings(&[serde_json::from_value(finding).unwrap()], &job.text(text)).remove(0);
    assert_eq!(shown.explanation, "No source mentions … today, only ….");
    assert_eq!(shown.span.text, "wrote to <EMAIL_1>");
    assert_eq!(shown.against.unwrap().span.text, "<CARD_1>");
}

#[test]
fn a_rule_that_cannot_be_used_says_why() {
    for (rule, cause) in [
        (json!("emails"), r#"cannot use "emails""#),
        (json!({"key": "a", "pattern": "b"}), "cannot use"),
        (json!({"key": " "}), "no name"),
        (json!({"pattern": "("}), "unclosed group"),
        (json!({"pattern": "x*"}), "no characters"),
    ] {
        let error = serde_json::from_value::<Rule>(rule).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_passage_of_a_redacted_text_is_restored_to_one_that_slices_the_original(
        text in r#"(a@b\.cd|Zoë|name: ?|4111 1111 1111 1111|\\u00e9|%C3|&amp;|[ﬁ½🙂é桥 \n"'\\\[\]{}|,+0-9]){0,30}"#,
        cuts in prop::array::uniform2(0.0..1.0),
    ) {
        static RULES: std::sync::LazyLock<Vec<Rule>> = std::sync::LazyLock::new(rules);
        let job = Job { text: text.clone(), ..Job::default() };
        let redacted = RedactedJob::new(&job, &[], &RULES).text(&text);
        let length = redacted.text.chars().count();
        let whole = Span { start: 0, end: length, text: String::new() };
        prop_assert_eq!(&redacted.restore_span(&whole).text, &text);

        let mut ends = cuts.map(|cut| (cut * length as f64) as usize);
        ends.sort_unstable();
        let part = Span { start: ends[0], end: ends[1], text: String::new() };
        let original = redacted.restore_span(&part);
        prop_assert_eq!(original.text.chars().count(), original.end - original.start);
        let again = redacted.redact_span(&original);
        prop_assert!(again.start <= part.start && part.end <= again.end);
        prop_assert_eq!(redacted.restore_span(&again), original);
    }
}
