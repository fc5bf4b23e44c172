//! Cuts a text into runs of digits, runs of letters and single marks, for the parsers of values.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Class {
    Digits,
    Letters,
    Mark,
}

#[derive(Debug)]
pub struct Token {
    pub bytes: Range<usize>,
    /// In lower case, with plain digits.
    pub text: String,
    pub class: Class,
    pub is_capitalised: bool,
    /// No space stands before it.
    pub is_glued: bool,
}

impl Token {
    /// Its text, if it is a run of digits.
    pub fn digits(&self) -> Option<&str> {
        (self.class == Class::Digits).then_some(&self.text)
    }
}

/// Whether the character is of a script that sets no spaces between its words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}' | '\u{e00}'..='\u{e7f}')
}

pub fn tokens(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for (at, c) in text.char_indices().filter(|(_, c)| !c.is_whitespace()) {
        let end = at + c.len_utf8();
        let c = match c {
            '０'..='９' => char::from(b'0' + (u32::from(c) - u32::from('０')) as u8),
            '–' | '−' | '‑' => '-',
            _ => c,
        };
        let class = match c {
            '0'..='9' => Class::Digits,
            _ if c.is_alphabetic() && !is_unspaced(c) => Class::Letters,
            _ => Class::Mark,
        };
        let is_glued = tokens.last().is_some_and(|last| last.bytes.end == at);
        match tokens.last_mut() {
            Some(last) if is_glued && last.class == class && class != Class::Mark => {
                last.bytes.end = end;
                last.text.extend(c.to_lowercase());
            }
            _ => tokens.push(Token {
                bytes: at..end,
                text: c.to_lowercase().collect(),
                class,
                is_capitalised: c.is_uppercase(),
                is_glued,
            }),
        }
    }
    tokens
}

/// A place among the tokens. A parser works on a copy, and hands it back if it succeeds.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    tokens: &'a [Token],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token]) -> Self {
        Self { tokens, at: 0 }
    }

    pub fn peek(&self, ahead: usize) -> Option<&'a Token> {
        self.tokens.get(self.at + ahead)
    }

    /// The text of the token that is this far behind, or nothing.
    pub fn behind(&self, distance: usize) -> &'a str {
        self.at.checked_sub(distance).map_or("", |at| &self.tokens[at].text)
    }

    /// Takes the next token if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&'a Token) -> Option<T>) -> Option<T> {
        let found = read(self.peek(0)?)?;
        self.at += 1;
        Some(found)
    }

    /// Takes the next token if it is one of these, which are parted by spaces.
    pub fn word(&mut self, any: &str) -> Option<&'a str> {
        self.take(|token| any.split(' ').any(|it| it == token.text).then_some(&*token.text))
    }

    /// The same, if no space stands before it.
    pub fn glued(&mut self, any: &str) -> Option<&'a str> {
        if self.peek(0)?.is_glued { self.word(any) } else { None }
    }

    /// Takes a whole number in this range, written with at most this many digits.
    pub fn integer(&mut self, range: std::ops::RangeInclusive<u32>, digits: usize) -> Option<u32> {
        self.take(|token| {
            let number = token.text.parse().ok()?;
            (token.text.len() <= digits && range.contains(&number)).then_some(number)
        })
    }

    /// Runs a parser, and stays in place if it fails.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = parse(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    /// Whether the parser would succeed here. The cursor stays in place.
    pub fn sees<T>(&self, parse: impl FnOnce(&mut Self) -> Option<T>) -> bool {
        let mut ahead = *self;
        parse(&mut ahead).is_some()
    }

    /// Whether letters or digits follow with no space between.
    pub fn runs_on(&self) -> bool {
        self.peek(0).is_some_and(|token| token.is_glued && token.class != Class::Mark)
    }
}
