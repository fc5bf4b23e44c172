//! Finds the markers in a text, such as `[2]` or `[kb-4471]`, and the sources that they name.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use veriqueue_model::{Evidence, Span};
use veriqueue_text::SpanCursor;

/// Such a number in brackets is a year, unless a source has it as its name.
const YEARS: Range<u16> = 1500..2100;

/// Code, which cites nothing, or a pair of brackets with the address of a link if one follows.
static BRACKETS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?s)```.*?```|`[^`\n]*`|[\[【]([^\[\]【】\n]{1,200})[\]】](?:\(([^()\s]+)\))?")
});
/// The words that may stand before a source's number or id.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(?:\^|#|(?:source|src|ref|document|doc|passage|context|chunk|cite)s?[ :#_-]*)")
});
static RANGE: LazyLock<Regex> = LazyLock::new(|| regex(r"^([0-9]{1,2}) ?[-–] ?([0-9]{1,2})$"));
/// `2` or `kb-4471`, and not `sic` or `x`.
static ID: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^[\w.:/#-]*[0-9][\w.:/#-]*$|^\w+[_.:/-]\w[\w.:/-]*$"));
/// How one source that holds several passages numbers them.
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?mi)^\s*(?:\[([^\[\]\n]{1,60})\]|(?:source|document|passage) ([0-9]+):)")
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub(super) struct Marker {
    pub span: Span,
    /// Positions in the evidence.
    pub sources: Vec<usize>,
    /// Whether it names a source that the evidence lacks, perhaps beside some that it has.
    pub is_unknown: bool,
}

pub(super) fn find_markers(text: &str, evidence: &[Evidence]) -> Vec<Marker> {
    let names = Names::of(evidence);
    let mut spans = SpanCursor::new(text);
    let mut markers = Vec::new();
    for found in BRACKETS.captures_iter(text) {
        // Code matches without this group.
        let Some(inside) = found.get(1) else { continue };
        let inside = inside.as_str().to_lowercase();
        let address = found.get(2).map(|address| address.as_str().to_lowercase());
        let cited = match address.as_ref().and_then(|address| names.0.get(address)) {
            Some(linked) => vec![Some(linked)],
            None => names.cited_by(&inside),
        };
        // The words of a link, such as a file's name, are no marker unless they are a number.
        let is_plain_link = address.is_some() && inside.parse::<u16>().is_err();
        let is_unknown = cited.contains(&None) && !is_plain_link;
        let sources: Vec<_> = cited.into_iter().flatten().flatten().copied().collect();
        if is_unknown || !sources.is_empty() {
            let span = spans.span(found.get_match().range());
            markers.push(Marker { span, sources, is_unknown });
        }
    }
    markers
}

/// All that the sources can be called, in lower case. Parts of one document may share a name.
struct Names(HashMap<String, Vec<usize>>);

impl Names {
    fn of(evidence: &[Evidence]) -> Self {
        let mut names = HashMap::<_, Vec<_>>::new();
        let mut by_position = Vec::new();
        // Nobody numbers the system prompt or the user's turns among the sources.
        let citable = evidence.iter().enumerate().filter(|(_, source)| source.is_retrieved());
        for (position, (index, source)) in (1_usize..).zip(citable) {
            let Evidence { id, title, url, text, .. } = source;
            if text.trim().is_empty() {
                continue;
            }
            by_position.push((position, index));
            let labels = [id, title, url].into_iter().flatten().map(String::as_str);
            let numbered = NUMBERED.captures_iter(text).map(|found| found.extract::<1>().1[0]);
            for name in labels.chain(numbered) {
                names.entry(name.trim().to_lowercase()).or_default().push(index);
            }
        }
        // Where the sources are numbered from 0 or 1 already, a position could name the wrong one.
        if !names.contains_key("0") && !names.contains_key("1") {
            for (position, index) in by_position {
                names.entry(position.to_string()).or_insert(vec![index]);
            }
        }
        Self(names)
    }

    /// For each name within a pair of brackets, its sources, or `None` if it has none.
    fn cited_by(&self, inside: &str) -> Vec<Option<&Vec<usize>>> {
        if let Some(sources) = self.0.get(inside.trim()) {
            return vec![Some(sources)];
        }
        let mut cited = Vec::new();
        for part in inside.split([',', ';']).map(str::trim) {
            let name = LEAD.replace(part, "");
            let is_year = name.parse().is_ok_and(|number: u16| YEARS.contains(&number));
            if let Some(sources) = self.0.get(part).or(self.0.get(&*name)) {
                cited.push(Some(sources));
            } else if let Some((_, ends)) = RANGE.captures(&name).map(|found| found.extract()) {
                let [first, last] = ends.map(|end| end.parse::<u8>().unwrap_or_default());
                cited.extend((first..=last).map(|number| self.0.get(&number.to_string())));
            } else if ID.is_match(&name) && !is_year {
                cited.push(None);
            }
        }
        cited
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(text: &str, evidence: serde_json::Value) -> Vec<Marker> {
        let source = |source: &serde_json::Value| match source.as_str() {
            Some(text) => Evidence::document(text),
            None => serde_json::from_value(source.clone()).unwrap(),
        };
        find_markers(text, &Vec::from_iter(evidence.as_array().unwrap().iter().map(source)))
    }

    #[test]
    fn a_marker_names_a_source_by_position_id_title_or_address() {
        let named = json!([{"text": "a", "id": "KB-4471", "url": "https://x.example/a"}, {"text": "b", "title": "Fares, 2026"}, "c"]);
        let numbered = json!([{"text": "a", "id": "0"}, {"text": "b", "id": "1"}]);
        let joined = json!(["[1] a\n[2] b"]);
        let cases = [
            ("[2] [^3] 【1】 [Source 2] [doc3] [[1]]", &named, "1 2 0 1 2 0"),
            (
                "[kb-4471] [source: kb-4471] [Fares, 2026] [see](https://x.example/a)",
                &named,
                "0 0 1 0",
            ),
            ("[1, 3] [1-3] [1][2]", &named, "02 012 0 1"),
            ("[4] [0] [kb-4472] [kb-fares] [2, 9] [7](https://y.example)", &named, "? ? ? ? 1? ?"),
            ("[sic] [x] [ ] [1998] [a.pdf](https://y.example) `a[9]` ```\nb[9]\n```", &named, ""),
            ("[0] [1] [2]", &numbered, "0 1 ?"),
            ("[1] [2] [3]", &joined, "0 0 ?"),
            ("[1] [2] [3]", &json!([{"kind": "instructions", "text": "a"}, "b", "c"]), "1 2 ?"),
        ];
        for (text, evidence, expected) in cases {
            let show = |it: Marker| {
                String::from_iter(it.sources.iter().map(usize::to_string))
                    + if it.is_unknown { "?" } else { "" }
            };
            assert_eq!(
                Vec::from_iter(read(text, evidence.clone()).into_iter().map(show)).join(" "),
                expected,
                "{text}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_markers_span_is_its_place_in_the_text(text in "[é🙂 `,(\\[\\]【】1-3-]{0,40}") {
            for Marker { span, .. } in read(&text, json!(["a", "b"])) {
                prop_assert_eq!(String::from_iter(text.chars().take(span.end).skip(span.start)), span.text);
            }
        }
    }
}
