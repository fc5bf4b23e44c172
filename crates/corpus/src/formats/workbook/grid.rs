//! A sheet's cells in memory. Cells that share a text in the file share it here too.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use veriqueue_model::Limits;

use crate::error::unreadable;

/// Excel's own limits.
pub(super) const MOST_ROWS: u32 = 1 << 20;
pub(super) const MOST_COLUMNS: u32 = 1 << 14;
/// In all of a workbook's sheets. They take about a gigabyte.
const MOST_CELLS: usize = 10_000_000;
/// A row that is a little too large is one dead job. At this many times a job's size, it is not read.
const JOBS_IN_A_ROW: usize = 16;

#[derive(Clone)]
pub(super) struct Cell {
    pub shown: Arc<str>,
    /// A number or a date without its format.
    pub value: Option<Arc<str>>,
}

impl Cell {
    pub fn text(text: &str) -> Self {
        Self { shown: text.into(), value: None }
    }

    /// The cell as an id: with any leading zeros that it shows, but not rounded or punctuated.
    pub fn exact(&self) -> &str {
        match &self.value {
            Some(value) if self.shown.trim_start_matches('0') != &**value => value,
            _ => &self.shown,
        }
    }
}

/// The cells of a row that hold something, by column.
pub(super) type RowCells = BTreeMap<u32, Cell>;

/// The cells of one sheet.
pub(super) struct Grid {
    pub name: String,
    pub is_visible: bool,
    pub rows: BTreeMap<u32, RowCells>,
    row_bytes: BTreeMap<u32, usize>,
    most_row_bytes: usize,
    /// In this sheet and those before it.
    cell_count: usize,
}

impl Grid {
    pub fn new(name: &str, is_visible: bool, previous: Option<&Self>, limits: Limits) -> Self {
        let job_bytes = limits.job_bytes.max(Limits::default().job_bytes);
        Self {
            name: name.replace(char::is_control, "\u{fffd}"),
            is_visible,
            rows: BTreeMap::new(),
            row_bytes: BTreeMap::new(),
            most_row_bytes: job_bytes.saturating_mul(JOBS_IN_A_ROW),
            cell_count: previous.map_or(0, |grid| grid.cell_count),
        }
    }

    pub fn add(&mut self, row: u32, column: u32, cell: Cell) -> io::Result<()> {
        if cell.shown.trim().is_empty() {
            return Ok(());
        }
        self.cell_count += 1;
        let row_bytes = self.row_bytes.entry(row).or_default();
        *row_bytes += cell.shown.len();
        let cause = if row >= MOST_ROWS || column >= MOST_COLUMNS {
            "a cell lies beyond the edge of the sheet".into()
        } else if self.cell_count > MOST_CELLS {
            format!("the workbook has more than {MOST_CELLS} cells; save it as CSV")
        } else if *row_bytes > self.most_row_bytes {
            let most = self.most_row_bytes >> 20;
            format!("the row holds more than {most} MiB; shorten it, or raise `job_bytes`")
        } else {
            self.rows.entry(row).or_default().insert(column, cell);
            return Ok(());
        };
        Err(unreadable(format!("sheet {}, row {}: {cause}", self.name, u64::from(row) + 1)))
    }
}
