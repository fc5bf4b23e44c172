//! Finds a column's largest cell, without building it.
//!
//! A few bytes can stand for millions of equal values, or for one long string many times over.

use std::io;

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::column::reader::ColumnReader;
use parquet::file::reader::RowGroupReader;

use super::VALUE_BYTES;
use super::thrift::{byte, damaged, varint};
use crate::error::unreadable;

#[derive(Clone, Copy, Default)]
pub(super) struct LargestCell {
    /// Counts from 0 in the row group.
    pub row: u64,
    pub size: u64,
}

impl LargestCell {
    fn note(&mut self, row: u64, size: u64) {
        if size > self.size {
            *self = Self { row, size };
        }
    }
}

/// The cell that takes the most memory, or else one that takes more than `limit` bytes.
pub(super) fn largest(
    group: &dyn RowGroupReader,
    at: usize,
    limit: u64,
) -> io::Result<LargestCell> {
    let column = group.metadata().column(at).column_descr();
    // Each value in a list of structures gets its own copy of the names.
    let value_bytes =
        VALUE_BYTES + column.path().string().len() as u64 + column.type_length().max(0) as u64;
    let longest = match column.max_rep_level() {
        0 => LargestCell { row: 0, size: 1 },
        deepest => longest_list(group, at, deepest.ilog2() + 1)?,
    };
    let mut largest = LargestCell { size: longest.size.saturating_mul(value_bytes), ..longest };
    let ColumnReader::ByteArrayColumnReader(mut strings) = group.get_column_reader(at)? else {
        return Ok(largest);
    };
    // These strings point into their page or dictionary, so reading them copies nothing.
    let mut row = 0;
    while largest.size <= limit {
        let mut values = Vec::new();
        let (rows, _, levels) =
            strings.read_records(1, Some(&mut Vec::new()), Some(&mut Vec::new()), &mut values)?;
        if rows == 0 && levels == 0 {
            break;
        }
        let text_bytes: usize = values.iter().map(|value| value.len()).sum();
        largest.note(row, text_bytes as u64 + levels as u64 * value_bytes);
        row += 1;
    }
    Ok(largest)
}

/// Counts values by their repetition levels, of `width` bits each. Level 0 begins a row.
fn longest_list(group: &dyn RowGroupReader, at: usize, width: u32) -> io::Result<LargestCell> {
    let mut lists = Lists::default();
    for page in group.get_column_page_reader(at)? {
        let page = page?;
        let levels = match &page {
            Page::DictionaryPage { .. } => continue,
            Page::DataPageV2 { buf, .. } => &buf[..],
            Page::DataPage { buf, rep_level_encoding: Encoding::RLE, .. } => {
                buf.get(size_of::<u32>()..).ok_or_else(damaged)?
            }
            Page::DataPage { .. } => {
                return Err(unreadable("a list has an obsolete encoding; save the file again"));
            }
        };
        lists.add_page(levels, page.num_values().into(), width)?;
    }
    Ok(lists.longest)
}

#[derive(Default)]
struct Lists {
    rows: u64,
    /// The values so far of the last row, which may go on in the next page.
    length: u64,
    longest: LargestCell,
}

impl Lists {
    /// Levels come in runs. A run is one level many times, or else bit-packed groups of eight.
    fn add_page(&mut self, mut levels: &[u8], mut left: u64, width: u32) -> io::Result<()> {
        while left > 0 {
            let head = varint(&mut levels)?;
            let is_repeated = head & 1 == 0;
            let count = if is_repeated { head >> 1 } else { (head >> 1).saturating_mul(8) };
            let count = count.min(left);
            left -= count;
            if is_repeated {
                self.add(byte(&mut levels)? == 0, count);
                continue;
            }
            let width = u64::from(width);
            let length = (count * width).div_ceil(8) as usize;
            let packed = levels.split_off(..length).ok_or_else(damaged)?;
            let is_clear = |bit: u64| (packed[(bit / 8) as usize] >> (bit % 8)) & 1 == 0;
            for level in 0..count {
                self.add((level * width..(level + 1) * width).all(is_clear), 1);
            }
        }
        Ok(())
    }

    fn add(&mut self, begins_row: bool, count: u64) {
        if begins_row && count > 0 {
            self.rows += count;
            self.length = 1;
        } else {
            self.length += count;
        }
        self.longest.note(self.rows.saturating_sub(1), self.length);
    }
}
