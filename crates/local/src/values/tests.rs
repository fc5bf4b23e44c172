use proptest::prelude::*;

use super::*;
use crate::language::Language;

const GERMAN: Language = Language::Other { has_decimal_comma: true };

fn values(text: &str, language: Language) -> Vec<Value> {
    let mentions = scan(text, language).into_iter().map(|mention| mention.value);
    mentions.collect()
}

/// Whether each value that is plainly stated in `said` is supported by one in `source`.
fn is_met(said: &str, source: &str, language: Language) -> bool {
    let source = values(source, language);
    let mut said = values(said, language);
    said.retain(|value| !value.is_implied());
    assert!(!said.is_empty(), "no value was found");
    said.iter().all(|value| source.iter().any(|other| value.is_met_by(other)))
}

#[test]
fn one_value_is_met_by_its_other_notations() {
    let cases = [
        ("$1.2k", "USD 1,200.00"),
        ("1.5 million", "one million five hundred thousand"),
        ("twenty-five or a hundred and six", "25 or 106"),
        ("three and a half percent", "3.5 %"),
        ("$48.27", "48.26666 dollars"),
        ("40 cents", "$0.40"),
        ("about 1,200 people", "1,187 people"),
        ("over 5 km", "3.4 miles"),
        ("one hour", "60 minutes"),
        ("30 minutes", "half an hour"),
        ("a two-year term", "24 months"),
        ("3 to 5 business days", "three days or five days"),
        ("6-10 PM", "18:00 until 22:00"),
        ("noon", "12:00:00"),
        ("Tuesday, March 10th at 2:30 p.m.", "2026-03-10T14:30:00+01:00"),
        ("10-12 May", "May 10 and 12, 2024"),
        ("4/3/2025", "3 April 2025"),
        ("in 2026, on the 10th", "2026-03-10"),
        ("flat 4C", "JC-4C"),
        ("voucher 7504069", "voucher_7504069"),
        ("the card ending in 0934", "4111111111110934"),
        ("www.example.org", "https://example.org/help/"),
    ];
    for (said, source) in cases {
        assert!(is_met(said, source, Language::English), "{said} | {source}");
    }
}

#[test]
fn a_value_is_not_met_by_one_that_only_looks_like_it() {
    let cases = [
        ("$3.2 billion", "$3,200,000"),
        ("$40", "€40"),
        ("$5", "5 passengers"),
        ("4 stars", "3.5 stars"),
        ("1,200 people", "1,187 people"),
        ("two years", "18 months"),
        ("5 am", "17:00"),
        ("1 am", "2026-03-10T14:30:00+01:00"),
        ("May 29", "2024-05-28"),
        ("28 May 2025", "2024-05-28"),
        ("GL-2290547", "GL-2290457"),
        ("7702-1158", "7702-1185"),
        ("https://example.org/reset/v2", "https://example.org/reset"),
        ("https://example.org.uk", "https://example.org"),
        ("ann@example.org", "anne@example.org"),
    ];
    for (said, source) in cases {
        assert!(!is_met(said, source, Language::English), "{said} | {source}");
    }
}

#[test]
fn a_decimal_comma_is_read_as_its_language_means_it() {
    assert!(is_met("1.200,50 €", "1 200,5 Euro", GERMAN));
    assert!(!is_met("9,99 €", "Standard 4,99 €, Express 14,99 €", GERMAN));
    assert!(!is_met("1,250 Euro", "1.250 Euro", GERMAN));
    assert!(is_met("1,250 euros", "€1250", Language::English));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn values_lie_apart_in_their_text_and_each_is_found_where_it_is_filed(
        text in "([0-9]{1,4}|[-:/.,$€%@ TＫ３é橋]| May | pm| million|twenty|www\\.a| to ){0,24}",
        language in prop::sample::select(vec![Language::English, GERMAN]),
    ) {
        let mut end = 0;
        for Mention { bytes, value } in scan(&text, language) {
            prop_assert!(end <= bytes.start && text.get(bytes.clone()).is_some_and(|it| !it.is_empty()));
            end = bytes.end;
            prop_assert!(value.is_met_by(&value));
            let is_probed = |at: &f64| value.probes().iter().any(|(least, most)| (least..=most).contains(&at));
            prop_assert!(value.positions().iter().any(is_probed), "{value:?}");
        }
    }
}
