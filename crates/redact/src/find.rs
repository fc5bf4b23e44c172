//! Finds the values that can be told by their shape.

mod account;
mod phone;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::regex;
use crate::rule::RuleKind;

/// Other scripts put no space before an address, so their letters are not taken for a part of it.
static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
    let letter = r"\p{Latin}\p{Greek}\p{Cyrillic}\p{M}0-9";
    regex(&format!(r"[{letter}][{letter}._+'-]*@[{letter}-]+(?:\.[{letter}-]*[{letter}])+"))
});

/// The place of a value that has the shape of its kind.
pub(crate) struct ShapeMatch {
    pub bytes: Range<usize>,
    /// It has the shape of a card number or an IBAN, but not its checksum.
    pub fails_checksum: bool,
    /// Other digits for the same phone number, such as those without its country's code.
    pub other_forms: Vec<String>,
}

impl ShapeMatch {
    fn at(bytes: Range<usize>) -> Self {
        Self { bytes, fails_checksum: false, other_forms: Vec::new() }
    }
}

pub(crate) fn by_shape(kind: &RuleKind, text: &str) -> Vec<ShapeMatch> {
    let matches =
        |regex: &Regex| regex.find_iter(text).map(|found| ShapeMatch::at(found.range())).collect();
    match kind {
        RuleKind::Email => matches(&EMAIL),
        RuleKind::Phone => phone::numbers(text),
        RuleKind::Iban => account::ibans(text),
        RuleKind::Card => account::cards(text),
        RuleKind::Pattern(pattern) => matches(pattern),
        RuleKind::Key(_) => Vec::new(),
    }
}

/// The runs of ASCII letters and digits within some bytes of a text.
fn groups(text: &str, bytes: Range<usize>) -> Vec<Range<usize>> {
    static GROUP: LazyLock<Regex> = LazyLock::new(|| regex("[[:alnum:]]+"));
    let in_text = |group: regex::Match| bytes.start + group.start()..bytes.start + group.end();
    GROUP.find_iter(&text[bytes.clone()]).map(in_text).collect()
}

/// A text's ASCII letters and digits alone.
fn compact(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect()
}
