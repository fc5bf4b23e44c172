//! `bench-model [KERNEL]` scores pairs on one core, as `tests/bench/peer.py` does.
//!
//! Each line of its input is a JSON list of `[premise, hypothesis]`, and it answers with a line of
//! `[support, conflict]` for each. Without a kernel, it lists those that the CPU can run.

use std::error::Error;
use std::num::NonZeroUsize;
use std::sync::Arc;

use serde_json::json;
use veriqueue_nli::{Kernel, LocalSettings, Models, Pair, Ticket};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let kernel = std::env::args().nth(1);
    if kernel.is_none() {
        Kernel::available().iter().for_each(|kernel| println!("{}", kernel.name));
        return Ok(());
    }
    let settings = LocalSettings { kernel, threads: NonZeroUsize::new(1), ..Default::default() };
    let model = Models::new(settings).load(None).await?;
    let waiting = Arc::new(());
    let ticket = Ticket { priority: Default::default(), waiter: Arc::downgrade(&waiting) };
    for line in std::io::stdin().lines() {
        let texts: Vec<[String; 2]> = serde_json::from_str(&line?)?;
        let pairs = texts.iter().map(|[premise, hypothesis]| Pair { premise, hypothesis });
        let scores = model.score(&pairs.collect::<Vec<_>>(), &ticket)?;
        let scores = scores.into_iter().map(|it| [it.support, it.conflict]);
        println!("{}", json!(scores.collect::<Vec<_>>()));
    }
    Ok(())
}
