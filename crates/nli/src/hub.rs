//! Finds a model's files: in a folder, in the cache, or on the Hugging Face hub.

mod download;

use std::path::{Path, PathBuf};
use std::{env, io};

use tokio::fs;

use self::download::Download;
use crate::Error;
use crate::catalogue::{BASE, MODELS};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";

/// Where a model's files are, or will be once they are fetched.
pub struct ModelFiles {
    folder: PathBuf,
    /// What a file's address begins with; `None` for a folder of the user's.
    address: Option<String>,
}

impl ModelFiles {
    /// `name` is a folder, one of the catalogue's, `OWNER/NAME` or `OWNER/NAME@REVISION`.
    pub fn named(name: &str) -> Result<Self, Error> {
        if is_folder(name, Path::new(name)) {
            return Ok(Self { folder: name.into(), address: None });
        }
        let (repository, revision) = match MODELS.iter().find(|known| known.name == name) {
            Some(known) => (known.repository, known.revision),
            None if name == BASE.repository => (BASE.repository, BASE.revision),
            None => name.split_once('@').unwrap_or((name, "main")),
        };
        let (owner, model) = repository.split_once('/').unwrap_or_default();
        if ![owner, model, revision].into_iter().all(is_plain_name) {
            return Err(Error::UnknownModel(name.into()));
        }
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let endpoint = endpoint.trim_end_matches('/');
        Ok(Self {
            folder: hub_home()?.join("veriqueue").join(owner).join(model).join(revision),
            address: Some(format!("{endpoint}/{repository}/resolve/{revision}")),
        })
    }

    /// The path of one file, downloaded if need be. A file has its name only once it is whole.
    pub async fn file(&self, name: &str) -> Result<PathBuf, Error> {
        let path = self.folder.join(name);
        let Some(address) = &self.address else { return Ok(path) };
        if path.exists() {
            return Ok(path);
        }
        let is_yes = |word: String| ["1", "ON", "YES", "TRUE"].contains(&&*word.to_uppercase());
        if variable("HF_HUB_OFFLINE").is_some_and(is_yes) {
            return Err(Error::at(&path)("it has not been downloaded, and HF_HUB_OFFLINE is set"));
        }
        let _lock = lock(&self.folder).await.map_err(Error::at(&self.folder))?;
        // Another process may have fetched it while this one waited.
        if !path.exists() {
            let partial = path.with_added_extension("partial");
            let address = format!("{address}/{name}");
            Download {
                address: &address,
                name,
                is_weights: name == WEIGHTS,
                path: &partial,
                token: token(),
            }
            .run()
            .await?;
            fs::rename(&partial, &path).await.map_err(Error::at(&path))?;
        }
        Ok(path)
    }
}

/// A folder of texts that happens to be called `large` does not hide the model of that name.
pub fn is_folder(name: &str, path: &Path) -> bool {
    path.is_dir() && (MODELS.iter().all(|known| known.name != name) || path.join(CONFIG).exists())
}

/// Keeps a name from leaving the cache folder or changing the meaning of an address.
fn is_plain_name(part: &str) -> bool {
    part.starts_with(|first: char| first.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn hub_home() -> Result<PathBuf, Error> {
    if let Some(home) = variable("HF_HOME") {
        return Ok(home.into());
    }
    let caches = match variable("XDG_CACHE_HOME") {
        Some(caches) => PathBuf::from(caches),
        None => env::home_dir().ok_or(Error::NoHome)?.join(".cache"),
    };
    Ok(caches.join("huggingface"))
}

/// As the hub's own client finds it, so that `hf auth login` is enough.
fn token() -> Option<String> {
    let token = variable("HF_TOKEN").or_else(saved_token)?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

fn saved_token() -> Option<String> {
    let path = match variable("HF_TOKEN_PATH") {
        Some(path) => PathBuf::from(path),
        None => hub_home().ok()?.join("token"),
    };
    std::fs::read_to_string(path).ok()
}

/// The system drops the lock when its holder dies, so a kill leaves nothing to clear up.
async fn lock(folder: &Path) -> io::Result<std::fs::File> {
    fs::create_dir_all(folder).await?;
    let file = std::fs::File::create(folder.join(".lock"))?;
    tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?
}

#[cfg(test)]
mod tests;
