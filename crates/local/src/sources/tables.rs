//! Finds the tables that programs print: delimited lines, aligned columns, and `key: value` lines.

use std::collections::HashSet;
use std::ops::Range;

/// A cell of more words than this is a sentence, and its commas are no delimiters.
const CELL_WORDS: usize = 8;
/// The most words in a header or a key.
const NAME_WORDS: usize = 4;

/// Cuts a line into cells.
type Splitter = fn(&str) -> Vec<String>;

pub struct Table {
    pub bytes: Range<usize>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub bytes: Range<usize>,
    /// Each cell after its header.
    pub cells: Vec<(String, String)>,
}

/// Each run of lines that is a table, with its rows.
pub fn printed_tables(text: &str) -> Vec<Table> {
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        lines.push(start..start + line.trim_end().len());
        start += line.len();
    }
    let mut tables = Vec::new();
    for paragraph in lines.split(|line| line.is_empty()) {
        let is_rule = |line: &&Range<usize>| is_ruled_line(&text[line.start..line.end]);
        // The Markdown parser reads a table that has a rule such as `|---|`.
        if paragraph.iter().filter(is_rule).any(|rule| text[rule.clone()].contains('|')) {
            continue;
        }
        let lines: Vec<_> = paragraph.iter().filter(|line| !is_rule(line)).cloned().collect();
        // A caption may stand above the table.
        let table = (0..2).find_map(|skip| table(text, lines.get(skip..)?));
        tables.extend(table.or_else(|| labelled_lines(text, &lines)));
    }
    tables
}

/// A line of dashes, or the one that psql prints above each record.
fn is_ruled_line(line: &str) -> bool {
    line.chars().all(|c| "-=+|: ".contains(c)) || line.starts_with("-[ RECORD ")
}

fn table(text: &str, lines: &[Range<usize>]) -> Option<Table> {
    let splitters: [Splitter; 5] = [
        |line| delimited(line.trim().trim_matches('|'), b'|'),
        |line| delimited(line, b'\t'),
        |line| delimited(line, b';'),
        |line| delimited(line, b','),
        aligned,
    ];
    splitters.into_iter().find_map(|split| table_split_by(split, text, lines))
}

fn table_split_by(split: Splitter, text: &str, lines: &[Range<usize>]) -> Option<Table> {
    let (first, rest) = lines.split_first()?;
    let header = &text[first.clone()];
    let mut headers = split(header);
    let is_prose = header.ends_with(['.', ',', '!', '?', ':']);
    if is_prose || headers.len() < 2 || !headers.iter().all(|cell| is_column_name(cell)) {
        return None;
    }
    // A data frame's index has no header.
    if header.starts_with(' ') && split(&text[rest.first()?.clone()]).len() == headers.len() + 1 {
        headers.insert(0, String::new());
    }
    let mut rows = Vec::new();
    for line in rest {
        let cells = split(&text[line.clone()]);
        let has_short_cell = cells.iter().any(|cell| cell.split(' ').count() <= CELL_WORDS);
        if cells.len() != headers.len() || !has_short_cell {
            break;
        }
        rows.push(Row { bytes: line.clone(), cells: headers.iter().cloned().zip(cells).collect() });
    }
    // Only a footer, such as "(3 rows)", may follow.
    if rest.len() > rows.len() + 1 {
        return None;
    }
    Some(Table { bytes: first.start..rows.last()?.bytes.end, rows })
}

fn is_column_name(cell: &str) -> bool {
    let is_number = cell.trim_start_matches(['-', '+', '$']).starts_with(char::is_numeric);
    cell.split(' ').count() <= NAME_WORDS && !is_number && !cell.contains(": ")
}

/// Cells that two or more spaces set apart.
fn aligned(line: &str) -> Vec<String> {
    line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).map(String::from).collect()
}

fn delimited(line: &str, delimiter: u8) -> Vec<String> {
    if !line.contains('"') {
        return line.split(char::from(delimiter)).map(|cell| cell.trim().into()).collect();
    }
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).has_headers(false).from_reader(line.as_bytes());
    let cells = reader.into_records().next().and_then(Result::ok).unwrap_or_default();
    cells.iter().map(|cell| cell.trim().into()).collect()
}

/// Lines such as `status: shipped`, no two with one key, are one record. So is a line of
/// `key=value`.
fn labelled_lines(text: &str, lines: &[Range<usize>]) -> Option<Table> {
    let mut parts: Vec<_> = lines.iter().map(|line| &text[line.clone()]).collect();
    if let [line] = parts[..] {
        let starts = pattern!(r"(?-u:\b\w+=)").find_iter(line).map(|key| key.start());
        let edges: Vec<_> = starts.chain([line.len()]).collect();
        parts = edges.array_windows().map(|[start, end]| &line[*start..*end]).collect();
        if edges[0] > 0 {
            return None;
        }
    }
    // A bare `limits:` only heads the indented lines under it.
    parts.retain(|line| !line.ends_with(':') || line.trim().contains(' '));
    let cells: Vec<_> = parts.into_iter().map(key_and_value).collect::<Option<_>>()?;
    let keys: HashSet<_> = cells.iter().map(|(key, _)| key).collect();
    let bytes = lines.first()?.start..lines.last()?.end;
    if cells.len() < 2 || keys.len() < cells.len() {
        return None;
    }
    Some(Table { bytes: bytes.clone(), rows: vec![Row { bytes, cells }] })
}

fn key_and_value(line: &str) -> Option<(String, String)> {
    let (key, value) =
        [": ", " | ", "=", "  "].iter().find_map(|mark| line.trim().split_once(mark))?;
    let key = key.trim();
    let value = value.trim();
    let is_key = key.starts_with(char::is_alphabetic) && key.split(' ').count() <= NAME_WORDS;
    let is_value = value.split(' ').count() <= CELL_WORDS && !value.ends_with(['.', '?', '!']);
    (is_key && is_value).then(|| (key.to_owned(), value.to_owned()))
}
