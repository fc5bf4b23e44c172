//! Checks pages whose strings have their lengths in delta encoding.
//!
//! Such a page says how many lengths it has, and the library allocates for that many unchecked.

use std::io;

use parquet::basic::{Encoding, Type};
use parquet::column::page::Page;
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::ColumnDescriptor;

use super::thrift::{damaged, varint};

/// It is an error if the lengths in one of the column's pages would take more than `limit` bytes.
pub(super) fn check(group: &dyn RowGroupReader, at: usize, limit: u64) -> io::Result<()> {
    let column = group.metadata().column(at).column_descr();
    if !matches!(column.physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) {
        return Ok(());
    }
    let most = limit / size_of::<i32>() as u64;
    for page in group.get_column_page_reader(at)? {
        let page = page?;
        let lists_of_lengths = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => continue,
        };
        let mut values = after_levels(&page, column).ok_or_else(damaged)?;
        for _ in 0..lists_of_lengths {
            skip_lengths(&mut values, most)?;
        }
    }
    Ok(())
}

fn after_levels<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<&'a [u8]> {
    let mut rest = &page.buffer()[..];
    if let Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } = page {
        return rest.get(*rep_levels_byte_len as usize + *def_levels_byte_len as usize..);
    }
    for _ in [column.max_rep_level(), column.max_def_level()].iter().filter(|level| **level > 0) {
        let (length, levels) = rest.split_first_chunk()?;
        rest = levels.get(u32::from_le_bytes(*length) as usize..)?;
    }
    Some(rest)
}

/// After a header come blocks, each with a least delta, its miniblocks' bit widths, and their bits.
fn skip_lengths(input: &mut &[u8], most: u64) -> io::Result<()> {
    let block_size = varint(input)?;
    let miniblocks = varint(input)?;
    let count = varint(input)?;
    let _first_length = varint(input)?;
    let miniblock_size = block_size.checked_div(miniblocks).unwrap_or(0);
    if count > most || miniblock_size == 0 || block_size > most {
        return Err(damaged());
    }
    let mut left = count.saturating_sub(1);
    while left > 0 {
        let _least_delta = varint(input)?;
        let widths = input.split_off(..miniblocks as usize).ok_or_else(damaged)?;
        for width in widths.iter().take(left.div_ceil(miniblock_size) as usize) {
            let bytes = u64::from(*width) * miniblock_size / 8;
            input.split_off(..bytes as usize).ok_or_else(damaged)?;
        }
        left = left.saturating_sub(block_size);
    }
    Ok(())
}
