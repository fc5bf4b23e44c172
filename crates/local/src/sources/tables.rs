//! Finds the tables that programs print: delimited lines, aligned columns, and `key: value` lines.

use std::ops::Range;

/// A cell of more words than this is a sentence, and its commas are no delimiters.
const CELL_WORDS: usize = 8;

pub struct Row {
    pub bytes: Range<usize>,
    /// Each cell after its header.
    pub cells: Vec<(String, String)>,
}

/// Each run of lines that is a table, with its rows.
pub fn printed_tables(text: &str) -> Vec<(Range<usize>, Vec<Row>)> {
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        lines.push(start..start + line.trim_end().len());
        start += line.len();
    }
    let mut tables = Vec::new();
    for paragraph in lines.split(|line| line.is_empty()) {
        let is_rule = |line: &&Range<usize>| {
            text[(*line).clone()].chars().all(|c| "-=+|: ".contains(c))
                || text[(*line).clone()].starts_with("-[ RECORD ")
        };
        let is_markdown = paragraph.iter().filter(is_rule).any(|it| text[it.clone()].contains('|'));
        let lines: Vec<_> = paragraph.iter().filter(|line| !is_rule(line)).cloned().collect();
        if is_markdown {
            continue;
        }
        // A caption may stand above the table.
        let table = (0..2).find_map(|skip| table(text, lines.get(skip..)?));
        tables.extend(table.or_else(|| labelled_lines(text, &lines)));
    }
    tables
}

fn table(text: &str, lines: &[Range<usize>]) -> Option<(Range<usize>, Vec<Row>)> {
    let splitters: [fn(&str) -> Vec<String>; 5] = [
        |line| delimited(line.trim().trim_matches('|'), b'|'),
        |line| delimited(line, b'\t'),
        |line| delimited(line, b';'),
        |line| delimited(line, b','),
        |line| {
            line.split("  ").map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
        },
    ];
    let (first, rest) = lines.split_first()?;
    let is_short = |cell: &String| cell.split(' ').count() <= CELL_WORDS;
    splitters.into_iter().find_map(|split| {
        let header = &text[first.clone()];
        let mut headers = split(header);
        let is_name = |cell: &String| {
            cell.split(' ').count() <= 4
                && !cell.trim_start_matches(['-', '+', '$']).starts_with(char::is_numeric)
                && !cell.contains(": ")
        };
        if headers.len() < 2
            || !headers.iter().all(is_name)
            || header.ends_with(['.', ',', '!', '?', ':'])
        {
            return None;
        }
        // A data frame's index has no header.
        if header.starts_with(' ') && split(&text[rest.first()?.clone()]).len() == headers.len() + 1
        {
            headers.insert(0, String::new());
        }
        let row = |bytes: &Range<usize>| {
            let cells = split(&text[bytes.clone()]);
            let fits = cells.len() == headers.len() && cells.iter().any(is_short);
            fits.then(|| Row {
                bytes: bytes.clone(),
                cells: headers.iter().cloned().zip(cells).collect(),
            })
        };
        let rows: Vec<_> = rest.iter().map_while(row).collect();
        // Only a footer, such as "(3 rows)", may follow.
        let end = rows.last().filter(|_| rows.len() + 1 >= rest.len())?.bytes.end;
        Some((first.start..end, rows))
    })
}

fn delimited(line: &str, delimiter: u8) -> Vec<String> {
    if !line.contains('"') {
        return line.split(char::from(delimiter)).map(|cell| cell.trim().into()).collect();
    }
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.delimiter(delimiter).has_headers(false).from_reader(line.as_bytes());
    let cells = reader.into_records().next().and_then(Result::ok).unwrap_or_default();
    cells.iter().map(|cell| cell.trim().into()).collect()
}

/// Lines such as `status: shipped`, no two with one key, are one record. So is a line of `key=value`.
fn labelled_lines(text: &str, lines: &[Range<usize>]) -> Option<(Range<usize>, Vec<Row>)> {
    let cell = |line: &str| {
        let line = line.trim();
        let (key, value) =
            [": ", " | ", "=", "  "].iter().find_map(|mark| line.split_once(mark))?;
        let (key, value) = (key.trim(), value.trim());
        let is_key = key.starts_with(char::is_alphabetic) && key.split(' ').count() <= 4;
        let is_value = value.split(' ').count() <= CELL_WORDS && !value.ends_with(['.', '?', '!']);
        (is_key && is_value).then(|| (key.to_owned(), value.to_owned()))
    };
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
    let cells: Vec<_> = parts.into_iter().map(cell).collect::<Option<_>>()?;
    let keys: std::collections::HashSet<_> = cells.iter().map(|(key, _)| key).collect();
    let bytes = lines.first()?.start..lines.last()?.end;
    (cells.len() > 1 && keys.len() == cells.len())
        .then(|| (bytes.clone(), vec![Row { bytes, cells }]))
}
