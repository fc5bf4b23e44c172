//! Words and claims, told by letters, digits and punctuation alone.

use super::claims::Claim;
use super::markup::{Unmarked, unmarked};
use super::{Kind, Language, Role, Word};

/// Words that agree this far are taken for forms of one word.
const STEM_LETTERS: usize = 5;
/// A heading or lead-in of up to this many bytes may only name a topic.
const LEAD_IN_BYTES: usize = 48;

/// A script that sets no spaces is read two characters at a time.
pub fn words(text: &str) -> Vec<Word> {
    let token = pattern!({
        let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー";
        let number = r"[0-9０-９]+(?:[.,'’ \u{a0}\u{202f}][0-9]{3}(?-u:\b))*(?:[.,][0-9]+)?";
        format!(r"({number})|([{unspaced}]+)|[\pL\pM--[{unspaced}]]{{3,}}")
    });
    let mut words = Vec::new();
    for found in token.captures_iter(text) {
        let (bytes, token) = (found.get_match().range(), &found[0]);
        if found.get(1).is_some() {
            // The zeros of `17:00` are no figure.
            let key = Some(number(token)).filter(|key| key != "0" || token.len() == 1);
            words.extend(key.map(|key| Word { bytes, key, kind: Kind::Number }));
        } else if found.get(2).is_some() {
            let edges: Vec<_> =
                token.char_indices().map(|(at, _)| at).chain([token.len()]).collect();
            words.extend(edges.windows(edges.len().min(3)).map(|edges| {
                let (start, end) = (edges[0], edges[edges.len() - 1]);
                let bytes = bytes.start + start..bytes.start + end;
                Word { bytes, key: token[start..end].into(), kind: Kind::Term }
            }));
        } else {
            let key = token.to_lowercase().chars().take(STEM_LETTERS).collect();
            words.push(Word { bytes, key, kind: Kind::Term });
        }
    }
    words
}

/// `1.200,50`, `1 200,5` and `1,200.50` are all `1200.5`: a mark before three digits groups them.
fn number(token: &str) -> String {
    let narrow = |digit| match digit {
        '０'..='９' => char::from(b'0' + (u32::from(digit) - u32::from('０')) as u8),
        other => other,
    };
    let token: String = token.chars().map(narrow).collect();
    let mut groups = token.split(|c: char| !c.is_ascii_digit());
    let whole = groups.next().unwrap_or_default().to_owned();
    let digits = groups
        .fold(whole, |digits, group| digits + if group.len() == 3 { "" } else { "." } + group);
    digits.parse::<f64>().map_or(digits, |value| value.to_string())
}

/// A sentence is one claim. Only its punctuation and mark-up can excuse it from needing support.
pub fn in_sentence<'a>(quote: &'a str, sentence: &str) -> Vec<Claim<'a>> {
    let Unmarked { text, leads_in, .. } = unmarked(sentence, Language::Any);
    let leads_in = leads_in || text.ends_with('：');
    let role = match () {
        () if text.ends_with(['?', '？', '؟']) => Role::Question,
        () if leads_in && text.len() <= LEAD_IN_BYTES => Role::Aside,
        () => Role::Assertion,
    };
    let claim = Claim { leads_in, ..Claim::in_any_language(quote, &text, role) };
    Vec::from_iter(text.contains(char::is_alphanumeric).then_some(claim))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn local_ways_to_write_a_figure_have_the_same_key() {
        let keys = |text| Language::Any.keys(text);
        for (a, b) in [
            ("1.200,50 €", "1,200.5"),
            ("1\u{202f}200,50", "1'200.50"),
            ("17:00", "17 h"),
            ("３０", "30"),
            ("Lieferungen", "Lieferung"),
        ] {
            assert_eq!(keys(a), keys(b), "{a}");
        }
        assert_ne!(keys("2,5"), keys("25"));
        assert_eq!(keys("停车费1,200元"), ["停车", "车费", "1200", "元"].map(String::from).into());
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Config::default() })]

        #[test]
        fn every_word_is_a_stretch_of_its_text(text in "[aİß0１桥のー🙂.,' \u{202f}]{0,60}") {
            prop_assert!(words(&text).into_iter().all(|word| text.get(word.bytes).is_some()));
        }
    }
}
