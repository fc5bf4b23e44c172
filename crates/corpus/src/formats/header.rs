//! Finds a table's header row and its separator, which is the pair that names the most fields.

use std::cmp::Reverse;
use std::io;

use veriqueue_input::Reader;

use super::delimited::Splitter;
use crate::stream::Stream;

/// How far down the header may be.
const HEAD_BYTES: usize = 64 << 10;
const HEAD_ROWS: usize = 30;

pub(super) struct Layout {
    pub separator: u8,
    pub header_line: u64,
}

/// A row that may be the header.
pub(super) struct HeaderCandidate {
    pub line: u64,
    known_names: usize,
    width: usize,
}

impl HeaderCandidate {
    /// The lowest is the likeliest. Where no name is known, that is the first row that has several.
    fn rank(&self) -> impl Ord + use<> {
        let is_lone_title = self.known_names == 0 && self.width == 1;
        (Reverse(self.known_names), is_lone_title, self.line, Reverse(self.width))
    }
}

pub(super) fn find(stream: &mut Stream, usual: u8, reader: &Reader) -> io::Result<Layout> {
    let head = stream.peek_until(|head| head.len() >= HEAD_BYTES)?.to_vec();
    let mut layouts = Vec::new();
    for separator in [usual, b',', b';', b'\t', b'|'] {
        let mut copy = Stream::open(Box::new(io::Cursor::new(head.clone())), None)?;
        let mut splitter = Splitter::new(separator);
        splitter.spaced = true;
        let rows = std::iter::from_fn(|| splitter.next(&mut copy, HEAD_BYTES).ok()?);
        if let Some(header) = among(rows.map(|row| (row.line, row.cells)), reader) {
            layouts.push((header.rank(), Layout { separator, header_line: header.line }));
        }
    }
    match layouts.into_iter().min_by(|(a, _), (b, _)| a.cmp(b)) {
        Some((_, layout)) => Ok(layout),
        None => Ok(Layout { separator: usual, header_line: 1 }),
    }
}

/// The likeliest header among a table's rows, each of which comes with its line.
pub(super) fn among(
    rows: impl Iterator<Item = (u64, Vec<String>)>,
    reader: &Reader,
) -> Option<HeaderCandidate> {
    let mut widest_above = 0;
    let candidates = rows.take(HEAD_ROWS).filter_map(|(line, cells)| {
        let width = cells.iter().filter(|cell| !cell.trim().is_empty()).count();
        let known_names = cells.iter().filter(|cell| reader.knows_name(cell)).count();
        // One known word in a row like those above it is a value, such as the kind `text`.
        let stands_out = known_names > 1 || width > widest_above;
        widest_above = widest_above.max(width);
        stands_out.then_some(HeaderCandidate { line, known_names, width })
    });
    candidates.min_by_key(HeaderCandidate::rank)
}
