//! Cuts a text into sentences and rows, each under the heading, lead-in or item above it.

use std::ops::Range;

use veriqueue_text::sentences;

use super::blocks::{Block, BlockKind, Document};
use crate::language::Language;

/// About 90 words. Longer sentences are mostly transcripts and lists that lack full stops.
const PIECE_BYTES: usize = 500;
/// A longer header is cut, since it is repeated for every row.
const HEADER_BYTES: usize = 80;
// Each line that others can stand under has a rank. Headings have 1 to 6, and these come next.
// A new line closes the open ones whose rank has the same number or a greater one.
const BOLD_LINE: usize = 7;
const LEAD_IN: usize = 8;

pub struct Line {
    pub bytes: Range<usize>,
    /// The words, without mark-up.
    pub text: String,
    pub kind: LineKind,
    /// The position of the line that it stands under.
    pub parent: Option<usize>,
    /// The language of its paragraph.
    pub language: Language,
    /// The targets of its links.
    pub links: Vec<String>,
}

#[derive(PartialEq)]
pub enum LineKind {
    /// A heading, a line that is all in bold, or one that ends in a colon.
    Heading,
    Item,
    Sentence,
    Row(Vec<Cell>),
    /// The first row of a table, whose cells are read with those under them.
    Header(Vec<Cell>),
}

#[derive(PartialEq)]
pub struct Cell {
    /// Empty if the table has no header.
    pub header: String,
    pub text: String,
}

/// `usual` is the language of a paragraph that shows none.
pub fn outline(text: &str, usual: Language) -> Vec<Line> {
    let document = Document::parse(text);
    let mut builder = Builder {
        text,
        document: &document,
        lines: Vec::new(),
        above: Vec::new(),
        headers: Vec::new(),
        after_list: false,
    };
    for block in &document.blocks {
        let language = Language::of(&document.words(block.bytes.clone())).unwrap_or(usual);
        builder.block(block, language);
    }
    let mut lines = builder.lines;
    for (start, target) in document.links {
        let after = lines.partition_point(|line| line.bytes.start <= start);
        if let Some(line) = lines.get_mut(after.saturating_sub(1)) {
            line.links.push(target);
        }
    }
    lines
}

struct Builder<'a> {
    text: &'a str,
    document: &'a Document,
    lines: Vec<Line>,
    /// The rank and the position of each line that is open above the next one.
    above: Vec<(usize, usize)>,
    headers: Vec<String>,
    /// Whether the last block was in a list or a table.
    after_list: bool,
}

impl Builder<'_> {
    fn block(&mut self, block: &Block, language: Language) {
        let item_rank = LEAD_IN + 2 * block.depth;
        let is_listed = block.depth > 0 || matches!(block.kind, BlockKind::Row { .. });
        // A lead-in or a bold line reaches no further than its list.
        if !is_listed && self.after_list {
            self.close(BOLD_LINE);
        }
        self.after_list = is_listed;
        match &block.kind {
            BlockKind::Row { cells, is_header } => {
                let cells = cells.iter().map(|cell| self.document.words(cell.clone()));
                return self.row(block.bytes.clone(), cells.collect(), *is_header, language);
            }
            BlockKind::Heading(rank) => self.close(*rank),
            BlockKind::Item => self.close(item_rank - 1),
            BlockKind::Paragraph => self.close(item_rank + 1),
        }
        self.headers.clear();
        let source = &self.text[block.bytes.clone()];
        let parts = sentences(source).into_iter().flat_map(|it| pieces(source, it.bytes));
        let mut is_first = true;
        for part in parts {
            let bytes = block.bytes.start + part.start..block.bytes.start + part.end;
            if self.sentence(bytes, block, is_first, language) {
                is_first = false;
            }
        }
        if block.kind == BlockKind::Paragraph && block.depth == 0 {
            self.close_spent_lead_in();
        }
    }

    /// Adds the sentence as a line, and says whether it had any words.
    fn sentence(
        &mut self,
        bytes: Range<usize>,
        block: &Block,
        is_first: bool,
        language: Language,
    ) -> bool {
        let words = self.document.words(bytes.clone());
        if words.starts_with('|') {
            let cells = words.trim_matches('|').split('|').map(String::from).collect();
            let is_header = self.headers.is_empty() && bytes.end < block.bytes.end;
            self.row(bytes, cells, is_header, language);
            return true;
        }
        let marker = pattern!(
            r"^(?:(?:[•–▪]|\[[ xX]\]|\[![A-Z]+\]|(?:Step )?\(?[0-9]{1,2}[.):]|[a-z]\))(?: +|$))+"
        );
        let body = marker.replace(words.trim(), "");
        let text = plain(&body);
        if !text.contains(char::is_alphanumeric) {
            return false;
        }
        let next = self.text[bytes.end..].chars().next();
        let is_alone =
            bytes.end == block.bytes.end || next.is_none_or(|next| "\r\n<".contains(next));
        let is_bold = is_alone
            && self.document.is_all_bold(bytes.clone())
            && !text.ends_with(['.', '!', '?']);
        let leads_in = text.ends_with([':', '：']);
        let item_rank = LEAD_IN + 2 * block.depth;
        let (kind, rank) = match block.kind {
            BlockKind::Heading(rank) => (LineKind::Heading, Some(rank)),
            BlockKind::Item if is_first && (is_bold || leads_in) => {
                (LineKind::Heading, Some(item_rank - 1))
            }
            BlockKind::Item if is_first => (LineKind::Item, Some(item_rank - 1)),
            _ if is_bold && block.depth == 0 => (LineKind::Heading, Some(BOLD_LINE)),
            _ if is_bold || leads_in => (LineKind::Heading, Some(item_rank)),
            _ if body.len() < words.trim().len() => (LineKind::Item, None),
            _ => (LineKind::Sentence, None),
        };
        if let Some(rank) = rank {
            self.close(rank);
        }
        self.push(bytes, text, kind, language);
        if let Some(rank) = rank {
            self.above.push((rank, self.lines.len() - 1));
        }
        true
    }

    fn row(
        &mut self,
        bytes: Range<usize>,
        cells: Vec<String>,
        is_header: bool,
        language: Language,
    ) {
        let cells: Vec<_> = cells.iter().map(|cell| plain(cell)).collect();
        if is_header {
            self.headers.clear();
        }
        let headers = self.headers.iter().cloned().chain(std::iter::repeat(String::new()));
        let row: Vec<_> =
            headers.zip(&cells).map(|(header, text)| Cell { header, text: text.clone() }).collect();
        let bytes = bytes.start..bytes.start + self.text[bytes].trim_end().len();
        if is_header {
            let cut = |cell: &String| cell[..cell.floor_char_boundary(HEADER_BYTES)].to_owned();
            self.headers = cells.iter().map(cut).collect();
        }
        let text = cells.join(", ");
        if text.contains(char::is_alphanumeric) && !bytes.is_empty() {
            let kind = if is_header { LineKind::Header(row) } else { LineKind::Row(row) };
            self.push(bytes, text, kind, language);
        }
    }

    fn push(&mut self, bytes: Range<usize>, text: String, kind: LineKind, language: Language) {
        let parent = self.above.last().map(|(_, line)| *line);
        self.lines.push(Line { bytes, text, kind, parent, language, links: Vec::new() });
    }

    fn close(&mut self, rank: usize) {
        while self.above.pop_if(|(open, _)| *open >= rank).is_some() {}
    }

    /// A lead-in that has had a paragraph under it does not reach the next.
    fn close_spent_lead_in(&mut self) {
        let last = self.lines.len().wrapping_sub(1);
        self.above.pop_if(|(rank, line)| *rank == LEAD_IN && *line != last);
    }
}

/// Drops pictures and what is left of emphasis. A tick that stands alone is a yes.
fn plain(text: &str) -> String {
    let text = if text.contains(char::is_alphanumeric) {
        text.into()
    } else {
        text.replace(['✓', '✔', '✅', '👍'], "yes").replace(['✗', '✘', '❌', '👎'], "no")
    };
    let text = text.replace(['*', '`', '\\'], "").replace("~~", "").replace(is_picture, " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Dingbats, emoji, and the invisible marks that join them.
fn is_picture(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f000}'..='\u{1faff}')
        || matches!(c, '\u{fe0f}' | '\u{200b}'..='\u{200d}')
}

/// A sentence, whole if it is of a usual length, else in pieces that end at a comma or a space.
pub(super) fn pieces(text: &str, mut rest: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let left = &text[rest.clone()];
        let mut end = left.len();
        if end > PIECE_BYTES {
            let even = left.floor_char_boundary(end / end.div_ceil(PIECE_BYTES));
            let last = |mark| left[..even].rfind(mark).filter(|at| *at > even / 2);
            end = last(", ").or_else(|| last(" ")).map_or(even, |at| at + 1);
        }
        let piece = rest.start..rest.start + left[..end].trim_end().len();
        rest.start = rest.end - left[end..].trim_start().len();
        (end > 0).then_some(piece)
    })
}
