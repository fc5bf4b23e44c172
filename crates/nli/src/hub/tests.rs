use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::*;

const FILE: &str = "[123]";
const WHOLE: &str = "200 OK\r\ncontent-length: 5\r\n\r\n[123]";
const TORN: &str = "200 OK\r\ncontent-length: 5\r\n\r\n[1";
const REST: &str = "206 Partial Content\r\ncontent-length: 3\r\n\r\n23]";
const PAGE: &str = "200 OK\r\ncontent-length: 6\r\n\r\n<html>";
const BUSY: &str = "503 Busy\r\ncontent-length: 0\r\n\r\n";
const ABSENT: &str = "404 Not Found\r\ncontent-length: 0\r\n\r\n";

/// A hub that gives each of these answers to one GET, and then ends with the ranges that it was asked for.
async fn hub(
    folder: &Path,
    has_hash: bool,
    answers: &'static [&str],
) -> (ModelFiles, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://user:secret@{}", listener.local_addr().unwrap());
    let name = if has_hash { "x-linked-etag" } else { "x-other" };
    let head = format!("302 Found\r\n{name}: \"{}\"\r\n\r\n", veriqueue_model::sha256_hex(FILE));
    let serving = tokio::spawn(async move {
        let mut ranges = Vec::new();
        while let Some(mut answer) = answers.get(ranges.len()).copied() {
            let mut socket = listener.accept().await.unwrap().0;
            let mut bytes = [0; 4096];
            let length = socket.read(&mut bytes).await.unwrap();
            match str::from_utf8(&bytes[..length]).unwrap() {
                request if request.starts_with("HEAD") => answer = &head,
                request => ranges.push(
                    request.lines().filter_map(|line| line.strip_prefix("range: ")).collect(),
                ),
            }
            socket.write_all(format!("HTTP/1.1 {answer}").as_bytes()).await.unwrap();
        }
        ranges
    });
    (ModelFiles { folder: folder.into(), address: Some(address) }, serving)
}

#[tokio::test]
async fn two_users_at_once_share_one_download() {
    let folder = tempfile::tempdir().unwrap();
    let (source, _) = hub(folder.path(), true, &[WHOLE]).await;
    let paths = tokio::try_join!(source.file(WEIGHTS), source.file(WEIGHTS)).unwrap();
    assert_eq!(paths.0, paths.1);
    assert_eq!(std::fs::read_to_string(paths.0).unwrap(), FILE);
}

#[tokio::test]
async fn a_broken_download_goes_on_where_it_stopped_if_a_hash_can_prove_the_join() {
    let cases: [(_, &[_], &[_]); 4] = [
        (true, &[BUSY, TORN, REST], &["", "", "bytes=2-"]),
        (true, &[TORN, WHOLE], &["", "bytes=2-"]),
        (true, &[TORN, PAGE, WHOLE], &["", "bytes=2-", ""]),
        (false, &[TORN, WHOLE], &["", ""]),
    ];
    for (has_hash, answers, ranges) in cases {
        let folder = tempfile::tempdir().unwrap();
        let (source, asked) = hub(folder.path(), has_hash, answers).await;
        assert_eq!(std::fs::read_to_string(source.file(CONFIG).await.unwrap()).unwrap(), FILE);
        assert_eq!(asked.await.unwrap(), ranges);
    }
}

#[tokio::test]
async fn what_is_not_the_file_is_never_kept_and_the_error_has_no_password() {
    for (has_hash, name, answers, cause) in [
        (true, WEIGHTS, &[PAGE], "SHA-256"),
        (false, WEIGHTS, &[WHOLE], "proxy's page"),
        (false, CONFIG, &[PAGE], "proxy's page"),
        (true, CONFIG, &[ABSENT], "404"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let error =
            hub(folder.path(), has_hash, answers).await.0.file(name).await.unwrap_err().to_string();
        assert!(
            error.contains(name) && error.contains(cause) && !error.contains("secret"),
            "{error}"
        );
        assert_eq!(folder.path().read_dir().unwrap().count(), 1, "only the lock is left");
    }
}

#[test]
fn a_name_that_is_no_folder_and_no_hub_model_is_refused() {
    for name in ["", "model", "./no/such/folder", "a/../b", "a/b@../c", "a/b?c"] {
        assert!(matches!(ModelFiles::named(name), Err(Error::UnknownModel(_))), "{name}");
    }
}
