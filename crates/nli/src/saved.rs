//! Scores kept on disk: a line for each pair, with its hash and none of its text.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;

use crate::Error;
use crate::pair::Scores;

/// What the file held when it was opened. The default keeps nothing.
#[derive(Default)]
pub struct SavedScores {
    known: HashMap<String, Scores>,
    file: Option<(PathBuf, File)>,
}

impl SavedScores {
    pub fn open(path: Option<PathBuf>) -> Result<Self, Error> {
        let Some(path) = path else { return Ok(Self::default()) };
        let opened = File::options().read(true).append(true).create(true).open(&path);
        let mut file = opened.map_err(Error::at(&path))?;
        let mut lines = String::new();
        file.read_to_string(&mut lines).map_err(Error::at(&path))?;
        // A line that a kill has torn does not parse, and its pair is computed again.
        let mut known = HashMap::new();
        for line in lines.lines() {
            if let Ok((key, support, conflict)) = serde_json::from_str(line) {
                known.insert(key, Scores { support, conflict });
            }
        }
        Ok(Self { known, file: Some((path, file)) })
    }

    pub fn get(&self, key: &str) -> Option<Scores> {
        self.known.get(key).copied()
    }

    pub fn put(&self, key: &str, Scores { support, conflict }: Scores) -> Result<(), Error> {
        let Some((path, file)) = &self.file else { return Ok(()) };
        // One write to a file in append mode, so that threads and processes can share it.
        let line = format!("[\"{key}\",{support},{conflict}]\n");
        (&*file).write_all(line.as_bytes()).map_err(Error::at(path))
    }
}
