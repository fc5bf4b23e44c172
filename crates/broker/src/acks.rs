//! Acknowledgements, sent in as few frames as their order allows.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use lapin::Channel;
use lapin::options::{BasicAckOptions, BasicNackOptions};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::sleep;

const MOST_AT_ONCE: usize = 4096;

/// Jobs end in groups, and their receipts come one by one, out of order. Each frame is a write to
/// the queue's log, so the first receipt waits this long for the rest of its group.
const GATHERING_TIME: Duration = Duration::from_millis(2);
/// With a smaller prefetch the groups are small, and the wait would only leave slots empty.
const LEAST_PREFETCH_TO_GATHER: usize = 256;

/// The duty to settle one message. Dropped unsettled, it hands the message back to its queue.
pub struct Receipt {
    settlement: Settlement,
    settlements: mpsc::UnboundedSender<Settlement>,
}

#[derive(Clone, Copy)]
struct Settlement {
    tag: u64,
    acked: bool,
}

impl Receipt {
    /// If the link is lost first the message comes again, which its handling must allow for.
    pub fn ack(mut self) {
        self.settlement.acked = true;
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.settlements.send(self.settlement).ok();
    }
}

/// Settles one channel's messages. The prefetch bounds its queue.
pub(crate) struct Acks {
    settlements: mpsc::UnboundedSender<Settlement>,
    settling: JoinHandle<()>,
}

impl Acks {
    pub fn start(channel: Channel, prefetch: usize) -> Self {
        let (settlements, receiver) = mpsc::unbounded_channel();
        Self { settlements, settling: tokio::spawn(settle(channel, receiver, prefetch)) }
    }

    /// Waits until every receipt is settled and the channel is closed.
    pub async fn finish(self) {
        drop(self.settlements);
        self.settling.await.ok();
    }

    pub fn receipt(&self, tag: u64) -> Receipt {
        let settlement = Settlement { tag, acked: false };
        Receipt { settlement, settlements: self.settlements.clone() }
    }
}

async fn settle(
    channel: Channel,
    mut settlements: mpsc::UnboundedReceiver<Settlement>,
    prefetch: usize,
) {
    let mut ledger = Ledger::default();
    let mut group = Vec::new();
    while settlements.recv_many(&mut group, MOST_AT_ONCE).await > 0 {
        if prefetch >= LEAST_PREFETCH_TO_GATHER {
            sleep(GATHERING_TIME).await;
            group.extend(std::iter::from_fn(|| settlements.try_recv().ok()));
        }
        send(&channel, ledger.plan(group.drain(..))).await;
    }
    channel.close(200, "done".into()).await.ok();
}

/// Errors are ignored: they mean that the channel is gone, and the broker has taken everything back.
async fn send(channel: &Channel, frames: Frames) {
    // These go first, because the frame for `through` would acknowledge them.
    let back = BasicNackOptions { multiple: false, requeue: true };
    join_all(frames.requeue.into_iter().map(|tag| channel.basic_nack(tag, back))).await;

    let ack = |tag, multiple| channel.basic_ack(tag, BasicAckOptions { multiple });
    let prefix = frames.through.map(|tag| ack(tag, true));
    let singles = frames.singles.into_iter().map(|tag| ack(tag, false));
    join_all(prefix.into_iter().chain(singles)).await;
}

/// Which tags are settled: all up to `prefix`, and those `beyond` it.
#[derive(Default)]
struct Ledger {
    prefix: u64,
    beyond: BTreeSet<u64>,
}

#[derive(Debug, Default, PartialEq)]
struct Frames {
    requeue: Vec<u64>,
    /// One frame acknowledges this tag and every open one before it.
    through: Option<u64>,
    singles: Vec<u64>,
}

impl Ledger {
    fn plan(&mut self, group: impl Iterator<Item = Settlement>) -> Frames {
        let mut frames = Frames::default();
        for Settlement { tag, acked } in group {
            self.beyond.insert(tag);
            if acked {
                frames.singles.push(tag);
            } else {
                frames.requeue.push(tag);
            }
        }
        while self.beyond.remove(&(self.prefix + 1)) {
            self.prefix += 1;
        }
        frames.through = frames.singles.iter().copied().filter(|tag| *tag <= self.prefix).max();
        frames.singles.retain(|tag| *tag > self.prefix);
        frames
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_frame_never_covers_a_message_that_is_still_being_worked_on() {
        let mut ledger = Ledger::default();
        let mut plan = |group: &[(u64, bool)]| {
            ledger.plan(group.iter().map(|&(tag, acked)| Settlement { tag, acked }))
        };
        assert_eq!(
            plan(&[(2, true), (1, true), (5, true), (4, false)]),
            Frames { requeue: vec![4], through: Some(2), singles: vec![5] }
        );
        // Naming 4 or 5 again would close the channel.
        assert_eq!(plan(&[(3, true)]), Frames { through: Some(3), ..Frames::default() });
        assert_eq!(plan(&[(7, true), (6, true)]), Frames { through: Some(7), ..Frames::default() });
    }
}
