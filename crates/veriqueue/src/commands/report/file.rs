//! Sums files of reports.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Read, Seek};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use veriqueue_corpus::{Format, json_values, table_rows};
use veriqueue_model::Reason;
use veriqueue_summary::words::shell_word;
use veriqueue_summary::{Counter, Row, Summary};

use super::table::read_row;
use crate::render::harmless;

const NOT_A_REPORT: &str = "not a report; give a file that `check --out` or `export` wrote";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// How `export --format csv` begins, by which it is known on a pipe.
const CSV_START: &[u8] = "\u{feff}batch,".as_bytes();

/// The highest revision of each job that has had several.
type Latest = HashMap<(String, String), i32>;

/// Hashes of the reports that have been counted.
type Seen = HashSet<u64>;

/// A file is read a second time if some of its reports have been replaced by later ones.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    First,
    Second,
}

pub fn summarize(paths: &[String], mut counter: Counter) -> anyhow::Result<Summary> {
    let files = paths.iter().map(|path| ReportFile::open(path));
    let files = files.collect::<anyhow::Result<Vec<_>>>()?;
    let mut in_earlier_files = Seen::new();
    for (position, file) in files.iter().enumerate() {
        let is_last = position + 1 == files.len();
        counter = file.add_to(counter, &mut in_earlier_files, is_last)?;
    }
    // The page is for sending on, so it does not show the sender's folders.
    let file_name = |file: &ReportFile| {
        Path::new(&file.name).file_name().unwrap_or_default().to_string_lossy().into_owned()
    };
    let name = Vec::from_iter(files.iter().map(file_name)).join(", ");
    let mut summary = counter.finish(&name).with_context(|| name.clone())?;
    let arguments = Vec::from_iter(files.iter().map(|file| shell_word(&file_name(file)))).join(" ");
    summary.spot_check_arguments = format!("{arguments} --texts CORPUS --out sheet.csv");
    Ok(summary)
}

struct ReportFile {
    name: String,
    file: File,
    /// `None` for JSON.
    table: Option<Format>,
}

impl ReportFile {
    fn open(path: &str) -> anyhow::Result<Self> {
        let name = if path == "-" { "stdin".into() } else { harmless(path) };
        let mut file = rereadable(path).with_context(|| name.clone())?;
        let mut start = Vec::new();
        file.rewind()?;
        (&file).take(CSV_START.len() as u64).read_to_end(&mut start)?;
        let is_table =
            |format: &Format| matches!(format, Format::Csv | Format::Tsv | Format::Workbook);
        let mut table = Format::of(Path::new(path)).filter(is_table);
        if table.is_none() && start == CSV_START {
            table = Some(Format::Csv);
        }
        Ok(Self { name, file, table })
    }

    /// Counts each job's latest report once, unless an earlier file had that very report.
    fn add_to(
        &self,
        before: Counter,
        in_earlier_files: &mut Seen,
        is_last: bool,
    ) -> anyhow::Result<Counter> {
        let mut latest = Latest::new();
        let mut for_later_files = Vec::new();
        let mut count = |pass: Pass, latest: &mut Latest| {
            let mut counter = before.clone();
            let mut seen = Seen::new();
            self.each_row(pass, |row| {
                if is_replaced(&row, latest, pass) {
                    return Ok(());
                }
                let Row { batch, id, revision, text_sha256, state, verdict, ended_at, .. } = &row;
                let identity = (batch, id, revision, text_sha256, state, verdict);
                // Two runs of one corpus differ only in their times, and both count.
                let with_time = in_earlier_files.hasher().hash_one((identity, ended_at));
                // A file that was appended to itself holds each report twice.
                let is_new = seen.insert(seen.hasher().hash_one(identity));
                if is_new && !in_earlier_files.contains(&with_time) {
                    if !is_last && ended_at.is_some() {
                        for_later_files.push(with_time);
                    }
                    counter.add(row).with_context(|| self.name.clone())?;
                }
                Ok(())
            })?;
            ensure!(!seen.is_empty(), "{}: there are no reports in it", self.name);
            anyhow::Ok(counter)
        };
        let mut counter = count(Pass::First, &mut latest)?;
        // A run that was cut file_name leaves the reports that it replaced. Only now is it known which.
        if !latest.is_empty() {
            counter = count(Pass::Second, &mut latest)?;
        }
        in_earlier_files.extend(for_later_files);
        Ok(counter)
    }

    fn each_row(
        &self,
        pass: Pass,
        mut take: impl FnMut(Row) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        if let Some(format) = self.table {
            for row in table_rows(&self.name, file, format)? {
                let row = row?;
                let has_columns =
                    ["state", "verdict", "revision"].iter().all(|name| row.cell(name).is_some());
                ensure!(has_columns, "{}, line 1: {NOT_A_REPORT}", self.name);
                take(read_row(&row).with_context(|| format!("{}: not a report", row.place))?)?;
            }
            return Ok(());
        }
        let mut values = json_values(&self.name, file)?.peekable();
        while let Some((place, json)) = values.next().transpose()? {
            match serde_json::from_slice(json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&json)) {
                Ok(row) => take(row)?,
                Err(error) if !error.is_eof() || values.peek().is_some() => {
                    bail!("{place}: {NOT_A_REPORT}")
                }
                Err(_) if pass == Pass::First => {
                    eprintln!("{place}: the last report is cut file_name, and is left out")
                }
                Err(_) => {}
            }
        }
        Ok(())
    }
}

/// The first pass only learns which revisions there are.
fn is_replaced(row: &Row, latest: &mut Latest, pass: Pass) -> bool {
    // A conflict shares its key with the first row's report, and does not replace it.
    let is_conflict = row.error.as_ref().is_some_and(|error| error.reason == Reason::IdConflict);
    if is_conflict || (pass == Pass::First && row.revision == 1) {
        return false;
    }
    let key = (row.batch.clone(), row.id.clone());
    if pass == Pass::First {
        let highest = latest.entry(key).or_default();
        *highest = row.revision.max(*highest);
        return false;
    }
    latest.get(&key).is_some_and(|highest| row.revision < *highest)
}

/// A pipe is copied, so that it can be read twice.
fn rereadable(path: &str) -> io::Result<File> {
    let mut pipe: Box<dyn io::Read> = match path {
        "-" => Box::new(io::stdin()),
        _ => match File::open(path)? {
            file if file.metadata()?.is_file() => return Ok(file),
            other => Box::new(other),
        },
    };
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut copy)?;
    Ok(copy)
}
