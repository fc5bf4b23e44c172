//! Sums a file of reports.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Seek};

use anyhow::{Context, bail, ensure};
use veriqueue_core::Reason;
use veriqueue_summary::{Counter, Row, Summary};

use crate::render::harmless;

/// The highest revision of each job that has had several.
type Latest = HashMap<(String, String), i32>;

pub fn summarize(path: &str, empty: Counter) -> anyhow::Result<Summary> {
    let name = if path == "-" { "stdin".into() } else { harmless(path) };
    let file = open(path).with_context(|| name.clone())?;
    let mut latest = Latest::new();
    let mut counter = count(&name, &file, empty.clone(), &mut latest, true)?;
    // A run that was cut short leaves the reports that it replaced. Only now is it known which.
    if !latest.is_empty() {
        counter = count(&name, &file, empty, &mut latest, false)?;
    }
    // The page is for sending on, so it does not show the sender's folders.
    let short = std::path::Path::new(&name).file_name().unwrap_or_default().to_string_lossy();
    let summary = counter.finish(&short).with_context(|| name.clone())?;
    ensure!(summary.whole.jobs > 0, "{name}: there are no reports in it");
    Ok(summary)
}

/// A pipe is copied, so that it can be read twice.
fn open(path: &str) -> io::Result<File> {
    let mut pipe: Box<dyn io::Read> = match path {
        "-" => Box::new(io::stdin()),
        _ => match File::open(path)? {
            file if file.metadata()?.is_file() => return Ok(file),
            other => Box::new(other),
        },
    };
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut copy).map(|_| copy)
}

fn count(
    name: &str,
    mut file: &File,
    mut counter: Counter,
    latest: &mut Latest,
    is_first: bool,
) -> anyhow::Result<Counter> {
    file.rewind()?;
    let mut seen = HashSet::new();
    let mut values = veriqueue_corpus::json_values(name, file.try_clone()?)?.peekable();
    while let Some((place, json)) = values.next().transpose()? {
        let row: Row =
            match serde_json::from_slice(json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&json)) {
                Ok(row) => row,
                Err(error) if error.is_eof() && values.peek().is_none() => {
                    is_first.then(|| {
                        eprintln!("{place}: the last report is cut short, and is left out")
                    });
                    break;
                }
                Err(_) => {
                    bail!("{place}: not a report; give a file that `check --out` or `export` wrote")
                }
            };
        // A conflict shares its key with the first row's report, and does not replace it.
        let is_conflict = row.error.as_ref().is_some_and(|it| it.reason == Reason::IdConflict);
        if !is_conflict && (row.revision > 1 || !is_first) {
            let key = (row.batch.clone(), row.id.clone());
            if is_first {
                let highest = latest.entry(key).or_default();
                *highest = row.revision.max(*highest);
            } else if latest.get(&key).is_some_and(|highest| row.revision < *highest) {
                continue;
            }
        }
        // A file that was appended to itself holds each report twice.
        let Row { batch, id, revision, text_sha256, state, verdict, .. } = &row;
        let identity = (batch, id, revision, text_sha256, state.as_str(), verdict.as_str());
        if seen.insert(seen.hasher().hash_one(identity)) {
            counter.add(row).with_context(|| name.to_owned())?;
        }
    }
    Ok(counter)
}
