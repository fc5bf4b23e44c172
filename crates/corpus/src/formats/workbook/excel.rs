//! Reads the sheets of an Excel workbook.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Cursor};

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Sheets};
use veriqueue_model::Limits;

use super::grid::{Cell, Grid};
use super::shown::NumberFormats;
use crate::error::unreadable;

type ExcelBook<'a> = Sheets<Cursor<&'a [u8]>>;

pub(super) fn read(bytes: &[u8], limits: Limits) -> io::Result<Vec<Grid>> {
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| {
        unreadable(
            "this is an archive or a document, and no workbook that can be read; unpack it, or \
             save it as CSV",
        )
    })?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut shared = SharedTexts::default();
    let mut grids = Vec::new();
    for sheet in sheets {
        let is_visible = sheet.visible == SheetVisible::Visible;
        let mut grid = Grid::new(&sheet.name, is_visible, grids.last(), limits);
        fill(&mut grid, &mut book, &sheet.name, &mut shared)?;
        grids.push(grid);
    }
    Ok(grids)
}

/// Goes cell by cell, since one stray cell in a far corner would make a whole range billions wide.
fn fill(
    grid: &mut Grid,
    book: &mut ExcelBook,
    sheet: &str,
    shared: &mut SharedTexts,
) -> io::Result<()> {
    let name = grid.name.clone();
    let failed = |error: &dyn Display| unreadable(format!("sheet {name}: {error}"));
    let no_formats = NumberFormats::default();
    match book {
        Sheets::Xlsx(book) => {
            let counts_from_1904 = book.has_1904_epoch();
            let mut cells = book.worksheet_cells_reader(sheet).map_err(|error| failed(&error))?;
            let formats = NumberFormats::new(cells.styles(), counts_from_1904);
            while let Some((cell, style)) =
                cells.next_cell_with_style_id().map_err(|error| failed(&error))?
            {
                let (row, column) = cell.get_position();
                grid.add(row, column, shared.cell(cell.get_value(), &formats, style))?;
            }
        }
        Sheets::Xlsb(book) => {
            let mut cells = book.worksheet_cells_reader(sheet).map_err(|error| failed(&error))?;
            while let Some(cell) = cells.next_cell().map_err(|error| failed(&error))? {
                let (row, column) = cell.get_position();
                grid.add(row, column, shared.cell(cell.get_value(), &no_formats, 0))?;
            }
        }
        _ => {
            let range = book.worksheet_range(sheet).map_err(|error| failed(&error))?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, data) in range.used_cells() {
                let cell = match data {
                    Data::DateTime(time) => no_formats.cell(&DataRef::DateTime(*time), 0),
                    _ => Cell::text(&data.to_string()),
                };
                grid.add(top + row as u32, left + column as u32, cell)?;
            }
        }
    }
    Ok(())
}

/// One copy of each text in the workbook's table of strings, by its address in that table.
#[derive(Default)]
struct SharedTexts(HashMap<*const str, Cell>);

impl SharedTexts {
    fn cell(&mut self, data: &DataRef, formats: &NumberFormats, style: usize) -> Cell {
        match data {
            DataRef::SharedString(text) => {
                self.0.entry(*text).or_insert_with(|| Cell::text(text)).clone()
            }
            _ => formats.cell(data, style),
        }
    }
}
