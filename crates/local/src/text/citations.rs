//! Sets citations aside, since their names and numbers are not claims.
//!
//! Their words are handed back to be compared with the sources, so a claim cannot hide in one.

use regex::Captures;

use super::grammar::{has_auxiliary, is_auxiliary};
use crate::lexicon::{MONTHS, among};

/// The sentence without its citations, and the words of each.
pub fn without_citations(sentence: &str) -> (String, Vec<String>) {
    let credit = pattern!(r"^(?:\[\^?[0-9]{1,3}\]:? |(?i-u:sources?|references?|citations?): ?)");
    if let Some(found) = credit.find(sentence).filter(|it| is_title(&sentence[it.end()..])) {
        return (String::new(), vec![sentence[found.end()..].into()]);
    }
    let mut titles = Vec::new();
    let bracketed = pattern!(
        r" ?(?:\(?\[+([^\[\]]*)\]+\)|\[+([^\[\]]*)\]+|【([^【】]*)】|\u{e200}([^\u{e201}]*)\u{e201}|\(([^()\[\]]*)\))"
    );
    let rewrite = |found: &Captures| {
        let (whole, [inside]) = found.extract();
        let before = &sentence[..found.get_match().start()];
        let is_round = found.get(5).is_some();
        let is_citation = is_reference(inside) || !is_round && is_marker(inside, before);
        if is_citation && is_title(inside) {
            titles.push(inside.to_owned());
            String::new()
        } else {
            whole.replace('[', "(").replace(']', ")")
        }
    };
    let text = bracketed.replace_all(sentence, rewrite);
    // After `m` or a digit, a raised figure may be a power.
    let text = pattern!(r"([a-z]{3}|[.,])[⁰¹²³⁴-⁹†‡]+").replace_all(&text, "$1");
    let numbered = pattern!(r"(?i-u)\b(?:passage|source)s? \d\d?(?:(?:,|,? and| &) \d\d?)*\b");
    (numbered.replace_all(&text, "the passage").trim().into(), titles)
}

/// `Source: x`, `Passage 2`, `fares.pdf, p. 4` or `Smith et al., 2020`.
fn is_reference(inside: &str) -> bool {
    let reference = pattern!(concat!(
        r"^(?:(?i-u:[a-z]+ et al\b|(?:sources?|refs?|references?|cite|citation|see|cf|via)\b",
        r"|(?:passages?|doc|documents?|chunk|context|page|pp?|section)[ .:#_-]*[0-9]",
        r"|[a-z0-9_-]+\.(?:pdf|md|txt|html?|docx?|csv)\b)",
        r"|(?:(?:[A-Z][^ ,]*|and|&|of),? )*(?:[A-Z][^ ]*[,.]|(?i-u:et al)\.?,?) (?:1[5-9]|20)[0-9]{2}[a-z]?(?:[,;:] .*)?$)"
    ));
    let first = inside.split(' ').next().unwrap_or_default().to_lowercase();
    reference.is_match(inside) && !among(MONTHS, &first)
}

/// `[1]`, `[kb-4471]`, `【4:0†source】`, or a title. "The fare is [30]" needs its brackets.
fn is_marker(inside: &str, before: &str) -> bool {
    let previous = before.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_needed = is_auxiliary(previous) || previous == "at" || before.ends_with(['$', '€', '£']);
    let is_year = inside.len() == 4 && inside.parse::<u16>().is_ok();
    let is_name = |word: &str| !word.chars().all(char::is_lowercase) || among("of the and", word);
    !is_needed && !is_year && inside.split_whitespace().all(is_name)
}

/// A title has no price in it, and is no sentence.
fn is_title(text: &str) -> bool {
    !has_auxiliary(text) && !text.contains(['$', '€', '£', '%'])
}
