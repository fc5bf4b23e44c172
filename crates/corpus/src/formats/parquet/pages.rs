//! Measures a column's pages from their headers, before any is unpacked.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use flate2::read::MultiGzDecoder;
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;

use super::VALUE_BYTES;
use super::thrift::{damaged, read_numbers};

// The ids of the Thrift fields that lead to each number in a page's header.
const UNPACKED_SIZE: &[i64] = &[2];
const PACKED_SIZE: &[i64] = &[3];
const DICTIONARY_ENTRIES: &[i64] = &[7, 1];
const DEFINITION_LEVELS_SIZE: &[i64] = &[8, 5];
const REPETITION_LEVELS_SIZE: &[i64] = &[8, 6];

#[derive(Default)]
struct PageHeader {
    unpacked: u64,
    packed: u64,
    dictionary_entries: Option<u64>,
    /// The bytes that come before the packed ones.
    levels: u64,
}

impl PageHeader {
    fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut header = Self::default();
        read_numbers(input, &mut |path, number| {
            let number = u64::from(number as u32);
            match path {
                UNPACKED_SIZE => header.unpacked = number,
                PACKED_SIZE => header.packed = number,
                DICTIONARY_ENTRIES => header.dictionary_entries = Some(number),
                DEFINITION_LEVELS_SIZE | REPETITION_LEVELS_SIZE => header.levels += number,
                _ => {}
            }
        })?;
        Ok(header)
    }
}

/// The most memory that the column's pages take at once: its dictionary, and its largest other page.
pub(super) fn memory(file: &File, column: &ColumnChunkMetaData, limit: u64) -> io::Result<u64> {
    let (start, length) = column.byte_range();
    let mut input = BufReader::new(file);
    let mut dictionary = 0;
    let mut largest = 0;
    let mut offset = start;
    while offset < start.saturating_add(length) && dictionary + largest <= limit {
        input.seek(SeekFrom::Start(offset))?;
        let header = PageHeader::read(&mut input)?;
        offset = input.stream_position()? + header.packed;
        let bytes = header.unpacked.max(header.packed);
        if bytes <= limit && matches!(column.compression(), Compression::GZIP(_)) {
            check_gzip(&mut input, &header)?;
        }
        match header.dictionary_entries {
            Some(entries) => dictionary += bytes + entries * VALUE_BYTES,
            None => largest = largest.max(bytes),
        }
    }
    Ok(dictionary + largest)
}

/// The library holds other codecs to the size in the header, but unpacks gzip to its end.
fn check_gzip(input: &mut BufReader<&File>, header: &PageHeader) -> io::Result<()> {
    input.seek_relative(header.levels as i64)?;
    let packed = input.take(header.packed.saturating_sub(header.levels));
    let mut unpacked = MultiGzDecoder::new(packed).take(header.unpacked + 1);
    // A page may be stored unpacked. If it is damaged instead, the library will say so.
    let size = io::copy(&mut unpacked, &mut io::sink()).unwrap_or(0);
    if size > header.unpacked { Err(damaged()) } else { Ok(()) }
}
