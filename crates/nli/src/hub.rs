//! Finds a model's files: in a folder, in the cache, or on the Hugging Face hub.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use indicatif::{ProgressBar, ProgressStyle};
use tokio::fs;
use tokio::io::{AsyncWriteExt, BufWriter};

use crate::Error;

const DEFAULT_MODEL: &str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli";
const DEFAULT_REVISION: &str = "6f5cf0a2b59cabb106aca4c287eed12e357e90eb";

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";

const STALL: Duration = Duration::from_secs(120);

/// Where a model's files are, or will be once they are fetched.
pub struct Source {
    folder: PathBuf,
    /// What a file's address begins with; `None` for a folder of the user's.
    address: Option<String>,
}

impl Source {
    /// `name` is a folder, `OWNER/NAME` or `OWNER/NAME@REVISION`.
    pub fn named(name: Option<&str>) -> Result<Self, Error> {
        let (repository, revision) = match name {
            Some(name) if Path::new(name).is_dir() => {
                return Ok(Self { folder: name.into(), address: None });
            }
            None | Some(DEFAULT_MODEL) => (DEFAULT_MODEL, DEFAULT_REVISION),
            Some(name) => name.split_once('@').unwrap_or((name, "main")),
        };
        let (owner, model) = repository.split_once('/').unwrap_or_default();
        if ![owner, model, revision].into_iter().all(is_plain_name) {
            return Err(Error::UnknownModel(name.unwrap_or_default().into()));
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
        let Some(address) = self.address.as_ref().filter(|_| !path.exists()) else {
            return Ok(path);
        };
        let _lock = lock(&self.folder).await.map_err(Error::at(&self.folder))?;
        // Another process may have fetched it while this one waited.
        if !path.exists() {
            let partial = path.with_added_extension("partial");
            download(&format!("{address}/{name}"), name, &partial).await?;
            fs::rename(&partial, &path).await.map_err(Error::at(&path))?;
        }
        Ok(path)
    }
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
    let caches = variable("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = caches.or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = variable("HF_HOME").map(PathBuf::from);
    home.or_else(|| Some(caches?.join("huggingface"))).ok_or(Error::NoHome)
}

/// The system drops the lock when its holder dies, so a kill leaves nothing to clear up.
async fn lock(folder: &Path) -> io::Result<std::fs::File> {
    fs::create_dir_all(folder).await?;
    let file = std::fs::File::create(folder.join(".lock"))?;
    tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?
}

async fn download(address: &str, name: &str, path: &Path) -> Result<(), Error> {
    // An error means that the process has chosen its provider already.
    #[expect(deprecated, reason = "the other provider takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let failed = |error: reqwest::Error| Error::download(address, error);
    let client = reqwest::Client::builder().connect_timeout(STALL).read_timeout(STALL).build();
    let mut request = client.map_err(failed)?.get(address);
    if let Some(token) = variable("HF_TOKEN") {
        request = request.bearer_auth(token);
    }
    let response = request.send().await.and_then(reqwest::Response::error_for_status);
    let mut response = response.map_err(failed)?;

    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    let bar = ProgressBar::new(response.content_length().unwrap_or(0))
        .with_style(style.expect("the template is valid"))
        .with_message(format!("downloading the local judge's {name}"));
    if bar.is_hidden() {
        tracing::info!(bytes = response.content_length(), "{}", bar.message());
    }
    let mut file =
        BufWriter::with_capacity(1 << 20, fs::File::create(path).await.map_err(Error::at(path))?);
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        file.write_all(&chunk).await.map_err(Error::at(path))?;
        bar.inc(chunk.len() as u64);
    }
    file.flush().await.map_err(Error::at(path))?;
    file.get_ref().sync_all().await.map_err(Error::at(path))?;
    bar.finish_and_clear();
    Ok(())
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::net::TcpListener;

    use super::*;

    /// A hub that gives each of these responses once, and then refuses connections.
    async fn source(folder: &Path, responses: &'static [&str]) -> Source {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://user:secret@{}", listener.local_addr().unwrap());
        tokio::spawn(async move {
            for response in responses {
                let (mut socket, _) = listener.accept().await.unwrap();
                assert!(socket.read(&mut [0; 4096]).await.unwrap() > 0);
                socket.write_all(response.as_bytes()).await.unwrap();
            }
        });
        Source { folder: folder.into(), address: Some(address) }
    }

    const WHOLE: &str = "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nwhole";
    const TORN: &str = "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nwh";

    #[tokio::test]
    async fn two_users_at_once_share_one_download() {
        let folder = tempfile::tempdir().unwrap();
        let source = source(folder.path(), &[WHOLE]).await;
        let paths = tokio::try_join!(source.file(WEIGHTS), source.file(WEIGHTS)).unwrap();
        assert_eq!(paths.0, paths.1);
        assert_eq!(std::fs::read(paths.0).unwrap(), b"whole");
    }

    #[tokio::test]
    async fn a_torn_download_is_an_error_without_the_password_and_is_fetched_again() {
        let folder = tempfile::tempdir().unwrap();
        let source = source(folder.path(), &[TORN, WHOLE]).await;
        let error = source.file(WEIGHTS).await.unwrap_err().to_string();
        assert!(error.contains(WEIGHTS) && !error.contains("secret"), "{error}");
        assert_eq!(std::fs::read(source.file(WEIGHTS).await.unwrap()).unwrap(), b"whole");
    }

    #[test]
    fn a_name_that_is_no_folder_and_no_hub_model_is_refused() {
        for name in ["", "model", "./no/such/folder", "a/../b", "a/b@../c", "a/b?c"] {
            assert!(matches!(Source::named(Some(name)), Err(Error::UnknownModel(_))), "{name}");
        }
    }
}
