//! Finds the citations that follow a full stop, which belong to the sentence before them.
//!
//! Only the place of a sentence's end depends on this. What is taken for a citation here stays in
//! a sentence, and every judge reads it.

/// No citation is longer, in bytes, and looking no further keeps splitting linear.
const LONGEST: usize = 400;

/// What is left of `text` after the citations and closing tags at its start.
pub(crate) fn without_citations(mut text: &str) -> &str {
    loop {
        let start = text.strip_prefix(' ').unwrap_or(text);
        let Some(length) = citation_length(&start[..start.floor_char_boundary(LONGEST)]) else {
            return text;
        };
        let rest = &start[length..];
        // `[The board](address) sets it` opens the next sentence.
        let follows_a_space = start.len() < text.len();
        if follows_a_space && rest.trim_start().starts_with(char::is_lowercase) {
            return text;
        }
        text = rest.strip_prefix('.').unwrap_or(rest);
    }
}

fn citation_length(text: &str) -> Option<usize> {
    let through = |end: &str| text.find(end).map(|at| at + end.len());
    match text.chars().next()? {
        '【' => through("】"),
        '[' => {
            let label = enclosed(text, '[', ']')?;
            Some(label + enclosed(&text[label..], '(', ')').unwrap_or(0))
        }
        // A whole sentence in parentheses has a stop of its own.
        '(' => enclosed(text, '(', ')').filter(|end| !text[..end - 1].ends_with(['.', '!', '?'])),
        _ if text.starts_with("<sup") => through("</sup>"),
        _ if text.starts_with("</") => through(">"),
        _ if text.starts_with("http://") || text.starts_with("https://") => {
            Some(text.find(char::is_whitespace).unwrap_or(text.len()))
        }
        mark => "⁰¹²³⁴⁵⁶⁷⁸⁹†‡".contains(mark).then_some(mark.len_utf8()),
    }
}

/// The length of the brackets that open `text`, with all that is nested in them.
fn enclosed(text: &str, open: char, close: char) -> Option<usize> {
    let mut depth = 1;
    let closes = |c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    };
    text.strip_prefix(open)?.find(closes).map(|at| open.len_utf8() + at + close.len_utf8())
}
