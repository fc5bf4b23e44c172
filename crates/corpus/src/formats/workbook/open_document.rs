//! Reads the sheets of an OpenDocument workbook, where each cell holds the text that it shows.
//!
//! calamine gives only a cell's value, and copies a cell as often as the file says it is repeated.

use std::collections::HashSet;
use std::io::{self, BufReader, Read};

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use veriqueue_model::Limits;

use super::grid::{Cell, Grid, MOST_COLUMNS, MOST_ROWS};
use crate::error::unreadable;

/// A few bytes can ask for any number of spaces.
const MOST_SPACES: u32 = 100;

pub(super) fn read(content: impl Read, limits: Limits) -> io::Result<Vec<Grid>> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    xml.config_mut().expand_empty_elements = true;
    let mut book = OpenDocument { limits, ..OpenDocument::default() };
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match xml.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(tag) if tag.local_name().as_ref() == "annotation" => {
                xml.read_to_end_into(tag.name(), &mut Vec::new()).map_err(damaged)?;
            }
            Event::Start(tag) => book.start(&tag),
            Event::End(tag) => book.end(tag.local_name().as_ref())?,
            Event::Text(text) => book.write(&text.xml10_content()),
            Event::GeneralRef(name) => {
                book.write(&unescape(&format!("&{};", name.xml10_content())).map_err(damaged)?);
            }
            Event::Eof if book.grids.is_empty() => {
                return Err(unreadable("this is a document, and no workbook; save it as text"));
            }
            Event::Eof => return Ok(book.grids),
            _ => {}
        }
    }
}

/// The sheets so far, and where in them the XML has got to.
#[derive(Default)]
struct OpenDocument {
    limits: Limits,
    grids: Vec<Grid>,
    /// The style that is being defined.
    style: String,
    /// The styles that hide a sheet.
    hidden_styles: HashSet<String>,
    row: Repeat,
    column: Repeat,
    is_in_paragraph: bool,
    shown: String,
    value: Option<String>,
}

/// The rows or columns that an element stands for.
#[derive(Default)]
struct Repeat {
    start: u32,
    end: u32,
}

impl Repeat {
    fn advance(&mut self, count: u32) {
        *self = Self { start: self.end, end: self.end.saturating_add(count) };
    }
}

impl OpenDocument {
    fn start(&mut self, tag: &BytesStart) {
        let text = |name| attribute(tag, name).unwrap_or_default();
        let count = |name| text(name).parse().unwrap_or(1u32).max(1);
        match tag.local_name().as_ref() {
            "style" => self.style = text("style:name"),
            "table-properties" if text("table:display") == "false" => {
                self.hidden_styles.insert(self.style.clone());
            }
            "table" => {
                let is_visible = !self.hidden_styles.contains(&text("table:style-name"));
                let previous = self.grids.last();
                self.grids.push(Grid::new(&text("table:name"), is_visible, previous, self.limits));
                self.row = Repeat::default();
            }
            "table-row" => {
                self.row.advance(count("table:number-rows-repeated"));
                self.column = Repeat::default();
            }
            "table-cell" | "covered-table-cell" => {
                self.column.advance(count("table:number-columns-repeated"));
                self.shown.clear();
                let values = ["value", "date-value", "boolean-value", "string-value"];
                self.value =
                    values.iter().find_map(|name| attribute(tag, &format!("office:{name}")));
            }
            "p" => {
                self.is_in_paragraph = true;
                if !self.shown.is_empty() {
                    self.write("\n");
                }
            }
            "s" => self.write(&" ".repeat(count("text:c").min(MOST_SPACES) as usize)),
            "tab" => self.write("\t"),
            "line-break" => self.write("\n"),
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        if self.is_in_paragraph {
            self.shown.push_str(text);
        }
    }

    fn end(&mut self, name: &str) -> io::Result<()> {
        match name {
            "p" => self.is_in_paragraph = false,
            "table-cell" | "covered-table-cell" => self.add_cell()?,
            _ => {}
        }
        Ok(())
    }

    fn add_cell(&mut self) -> io::Result<()> {
        let cell = match self.value.take() {
            Some(value) if self.shown.is_empty() => Cell::text(&value),
            value => Cell { shown: self.shown.as_str().into(), value: value.map(Into::into) },
        };
        // Empty cells are repeated to the edge of the sheet.
        if cell.shown.trim().is_empty() {
            return Ok(());
        }
        let Some(grid) = self.grids.last_mut() else { return Ok(()) };
        for row in self.row.start.min(MOST_ROWS)..self.row.end {
            for column in self.column.start.min(MOST_COLUMNS)..self.column.end {
                grid.add(row, column, cell.clone())?;
            }
        }
        Ok(())
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let attribute = tag.try_get_attribute(name).ok()??;
    let value = unescape(&attribute.value).ok()?;
    Some(value.into())
}

fn damaged(error: impl std::fmt::Display) -> io::Error {
    unreadable(format!("the workbook is damaged: {error}"))
}
