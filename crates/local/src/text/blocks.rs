//! Parses Markdown, and the HTML in it, into blocks, and tells the words from the mark-up.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Stands in for a byte of mark-up, so that every word keeps its place.
const HIDDEN: u8 = 0;

pub struct Block {
    pub bytes: Range<usize>,
    pub kind: BlockKind,
    /// How many lists it is in.
    pub depth: usize,
}

#[derive(Clone, Default, PartialEq)]
pub enum BlockKind {
    #[default]
    Paragraph,
    Heading(usize),
    /// The first paragraph of an item of a list.
    Item,
    Row {
        cells: Vec<Range<usize>>,
        is_header: bool,
    },
}

pub struct Document {
    pub blocks: Vec<Block>,
    /// Where each link starts, and its target.
    pub links: Vec<(usize, String)>,
    /// The text, with `HIDDEN` for each byte of mark-up.
    visible: Vec<u8>,
    is_bold: Vec<bool>,
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let document = Self {
            blocks: Vec::new(),
            links: Vec::new(),
            visible: vec![HIDDEN; text.len()],
            is_bold: vec![false; text.len()],
        };
        let mut builder = Builder {
            text,
            document,
            open: None,
            kind: BlockKind::Paragraph,
            depth: 0,
            in_bold: false,
        };
        for (event, bytes) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            builder.markdown(event, bytes);
        }
        builder.close();
        builder.document
    }

    /// What a reader sees of this part of the text.
    pub fn words(&self, bytes: Range<usize>) -> String {
        let visible = self.visible[bytes].iter().copied().filter(|byte| *byte != HIDDEN);
        let text = String::from_utf8_lossy(&visible.collect::<Vec<_>>()).into_owned();
        let entities =
            [("&nbsp;", " "), ("&quot;", "\""), ("&#39;", "'"), ("&amp;", "&"), ("’", "'")];
        entities.iter().fold(text, |text, (entity, plain)| text.replace(entity, plain))
    }

    pub fn is_all_bold(&self, bytes: Range<usize>) -> bool {
        let mut letters = bytes.filter(|at| self.visible[*at].is_ascii_alphabetic()).peekable();
        letters.peek().is_some() && letters.all(|at| self.is_bold[at])
    }
}

struct Builder<'a> {
    text: &'a str,
    document: Document,
    /// The block so far.
    open: Option<Range<usize>>,
    kind: BlockKind,
    depth: usize,
    in_bold: bool,
}

impl Builder<'_> {
    fn markdown(&mut self, event: Event, bytes: Range<usize>) {
        match event {
            Event::Text(_) | Event::Code(_) | Event::SoftBreak | Event::HardBreak => {
                self.show(bytes)
            }
            Event::Html(_) | Event::InlineHtml(_) => self.html(bytes),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.link(bytes, &dest_url);
            }
            Event::Start(Tag::Strong) => {
                self.in_bold = true;
                self.extend(bytes);
            }
            Event::Start(Tag::Emphasis) => self.extend(bytes),
            Event::End(TagEnd::Strong) => self.in_bold = false,
            Event::End(TagEnd::Emphasis | TagEnd::Link | TagEnd::Image | TagEnd::TableCell) => {}
            Event::Start(Tag::Heading { level, .. }) => {
                self.begin(BlockKind::Heading(level as usize))
            }
            Event::Start(Tag::List(_)) => self.change_depth(1),
            Event::End(TagEnd::List(_)) => self.change_depth(-1),
            Event::Start(Tag::Item) => self.begin(BlockKind::Item),
            Event::Start(tag @ (Tag::TableHead | Tag::TableRow)) => {
                self.begin(BlockKind::Row { cells: Vec::new(), is_header: tag == Tag::TableHead });
                self.extend(bytes);
            }
            Event::Start(Tag::TableCell) => self.cell(bytes.start),
            _ => self.close(),
        }
    }

    fn html(&mut self, bytes: Range<usize>) {
        let tags = pattern!(r"<(/?[a-zA-Z][a-zA-Z0-9]*)(?:[ \t\n/][^<>]*)?>|<!--()|-->()");
        let mut from = bytes.start;
        for found in tags.captures_iter(&self.text[bytes.clone()]) {
            let whole = found.get_match();
            let tag = bytes.start + whole.start()..bytes.start + whole.end();
            let (_, [name]) = found.extract();
            self.show(from..tag.start);
            from = tag.end;
            self.tag(&name.to_lowercase(), tag);
        }
        self.show(from..bytes.end);
    }

    fn tag(&mut self, name: &str, bytes: Range<usize>) {
        let in_row = matches!(self.kind, BlockKind::Row { .. });
        match name {
            "b" | "strong" | "/b" | "/strong" => self.in_bold = !name.starts_with('/'),
            "sup" | "cite" => self.document.visible[bytes.start] = b'[',
            "/sup" | "/cite" => {
                self.document.visible[bytes.start] = b']';
                self.extend(bytes);
            }
            "a" => self.link(bytes.clone(), &self.text[bytes]),
            "tr" => self.begin(BlockKind::Row { cells: Vec::new(), is_header: true }),
            "th" => self.cell(bytes.start),
            "td" => {
                self.cell(bytes.start);
                if let BlockKind::Row { is_header, .. } = &mut self.kind {
                    *is_header = false;
                }
            }
            "/tr" | "/table" => self.close(),
            "br" | "p" | "div" | "li" if in_row => self.document.visible[bytes.start] = b' ',
            _ if in_row => {}
            "ul" | "ol" => self.change_depth(1),
            "/ul" | "/ol" => self.change_depth(-1),
            "li" => self.begin(BlockKind::Item),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.begin(BlockKind::Heading(usize::from(name.as_bytes()[1] - b'0')));
            }
            "br" | "p" | "/p" | "div" | "/div" | "/li" | "/summary" => self.close(),
            _ if name.starts_with("/h") => self.close(),
            _ => {}
        }
    }

    /// A link that stands outside its sentence is a citation, and is set in brackets like one.
    fn link(&mut self, bytes: Range<usize>, target: &str) {
        self.document.links.push((bytes.start, target.into()));
        let before = self.text[..bytes.start].trim_end_matches(' ');
        let link = &self.text[bytes.clone()];
        let label = link.trim_start_matches(['[', '^']).split(']').next().unwrap_or_default();
        let is_number = label.parse::<u8>().is_ok();
        let is_last =
            !self.text[bytes.end..].trim_start_matches(' ').starts_with(char::is_alphanumeric);
        let stands_outside = before.ends_with(['(', '.']) && is_last;
        if link.starts_with('[') && !link.starts_with("[[") && (is_number || stands_outside) {
            self.document.visible[bytes.start] = b'[';
            self.document.visible[bytes.end - 1] = b']';
        }
        self.extend(bytes);
    }

    /// A cell reaches to the next, or to the end of its row.
    fn cell(&mut self, start: usize) {
        if let BlockKind::Row { cells, .. } = &mut self.kind {
            cells.push(start..start);
        }
    }

    fn show(&mut self, bytes: Range<usize>) {
        let words = &self.text[bytes.clone()];
        self.document.visible[bytes.clone()].copy_from_slice(words.as_bytes());
        self.document.is_bold[bytes.clone()].fill(self.in_bold);
        if !words.trim().is_empty() {
            self.extend(bytes);
        }
    }

    fn extend(&mut self, bytes: Range<usize>) {
        let open = self.open.get_or_insert(bytes.clone());
        *open = open.start.min(bytes.start)..open.end.max(bytes.end);
    }

    fn change_depth(&mut self, levels: isize) {
        self.begin(BlockKind::Paragraph);
        self.depth = self.depth.saturating_add_signed(levels);
    }

    fn begin(&mut self, kind: BlockKind) {
        self.close();
        self.kind = kind;
    }

    /// An item keeps its kind until its first paragraph has come.
    fn close(&mut self) {
        let Some(bytes) = self.open.take() else { return };
        let mut kind = std::mem::take(&mut self.kind);
        if let BlockKind::Row { cells, .. } = &mut kind {
            let mut end = bytes.end;
            for cell in cells.iter_mut().rev() {
                *cell = cell.start.min(end)..end;
                end = cell.start;
            }
        }
        self.document.blocks.push(Block { bytes, kind, depth: self.depth });
    }
}
