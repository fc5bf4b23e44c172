//! Where reports come from: files, or a fleet's batches.

use std::path::Path;

use anyhow::{bail, ensure};
use veriqueue_store::{Store, StoreError};
use veriqueue_summary::{Counter, Summary};

use super::file;
use crate::render::harmless;
use crate::settings::Settings;

pub enum ReportSource {
    Files(Vec<String>),
    Batches(Store, Vec<String>),
}

impl ReportSource {
    /// A name is a batch's, or a pattern of batches, unless a file has it.
    pub async fn open(names: &[String], settings: &Settings) -> anyhow::Result<Self> {
        // A batch is often named after the folder that holds its corpus.
        let is_file = |name: &&String| {
            *name == "-" || Path::new(name).metadata().is_ok_and(|metadata| !metadata.is_dir())
        };
        let Some(batch) = names.iter().find(|name| !is_file(name)) else {
            return Ok(Self::Files(names.into()));
        };
        let batch = harmless(batch);
        if let Some(file) = names.iter().find(is_file) {
            bail!(
                "`{}` is a file and `{batch}` is not; name only files, or only batches",
                harmless(file)
            );
        }
        ensure!(
            settings.database_url().is_ok(),
            "there is no file `{batch}`; for a batch, set DATABASE_URL"
        );
        Ok(Self::Batches(settings.store().await?, names.into()))
    }

    pub async fn summarize(&self, counter: Counter) -> anyhow::Result<Summary> {
        match self {
            Self::Files(paths) => file::summarize(paths, counter),
            Self::Batches(store, names) => match store.summary(names, counter).await {
                Err(StoreError::NotFound(batch)) => bail!("there is no file or {batch}"),
                summary => Ok(summary?),
            },
        }
    }
}
