//! The files in and under a folder, in order of name.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::place::name_of;
use crate::{CorpusError, Format, Options};

pub(crate) struct Folder {
    root: PathBuf,
    entries: Box<dyn Iterator<Item = walkdir::Result<DirEntry>> + Send>,
    /// How many files of each unknown extension there have been.
    passed_over: BTreeMap<String, u64>,
}

pub(crate) struct FolderFile {
    pub path: PathBuf,
    /// Its path within the folder, which names the job if the whole file is one text.
    pub id: String,
    /// What its extension suggests.
    pub format: Option<Format>,
}

impl Folder {
    pub fn open(root: &Path) -> Self {
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry));
        Self { root: root.into(), entries: Box::new(entries), passed_over: BTreeMap::new() }
    }

    pub fn name(&self) -> String {
        name_of(&self.root)
    }

    /// The next file whose format is known. The others are counted for [`Self::take_note`].
    pub fn next_file(&mut self, options: &Options) -> Result<Option<FolderFile>, CorpusError> {
        for entry in &mut self.entries {
            let entry = entry.map_err(|error| CorpusError::new(&name_of(&self.root), error))?;
            let path = entry.path();
            if !entry.file_type().is_file() || is_same_file(path, options.exclude.as_deref()) {
                continue;
            }
            let format = Format::of(path);
            if format.is_none() && options.format.is_none() {
                let extension = name_of(path.extension().unwrap_or_default().as_ref());
                *self.passed_over.entry(extension).or_default() += 1;
                continue;
            }
            let id = path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned();
            return Ok(Some(FolderFile { path: path.into(), id, format }));
        }
        Ok(None)
    }

    /// What to tell the user of the files that were passed over. It is given only once.
    pub fn take_note(&mut self) -> Option<String> {
        if self.passed_over.is_empty() {
            return None;
        }
        let count = |(extension, count): (String, u64)| match &*extension {
            "" => format!("{count} with no extension"),
            _ => format!("{count} .{extension}"),
        };
        let counts: Vec<_> = std::mem::take(&mut self.passed_over).into_iter().map(count).collect();
        Some(format!("passed over files of other kinds: {}", counts.join(", ")))
    }
}

/// Excel keeps a file named `~$…` beside each workbook that is open.
fn is_hidden(entry: &DirEntry) -> bool {
    matches!(entry.file_name().as_encoded_bytes(), [b'.', ..] | [b'~', b'$', ..])
}

fn is_same_file(path: &Path, other: Option<&Path>) -> bool {
    let other = other.and_then(|other| fs::canonicalize(other).ok());
    other.is_some() && other == fs::canonicalize(path).ok()
}
