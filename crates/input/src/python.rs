//! Reads the lists and dictionaries that pandas writes into a cell, such as `['a', "b's"]`.

use serde_json::{Map, Value};

/// `None` if it is no literal, or nests deeper than `deepest`.
pub fn literal(source: &str, deepest: usize) -> Option<Value> {
    let mut parser = Parser { rest: source, deepest };
    let value = parser.value(0)?;
    parser.rest.trim().is_empty().then_some(value)
}

struct Parser<'a> {
    rest: &'a str,
    deepest: usize,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > self.deepest {
            None
        } else if self.eat('[') {
            self.list(']', depth)
        } else if self.eat('(') {
            self.list(')', depth)
        } else if self.eat('{') {
            self.dictionary(depth)
        } else if let Some(quote) = ['\'', '"'].into_iter().find(|&quote| self.eat(quote)) {
            self.string(quote).map(Value::String)
        } else {
            self.word()
        }
    }

    /// Commas are optional, because NumPy leaves them out.
    fn list(&mut self, close: char, depth: usize) -> Option<Value> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.value(depth + 1)?);
            self.eat(',');
        }
        Some(items.into())
    }

    fn dictionary(&mut self, depth: usize) -> Option<Value> {
        let mut members = Map::new();
        while !self.eat('}') {
            let key = self.value(depth + 1)?;
            if !self.eat(':') {
                return None;
            }
            let key = key.as_str().map_or_else(|| key.to_string(), Into::into);
            members.insert(key, self.value(depth + 1)?);
            self.eat(',');
        }
        Some(members.into())
    }

    fn string(&mut self, quote: char) -> Option<String> {
        let mut string = String::new();
        loop {
            match self.next()? {
                '\\' => string.push(self.escape()?),
                end if end == quote => return Some(string),
                other => string.push(other),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        let digits = match self.next()? {
            'n' => return Some('\n'),
            'r' => return Some('\r'),
            't' => return Some('\t'),
            itself @ ('\\' | '\'' | '"') => return Some(itself),
            'x' => 2,
            'u' => 4,
            'U' => 8,
            _ => return None,
        };
        let (code, rest) = self.rest.split_at_checked(digits)?;
        self.rest = rest;
        char::from_u32(u32::from_str_radix(code, 16).ok()?)
    }

    fn word(&mut self) -> Option<Value> {
        let ends = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-' | '+');
        let (word, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.rest = rest;
        match word {
            "None" | "nan" => Some(Value::Null),
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            number => number.parse().ok().map(Value::Number),
        }
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// Skips white space, and then `wanted` if it comes next. Says whether it did.
    fn eat(&mut self, wanted: char) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(wanted) else { return false };
        self.rest = rest;
        true
    }
}
