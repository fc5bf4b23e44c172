//! CSV files that open in a spreadsheet with their text unchanged.

use std::io::{self, Write};

/// A spreadsheet's cell holds no more UTF-16 units than this; a longer one spills into other rows.
const CELL_LIMIT: usize = 32_767;
/// A spreadsheet rounds a longer number.
const MOST_EXACT_DIGITS: usize = 15;

pub struct Sheet<W: Write>(csv::Writer<W>);

impl<W: Write> Sheet<W> {
    pub fn new<'a>(mut out: W, header: impl IntoIterator<Item = &'a str>) -> io::Result<Self> {
        // Without the byte-order mark, Excel reads UTF-8 as the local code page.
        out.write_all("\u{feff}".as_bytes())?;
        let mut rows = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
        rows.write_record(header.into_iter().map(|name| cell(name.into())))?;
        Ok(Self(rows))
    }

    pub fn add_row(&mut self, values: impl IntoIterator<Item = String>) -> io::Result<()> {
        Ok(self.0.write_record(values.into_iter().map(cell))?)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Whether a spreadsheet would run the value as a formula, or turn a long or zero-led id into another number.
fn needs_guard(value: &str) -> bool {
    let is_plain_number =
        value.parse::<f64>().is_ok_and(|number| number.is_finite() && number.to_string() == value);
    let formula = value.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || value.starts_with(['\t', '\r']);
    let digits = value.bytes().all(|byte| byte.is_ascii_digit());
    let mangled =
        digits && (value.len() > MOST_EXACT_DIGITS || (value.len() > 1 && value.starts_with('0')));
    (formula && !is_plain_number) || mangled
}

/// The value that a cell was written for.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|value| needs_guard(value)).unwrap_or(cell)
}

/// Keeps a value as text.
fn cell(value: String) -> String {
    let mut cell = String::from(if needs_guard(&value) { "'" } else { "" });
    let mut units = 0;
    for character in value.chars() {
        units += character.len_utf16();
        // This leaves room for the guard and the ellipsis.
        if units > CELL_LIMIT - 2 {
            cell.push('…');
            break;
        }
        cell.push(if character == '\0' { '\u{fffd}' } else { character });
    }
    cell
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_stays_the_text_that_it_was() {
        let cases = [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("\tx", "'\tx"),
            ("007", "'007"),
            ("12345678901234567", "'12345678901234567"),
            ("0", "0"),
            ("-2.5", "-2.5"),
            ("-2+5", "'-2+5"),
            ("a=b", "a=b"),
            ("", ""),
        ];
        for (value, expected) in cases {
            assert_eq!(cell(value.into()), expected);
            assert_eq!(unguarded(expected), value);
        }
        assert_eq!(cell("=🙂".repeat(20_000)).encode_utf16().count(), CELL_LIMIT - 1);
    }
}
