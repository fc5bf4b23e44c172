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

pub(super) struct Candidate {
    pub line: u64,
    known_names: usize,
    width: usize,
}

impl Candidate {
    /// The lowest is the likeliest. Where no name is known, that is the first row that has several.
    fn rank(&self) -> impl Ord + use<> {
        let is_lone_title = self.known_names == 0 && self.width == 1;
        (Reverse(self.known_names), is_lone_title, self.line, Reverse(self.width))
    }
}

pub(super) fn find(stream: &mut Stream, usual: u8, reader: &Reader) -> io::Result<Layout> {
    let head = stream.peek_until(|head| head.len() >= HEAD_BYTES)?.to_vec();
    let mut candidates = Vec::new();
    for separator in [usual, b',', b';', b'\t', b'|'] {
        let mut head = Stream::open(Box::new(io::Cursor::new(head.clone())), None)?;
        let mut splitter = Splitter::new(separator);
        splitter.spaced = true;
        let rows = std::iter::from_fn(|| splitter.next(&mut head, HEAD_BYTES).ok()?);
        candidates
            .extend(among(rows.map(|row| (row.line, row.cells)), reader).map(|it| (separator, it)));
    }
    let best = candidates.into_iter().min_by_key(|(_, candidate)| candidate.rank());
    let (separator, header_line) = best.map_or((usual, 1), |(separator, it)| (separator, it.line));
    Ok(Layout { separator, header_line })
}

/// The likeliest header among a table's rows, each of which comes with its line.
pub(super) fn among(
    rows: impl Iterator<Item = (u64, Vec<String>)>,
    reader: &Reader,
) -> Option<Candidate> {
    let mut widest_above = 0;
    let candidates = rows.take(HEAD_ROWS).filter_map(|(line, cells)| {
        let width = cells.iter().filter(|cell| !cell.trim().is_empty()).count();
        let known_names = cells.iter().filter(|cell| reader.knows_name(cell)).count();
        // One known word in a row like those above it is a value, such as the kind `text`.
        let stands_out = known_names > 1 || width > widest_above;
        widest_above = widest_above.max(width);
        stands_out.then_some(Candidate { line, known_names, width })
    });
    candidates.min_by_key(Candidate::rank)
}
