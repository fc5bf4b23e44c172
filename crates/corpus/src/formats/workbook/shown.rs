//! Writes a number or a date as its cell shows it.

use calamine::{DataRef, Style};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use super::grid::Cell;

/// Excel's own limit.
const LONGEST_CODE: usize = 255;
// The ids of Excel's built-in formats for a short date, and for a short date with a time.
const SHORT_DATE: u32 = 14;
const SHORT_DATE_AND_TIME: u32 = 22;

/// The number formats of a workbook, by the id of their style.
#[derive(Default)]
pub(super) struct NumberFormats {
    by_style: Vec<Option<NumberFormat>>,
    options: FormatOptions,
}

impl NumberFormats {
    pub fn new(styles: &[Style], counts_from_1904: bool) -> Self {
        let date_system =
            if counts_from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        Self {
            by_style: styles.iter().map(number_format).collect(),
            options: FormatOptions { date_system, ..FormatOptions::default() },
        }
    }

    pub fn cell(&self, data: &DataRef, style: usize) -> Cell {
        let (number, value) = match data {
            DataRef::Int(number) => (*number as f64, number.to_string()),
            DataRef::Float(number) => (*number, in_full(*number)),
            DataRef::DateTime(time) => {
                let date = time.as_datetime().map(|date| date.to_string());
                (time.as_f64(), date.unwrap_or_else(|| in_full(time.as_f64())))
            }
            other => return Cell::text(&calamine::Data::from(other.clone()).to_string()),
        };
        let format = self.by_style.get(style).and_then(Option::as_ref);
        // A format that cannot show this number, or that hides it, must not lose it.
        let shown = format.and_then(|format| {
            std::panic::catch_unwind(|| format.try_format(number, &self.options)).ok()?.ok()
        });
        match shown.as_deref().map(str::trim) {
            None | Some("") => Cell::text(&value),
            Some(shown) => Cell { shown: shown.into(), value: Some(value.into()) },
        }
    }
}

fn number_format(style: &Style) -> Option<NumberFormat> {
    let format = style.number_format.as_ref()?;
    let code = match format.format_id {
        // These two vary with the reader's country, so they are written in ISO form.
        Some(SHORT_DATE) => "yyyy-mm-dd",
        Some(SHORT_DATE_AND_TIME) => "yyyy-mm-dd hh:mm",
        _ => &format.format_code,
    };
    // `General` shows as many digits as the column has room for, and we have room for all.
    if code.eq_ignore_ascii_case("General") || code == "@" || code.len() > LONGEST_CODE {
        return None;
    }
    std::panic::catch_unwind(|| NumberFormat::parse(code)).ok()?.ok()
}

/// A whole number keeps every digit. A fraction keeps Excel's 15, so that 0.1 + 0.2 is 0.3.
fn in_full(number: f64) -> String {
    if number.fract() == 0.0 {
        return number.to_string();
    }
    format!("{number:.14e}").parse().unwrap_or(number).to_string()
}
