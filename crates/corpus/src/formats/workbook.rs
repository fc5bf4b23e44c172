//! Excel and OpenDocument workbooks: each visible sheet that has a column for the text.

mod archive;
mod excel;
mod grid;
mod open_document;
mod shown;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::catch_unwind;
use std::sync::Arc;

use grid::{Grid, RowCells};
use veriqueue_input::{Content, Object};
use veriqueue_model::Limits;

use super::{Records, header, table};
use crate::Options;
use crate::error::unreadable;
use crate::place::Position;
use crate::record::Record;
use crate::stream::Capped;

/// How a zip archive, and Excel's older container, begin.
pub(super) const MAGIC: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// The fields that programs match or parse, which a display format must not change.
const EXACT_FIELDS: [&str; 4] = ["id", "generation_id", "owner", "expires_at"];
/// So many of a sheet's first rows are read to learn which columns hold which fields.
const SAMPLED_ROWS: usize = 10;

pub(super) struct Workbook {
    records: Box<dyn Iterator<Item = Record> + Send>,
    notes: Vec<String>,
}

struct Sheet {
    name: Arc<str>,
    columns: Vec<Option<String>>,
    /// The names of the columns that hold one of `EXACT_FIELDS`.
    exact: BTreeSet<String>,
    has_text: bool,
    rows: BTreeMap<u32, RowCells>,
}

impl Workbook {
    pub fn open(bytes: Vec<u8>, options: &Options) -> io::Result<Self> {
        let limits = options.limits;
        // The libraries panic on some damaged files.
        let grids = catch_unwind(|| read_grids(&bytes, limits))
            .map_err(|_| unreadable("the workbook is damaged"))??;
        let mut sheets = Vec::new();
        let mut others = Vec::new();
        for grid in grids {
            let is_visible = grid.is_visible;
            match Sheet::new(grid, options) {
                Some(sheet) if is_visible && sheet.has_text => sheets.push(sheet),
                Some(sheet) => others.push(sheet),
                None => {}
            }
        }
        // With no usable sheet, the user is shown the columns of the first.
        if sheets.is_empty() && !others.is_empty() {
            sheets.push(others.remove(0));
        }
        let note = |sheet: Sheet| {
            format!(
                "passed over the sheet {}, which is hidden or has no column for the text",
                sheet.name
            )
        };
        Ok(Self {
            records: Box::new(sheets.into_iter().flat_map(move |sheet| sheet.records(limits))),
            notes: others.into_iter().map(note).collect(),
        })
    }
}

fn read_grids(bytes: &[u8], limits: Limits) -> io::Result<Vec<Grid>> {
    let Some(mut archive) = archive::open(bytes)? else {
        return excel::read(bytes, limits);
    };
    match archive.by_name("content.xml") {
        Ok(content) => open_document::read(content, limits),
        Err(_) => excel::read(bytes, limits),
    }
}

/// What each cell of a row shows, with an empty string for each gap.
fn shown_texts(cells: &RowCells) -> Vec<String> {
    let width = cells.last_key_value().map_or(0, |(column, _)| column + 1);
    let shown = |column| cells.get(&column).map(|cell| cell.shown.to_string());
    (0..width).map(|column| shown(column).unwrap_or_default()).collect()
}

impl Sheet {
    fn new(mut grid: Grid, options: &Options) -> Option<Self> {
        let head = grid.rows.iter().map(|(row, cells)| (u64::from(*row), shown_texts(cells)));
        let header = header::among(head, &options.reader())?.line as u32;
        let mut sheet = Self {
            name: grid.name.into(),
            columns: table::names(shown_texts(grid.rows.get(&header)?), options),
            exact: BTreeSet::new(),
            has_text: false,
            rows: grid.rows.split_off(&(header + 1)),
        };
        let reader = options.reader();
        let first_rows = sheet.rows.values().take(SAMPLED_ROWS);
        let used: Vec<_> =
            first_rows.flat_map(|cells| reader.row(&sheet.object(cells), &[]).used).collect();
        for (field, column) in used {
            sheet.has_text |= matches!(field, "text" | "messages");
            if EXACT_FIELDS.contains(&field) {
                sheet.exact.insert(column);
            }
        }
        Some(sheet)
    }

    fn object(&self, cells: &RowCells) -> Object {
        let member = |name: String, at: u32| {
            let text = match cells.get(&at) {
                Some(cell) if self.exact.contains(&name) => cell.exact(),
                Some(cell) => &cell.shown,
                None => "",
            };
            (name, Content::Cell(text.into()))
        };
        let mut members = Vec::new();
        for (at, name) in self.columns.iter().enumerate() {
            if let Some(name) = name {
                members.push(member(name.clone(), at as u32));
            }
        }
        // A cell may lie to the right of the last heading.
        for (at, _) in cells.range(self.columns.len() as u32..) {
            members.push(member(format!("column {}", at + 1), *at));
        }
        Object(members)
    }

    fn records(mut self, limits: Limits) -> impl Iterator<Item = Record> {
        std::mem::take(&mut self.rows).into_iter().map(move |(row, cells)| {
            let object = self.object(&cells);
            let members = object.0.iter().filter_map(|(name, content)| match content {
                Content::Cell(cell) => Some((name.clone(), cell.as_str().into())),
                Content::Json(_) => None,
            });
            let mut raw = Capped::new(limits.job_bytes);
            raw.extend(serde_json::Value::Object(members.collect()).to_string().as_bytes());
            let position = Position::InSheet { sheet: self.name.clone(), row: u64::from(row) + 1 };
            Record { object, ..Record::new(position, raw, &limits) }
        })
    }
}

impl Records for Workbook {
    fn next(&mut self) -> io::Result<Option<Record>> {
        Ok(self.records.next())
    }

    fn has_header(&self) -> bool {
        true
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }
}
