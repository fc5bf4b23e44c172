//! The `--out` file, from which a later run goes on.
//!
//! Reports are appended as jobs end, so a kill loses only the jobs in flight. A run that reaches the
//! end puts the file in the order of the rows, without the reports that newer ones replaced.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use chrono::{DateTime, Utc};
use veriqueue_model::{Job, Reason};

use super::entry::Entry;
use super::judging::Judging;
use crate::repeats::short_hash;

const REPORT_START: &[u8] = br#"{"schema_version":"#;

/// Where a line of the file starts.
pub type Offset = u64;

struct EarlierReport {
    offset: Offset,
    /// Whether this run has met a row with its key.
    is_met: bool,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    length: Offset,
    /// The latest report of each key from earlier runs.
    earlier: HashMap<u64, EarlierReport>,
    /// When each bad row of the earlier runs was first refused.
    refused_at: HashMap<u64, DateTime<Utc>>,
    lines: usize,
    /// This run's reports, each with the number of its row.
    current: Vec<(u64, Offset)>,
}

impl Journal {
    /// Changes nothing unless every line is a report that this run could have made.
    pub async fn open(path: &Path, judging: &Judging) -> anyhow::Result<Self> {
        ensure!(!path.exists() || path.is_file(), "not a regular file; --json prints to stdout");
        let file = File::options().read(true).append(true).create(true).open(path)?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            bail!("another check is writing to this file");
        }
        let mut earlier = HashMap::new();
        let mut refused_at = HashMap::new();
        let mut length = 0;
        let mut lines = 0;
        let mut reader = BufReader::new(&file);
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 && !is_torn(&line) {
            lines += 1;
            if !line.trim_ascii().is_empty() {
                let entry: Entry = serde_json::from_slice(&line)
                    .map_err(|_| anyhow!("line {lines} is not a report; name a new file"))?;
                judging.ensure_compatible(&entry).await.with_context(|| format!("line {lines}"))?;
                if let Some(bad_row) = entry.bad_row_hash()
                    && let Some(time) = entry.ended_at
                {
                    refused_at.insert(bad_row, time);
                }
                let report = entry.report;
                // A conflict shares its key with the first row's report, and does not replace it.
                if report.error.is_none_or(|error| error.reason != Reason::IdConflict) {
                    let key = short_hash((&report.batch, &report.id));
                    earlier.insert(key, EarlierReport { offset: length, is_met: false });
                }
            }
            length += line.len() as Offset;
            line.clear();
        }
        file.set_len(length)?;
        Ok(Self {
            path: fs::canonicalize(path)?,
            file,
            length,
            earlier,
            refused_at,
            lines,
            current: Vec::new(),
        })
    }

    /// An earlier run's report for this key. It leaves the file unless it is given to `keep`.
    pub fn recall(&mut self, job: &Job) -> io::Result<Option<(Offset, Entry)>> {
        let key = short_hash((&job.batch, &job.id));
        let Some(earlier) = self.earlier.get_mut(&key) else { return Ok(None) };
        earlier.is_met = true;
        let offset = earlier.offset;
        Ok(Some((offset, serde_json::from_slice(&self.line_at(offset)?)?)))
    }

    /// Keeps a bad row from moving to another day each time that the corpus is run.
    pub fn restore_time(&self, entry: &mut Entry) {
        if let Some(bad_row) = entry.bad_row_hash()
            && let Some(time) = self.refused_at.get(&bad_row)
        {
            entry.ended_at = Some(*time);
        }
    }

    pub fn keep(&mut self, row: u64, offset: Offset) {
        self.current.push((row, offset));
    }

    pub fn append(&mut self, row: u64, entry: &Entry) -> anyhow::Result<()> {
        let line = entry.to_line();
        self.file.write_all(line.as_bytes()).with_context(|| self.cannot_write())?;
        self.keep(row, self.length);
        self.length += line.len() as Offset;
        self.lines += 1;
        Ok(())
    }

    /// Reports of rows that this run did not meet, from another corpus, stay at the top.
    pub fn finish(mut self) -> anyhow::Result<()> {
        let unmet = self.earlier.values().filter(|report| !report.is_met);
        let mut order: Vec<_> = unmet.map(|report| report.offset).collect();
        order.sort_unstable();
        self.current.sort_unstable();
        order.extend(self.current.iter().map(|(_, offset)| offset));
        let is_tidy = order.len() == self.lines && order.is_sorted();
        let saved = if is_tidy { self.file.sync_all() } else { self.rewrite(&order) };
        saved.with_context(|| self.cannot_write())
    }

    fn rewrite(&self, order: &[Offset]) -> io::Result<()> {
        let folder = self.path.parent().expect("a canonical file has a folder");
        let tidy = tempfile::NamedTempFile::new_in(folder)?;
        let mut writer = BufWriter::new(tidy.as_file());
        for &offset in order {
            writer.write_all(&self.line_at(offset)?)?;
        }
        let written = writer.into_inner()?;
        written.set_permissions(self.file.metadata()?.permissions())?;
        written.sync_all()?;
        tidy.persist(&self.path)?;
        Ok(())
    }

    fn line_at(&self, offset: Offset) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        (&self.file).seek(SeekFrom::Start(offset))?;
        BufReader::new(&self.file).read_until(b'\n', &mut line)?;
        Ok(line)
    }

    fn cannot_write(&self) -> String {
        format!("cannot write to {}", self.path.display())
    }
}

/// Whether a kill cut this last line short. It is then removed, so it must begin as a report does:
/// naming the corpus as `--out` by mistake must destroy nothing.
fn is_torn(line: &[u8]) -> bool {
    !line.ends_with(b"\n") && line.iter().zip(REPORT_START).all(|(found, wanted)| found == wanted)
}
