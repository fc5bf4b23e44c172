//! Finds a table's header row and its separator, which is the pair that names the most fields.

use std::cmp::Reverse;
use std::io;

use super::delimited::{Cells, Splitter};
use crate::ColumnChoice;
use crate::columns::field_for;
use crate::stream::Stream;

/// How far down the header may be.
const HEAD_BYTES: usize = 64 << 10;
const HEAD_ROWS: usize = 30;

pub(super) struct Layout {
    pub separator: u8,
    pub header_line: u64,
}

struct Candidate {
    layout: Layout,
    known_names: usize,
    width: usize,
}

pub(super) fn find(stream: &mut Stream, usual: u8, map: &[ColumnChoice]) -> io::Result<Layout> {
    let head = stream.peek_until(|head| head.len() >= HEAD_BYTES)?.to_vec();
    let mut candidates = Vec::new();
    for separator in [usual, b',', b';', b'\t', b'|'] {
        let mut head = Stream::open(Box::new(io::Cursor::new(head.clone())), None)?;
        let mut splitter = Splitter::new(separator);
        splitter.spaced = true;
        let mut widest_above = 0;
        for _ in 0..HEAD_ROWS {
            let Some(Cells { line, cells, .. }) = splitter.next(&mut head, HEAD_BYTES)? else {
                break;
            };
            let width = cells.iter().filter(|cell| !cell.trim().is_empty()).count();
            let known_names = cells.iter().filter_map(|cell| field_for(cell, map)).count();
            // One known word in a row like those above it is a value, such as the kind `text`.
            if known_names > 1 || width > widest_above {
                let layout = Layout { separator, header_line: line };
                candidates.push(Candidate { layout, known_names, width });
            }
            widest_above = widest_above.max(width);
        }
    }
    let best = candidates.into_iter().min_by_key(|candidate| {
        let Candidate { layout, known_names, width } = candidate;
        // Where no name is known, the user is shown the first row that has several.
        let is_lone_title = *known_names == 0 && *width == 1;
        (Reverse(*known_names), is_lone_title, layout.header_line, Reverse(*width))
    });
    Ok(best.map_or(Layout { separator: usual, header_line: 1 }, |best| best.layout))
}
