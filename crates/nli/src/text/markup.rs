//! Takes the mark-up off a sentence, and keeps every word that its reader would see.

use super::Language;
use super::citations::without_citations;

pub struct Unmarked {
    pub text: String,
    /// A heading, a line that is all in bold, or one that ends in a colon.
    pub leads_in: bool,
    /// The words of its citations.
    pub cited: Vec<String>,
}

pub fn unmarked(line: &str, language: Language) -> Unmarked {
    // Bullets, quotation bars, tick boxes, the numbers of items, and a code fence's language.
    let marker = pattern!(concat!(
        r"^(?:(?:[-*+•–]|\[[ xX]\]|\[![A-Z]+\]|#+|",
        r"(?:\*\*)?(?:Step )?\(?[0-9]{1,2}[.):](?:\*\*)?|[a-z]\))(?:\s+|$)",
        r"|>\s*|```[a-z]*$)*"
    ));
    let (marker, body) = line.split_at(marker.find(line).map_or(0, |found| found.end()));
    let (body, cited) = without_citations(body);
    let is_wordless = !body.contains(char::is_alphanumeric);
    let body = if is_wordless { with_ticks_as_words(&body) } else { body };
    let text = language.in_one_notation(&without_styles(&body));
    let is_set_apart = pattern!(
        r"^[^\pL\pN]*(?:\*\*[^*]+\*\*|__[^_]+__|<(?:h[1-6]|b|strong|summary)>[^<]*</[a-z1-6]+>)[^\pL\pN]*$"
    );
    let leads_in = marker.contains('#')
        || text.ends_with(':')
        || is_set_apart.is_match(&body) && !text.ends_with('.');
    let is_shouted = text.contains(' ') && !text.contains(char::is_lowercase);
    let is_shouted = is_shouted && text.matches(char::is_uppercase).count() > 5;
    Unmarked { text: if is_shouted { text.to_lowercase() } else { text }, leads_in, cited }
}

pub fn with_ticks_as_words(text: &str) -> String {
    text.replace(['✓', '✔', '✅', '👍'], " yes ").replace(['✗', '✘', '❌', '👎'], " no ")
}

/// Drops tags, emphasis and emoji.
pub fn without_styles(text: &str) -> String {
    let block_end = pattern!(r"(?i)([^.!?:\s])\s*(?:</(?:h[1-6]|p|li|div|dt|summary)>|<br ?/?>)");
    let text = block_end.replace_all(text, "$1; ");
    let style = pattern!(concat!(
        r#"</?[a-zA-Z][a-zA-Z0-9]*(?:\s+[a-zA-Z-]+=(?:"[^"]*"|'[^']*'|[^\s<>]+))*\s*/?>|<!--|-->"#,
        r"|[*`\\\u{fe0f}\u{200b}-\u{200d}\u{20e3}]|~~|==|\|\|"
    ));
    let text = style.replace_all(&text, "");
    let text = pattern!(r"[_\p{Extended_Pictographic}\p{Emoji_Modifier}✓✗]|&nbsp;")
        .replace_all(&text, " ");
    // The rules know one apostrophe.
    let text = text
        .replace("n’t", "n't")
        .replace("&amp;", "&")
        .replace("&quot;", "\"")
        .replace("&#39;", "'");
    text.split_whitespace().collect::<Vec<_>>().join(" ").trim_end_matches(';').into()
}
