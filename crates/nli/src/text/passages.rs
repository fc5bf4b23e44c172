//! Cuts evidence, prose, tables or JSON, into passages short enough to be picked one by one.

use veriqueue_core::text::sentences;

use super::tables::{self, Line};
use super::{Language, json};

/// About 90 words. Longer sentences are mostly transcripts and lists that lack full stops.
pub const PIECE_BYTES: usize = 500;

pub struct Passage<'a> {
    /// The source's own characters.
    pub quote: &'a str,
    /// What the model reads.
    pub plain: String,
    /// A table's row or a small JSON object, which is whole without its neighbours.
    pub is_record: bool,
}

pub fn passages(source: &str, language: Language) -> Vec<Passage<'_>> {
    let mut passages = json::passages(source).unwrap_or_else(|| prose(source));
    passages
        .iter_mut()
        .for_each(|passage| passage.plain = language.in_one_notation(&passage.plain));
    passages
}

/// A passage for each sentence, and for each row of a table.
pub fn prose(text: &str) -> Vec<Passage<'_>> {
    let lines: Vec<_> = sentences(text).iter().map(|line| (line.text(text), None)).collect();
    let mut passages = Vec::new();
    for (&(quote, _), line) in lines.iter().zip(tables::read(&lines)) {
        match line {
            Line::Rule | Line::Header(_) => {}
            Line::Prose => passages.extend(pieces(quote).map(|quote| Passage {
                quote,
                plain: quote.into(),
                is_record: false,
            })),
            Line::Rows(rows) => {
                for row in rows {
                    let record = row.record();
                    passages.extend(pieces(&record).map(|part| Passage {
                        quote,
                        plain: part.into(),
                        is_record: true,
                    }));
                }
            }
        }
    }
    passages
}

/// A sentence, whole if it is of a usual length, else in pieces that end at a comma or a space.
pub fn pieces(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut end = rest.len();
        if end > PIECE_BYTES {
            let even = rest.floor_char_boundary(end / end.div_ceil(PIECE_BYTES));
            let last = |mark| rest[..even].rfind(mark).filter(|at| *at > even / 2);
            end = last(", ").or_else(|| last(" ")).map_or(even, |at| at + 1);
        }
        let piece = rest[..end].trim_end();
        rest = rest[end..].trim_start();
        (end > 0).then_some(piece)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::text::claims;

    #[test]
    fn json_is_read_as_labelled_values_in_its_own_order() {
        let json = r#"{"name": "Lark", "has": {"outdoorSeats": true, "WiFi": false, "music": null},
            "reviews": [{"text": "Good. Caf\u00e9 too."}]}"#;
        let found = passages(json, Language::English);
        let found: Vec<_> = found.iter().map(|found| (found.plain.as_str(), found.quote)).collect();
        let expected = [
            ("name: Lark", "Lark"),
            ("has outdoor seats: yes", "true"),
            ("no has wifi", "false"),
            ("text: Good.", "Good."),
            ("Café too.", r#""Good. Caf\u00e9 too.""#),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_record_keeps_its_values_together_in_any_notation() {
        let sources = [
            r#"[{"plan": "Ann's", "seats": 10, "trial": false}]"#,
            r#"[{'plan': "Ann's", 'seats': 10, 'trial': False, 'note': None}]"#,
            "| plan | seats | trial |\n|---|--:|---|\n| **Ann's** | 10 | ❌ |",
            "plan | seats | trial\n--- | --- | ---\nAnn's | 10 | no",
            "<tr><th>plan</th><th>seats</th><th>trial</th></tr>\n<tr><td>Ann's<td>10<td>no</tr>",
        ];
        for source in sources {
            let [found] = &passages(source, Language::English)[..] else { panic!("{source}") };
            assert_eq!(found.plain, "plan: Ann's, seats: 10, no trial");
            assert!(source.contains(found.quote));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Config::default() })]

        #[test]
        fn pieces_are_short_and_lose_nothing(text in "[a桥🙂]([a桥🙂]{0,90}|, | ){0,60}") {
            let found: Vec<_> = pieces(&text).collect();
            prop_assert!(found.iter().all(|piece| piece.len() <= PIECE_BYTES));
            prop_assert_eq!(found.concat().replace(' ', ""), text.replace(' ', ""));
        }

        #[test]
        fn every_quote_is_in_its_source(text in "([aB1é桥İ.,:?*#\\[\\]{}()<>|'\"\0 \n-]|Step |passage |not say ){0,80}") {
            for language in [Language::English, Language::Any] {
                let quotes = claims(&text, language).into_iter().flatten().map(|claim| claim.quote);
                for quote in quotes.chain(passages(&text, language).into_iter().map(|passage| passage.quote)) {
                    prop_assert!(!quote.is_empty() && text.contains(quote));
                }
            }
        }
    }
}
