//! Hashes the source, so that the local judge's version changes whenever its replies could.

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

fn main() -> std::io::Result<()> {
    let mut hash = Sha256::new();
    for entry in WalkDir::new("src").sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            hash.update(std::fs::read(path)?);
        }
    }
    println!("cargo::rustc-env=RULES_VERSION={}", hex::encode(&hash.finalize()[..4]));
    println!("cargo::rerun-if-changed=src");
    Ok(())
}
