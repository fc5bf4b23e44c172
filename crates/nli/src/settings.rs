//! Which model runs, and on what.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::hub;

/// The `[local]` table of `veriqueue.toml`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LocalSettings {
    /// What the judge `local` runs: `base`, `large`, `multilingual`, a folder, `OWNER/NAME` or `OWNER/NAME@REVISION`.
    pub model: Option<String>,
    /// How many cores the models may use. The default is all.
    pub threads: Option<NonZeroUsize>,
    /// The arithmetic to use, in place of the fastest that the CPU has.
    pub kernel: Option<String>,
    /// A file that keeps the model's scores, so that no pair is computed twice.
    pub scores: Option<PathBuf>,
}

impl LocalSettings {
    /// Reads paths as relative to the folder of the settings file.
    pub fn within(mut self, folder: &Path) -> Self {
        if let Some(name) = &self.model {
            let path = folder.join(name);
            if hub::is_folder(name, &path)
                && let Some(path) = path.to_str()
            {
                self.model = Some(path.into());
            }
        }
        self.scores = self.scores.map(|path| folder.join(path));
        self
    }
}
