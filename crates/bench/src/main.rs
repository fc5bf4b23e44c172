//! `bench-model [KERNEL]` scores pairs on one core, as `tests/bench/peer.py` does.
//!
//! Each line of its input is a JSON list of `[premise, hypothesis]`, and it answers with a line of
//! `[support, conflict]` for each. Without a kernel, it lists those that the CPU can run.

use std::error::Error;
use std::num::NonZeroUsize;

use serde_json::json;
use veriqueue_nli::{Kernel, LocalSettings, Nli, Pair};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let kernel = std::env::args().nth(1);
    if kernel.is_none() {
        Kernel::available().iter().for_each(|kernel| println!("{}", kernel.name));
        return Ok(());
    }
    let nli =
        Nli::new(LocalSettings { kernel, threads: NonZeroUsize::new(1), ..Default::default() });
    for line in std::io::stdin().lines() {
        let texts: Vec<[String; 2]> = serde_json::from_str(&line?)?;
        let scores = nli.with_model(None, move |score| {
            let pairs = texts.iter().map(|[premise, hypothesis]| Pair { premise, hypothesis });
            score(&pairs.collect::<Vec<_>>())
        });
        let scores = scores.await?.into_iter().map(|it| [it.support, it.conflict]);
        println!("{}", json!(scores.collect::<Vec<_>>()));
    }
    Ok(())
}
