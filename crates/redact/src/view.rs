//! A text as it is searched: with its escapes read, and with plain spaces, dashes and digits.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::pattern::regex;

/// The characters with which an escape begins.
const ESCAPE_STARTS: [char; 3] = ['\\', '%', '&'];

/// An escape of JSON or Python at any depth of quoting, of a web address, or of HTML.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x)^(?:
            \\{1,16}u(?<high>[dD][89abAB][[:xdigit:]]{2})\\{1,16}u(?<low>[[:xdigit:]]{4})
          | \\{1,16}(?:u(?<unit>[[:xdigit:]]{4}) | x(?<byte>[[:xdigit:]]{2}) | (?<short>[nrt[:punct:]]))
          | (?<percent>%[0-7][[:xdigit:]] | %[c-fC-F][[:xdigit:]](?:%[89abAB][[:xdigit:]]){1,3})
          | (?<entity>&\#?[[:alnum:]]{2,8};)
        )",
    )
});

pub(crate) struct View {
    pub text: String,
    /// For each byte of `text`, the bytes of the source that it stands for.
    origins: Vec<Range<u32>>,
}

impl View {
    /// The view with the escapes read, and then the one without, if that is another. Either may be
    /// the right one: `CORP\nguyen` holds no line break.
    pub fn all(source: &str) -> Vec<Self> {
        let unescaped = Self::unescaped(source);
        if !source.contains(ESCAPE_STARTS) {
            return vec![unescaped];
        }
        let literal = Self::literal(source);
        if literal.text == unescaped.text { vec![unescaped] } else { vec![unescaped, literal] }
    }

    /// The view in which each escape is the character that it stands for.
    pub fn unescaped(source: &str) -> Self {
        let mut view = Self::empty_for(source);
        let mut start = 0;
        while let Some(character) = source[start..].chars().next() {
            let may_be_escape = ESCAPE_STARTS.contains(&character);
            let escape = if may_be_escape { read_escape(&source[start..]) } else { None };
            let (character, length) = escape.unwrap_or((character, character.len_utf8()));
            view.push(character, start..start + length);
            start += length;
        }
        view
    }

    /// The view in which escapes stay as they are written.
    fn literal(source: &str) -> Self {
        let mut view = Self::empty_for(source);
        for (start, character) in source.char_indices() {
            view.push(character, start..start + character.len_utf8());
        }
        view
    }

    fn empty_for(source: &str) -> Self {
        Self { text: String::new(), origins: Vec::with_capacity(source.len()) }
    }

    fn push(&mut self, character: char, origin: Range<usize>) {
        if character.is_ascii() {
            self.text.push(character);
        } else {
            self.text.extend(std::iter::once(character).nfkc().filter_map(plain));
        }
        self.origins.resize(self.text.len(), origin.start as u32..origin.end as u32);
    }

    /// The bytes of the source behind some of this view's, of which there must be at least one.
    pub fn source_range(&self, bytes: &Range<usize>) -> Range<usize> {
        self.origins[bytes.start].start as usize..self.origins[bytes.end - 1].end as usize
    }
}

/// Any dash becomes a hyphen, and an invisible character becomes nothing.
fn plain(character: char) -> Option<char> {
    match character {
        '‐'..='―' | '−' => Some('-'),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' => None,
        '\u{2060}'..='\u{2069}' | '\u{feff}' => None,
        _ => Some(character),
    }
}

/// If `text` begins with an escape, the character that it stands for, and the escape's length.
fn read_escape(text: &str) -> Option<(char, usize)> {
    let escape = ESCAPE.captures(text)?;
    let whole = escape.get_match().as_str();
    let number = |name| u16::from_str_radix(escape.name(name)?.as_str(), 16).ok();
    let units: Vec<u16> = ["high", "low", "unit", "byte"].into_iter().filter_map(number).collect();
    let decoded = if !units.is_empty() {
        String::from_utf16(&units).ok()?
    } else if let Some(short) = escape.name("short") {
        short.as_str().replace('n', "\n").replace('r', "\r").replace('t', "\t")
    } else if escape.name("percent").is_some() {
        percent_encoding::percent_decode_str(whole).decode_utf8().ok()?.into_owned()
    } else {
        html_escape::decode_html_entities(whole).into_owned()
    };
    let character = decoded.parse().ok()?;
    Some((character, whole.len()))
}
