//! Acknowledgements, sent in as few frames as their order allows.

use std::collections::BTreeSet;

use futures::future::{join, join_all};
use lapin::Channel;
use lapin::options::{BasicAckOptions, BasicNackOptions};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

/// The duty to settle one message. Dropped unsettled, it hands the message back to its queue.
pub struct Receipt {
    tag: u64,
    acked: bool,
    settlements: mpsc::UnboundedSender<(u64, bool)>,
}

impl Receipt {
    /// If the link is lost first the message comes again, which its handling must allow for.
    pub fn ack(mut self) {
        self.acked = true;
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.settlements.send((self.tag, self.acked)).ok();
    }
}

/// Settles one channel's messages. The prefetch bounds its queue.
pub(crate) struct Acks {
    settlements: mpsc::UnboundedSender<(u64, bool)>,
    settling: JoinHandle<()>,
}

impl Acks {
    pub fn start(channel: Channel) -> Self {
        let (settlements, receiver) = mpsc::unbounded_channel();
        Self { settlements, settling: tokio::spawn(settle(channel, receiver)) }
    }

    /// Waits until every receipt is settled and the channel is closed.
    pub async fn finish(self) {
        drop(self.settlements);
        self.settling.await.ok();
    }

    pub fn receipt(&self, tag: u64) -> Receipt {
        Receipt { tag, acked: false, settlements: self.settlements.clone() }
    }
}

async fn settle(channel: Channel, mut settlements: mpsc::UnboundedReceiver<(u64, bool)>) {
    let mut ledger = Ledger::default();
    let mut group = Vec::new();
    while settlements.recv_many(&mut group, 4096).await > 0 {
        let Plan { requeue, through, singles } = ledger.plan(group.drain(..));
        // A failure means that the channel is gone, and the broker has taken everything back.
        let back = BasicNackOptions { multiple: false, requeue: true };
        join_all(requeue.into_iter().map(|tag| channel.basic_nack(tag, back))).await;
        let ack = |tag, multiple| channel.basic_ack(tag, BasicAckOptions { multiple });
        let prefix = join_all(through.map(|tag| ack(tag, true)));
        join(prefix, join_all(singles.into_iter().map(|tag| ack(tag, false)))).await;
    }
    channel.close(200, "done".into()).await.ok();
}

/// Which tags are settled: all up to `prefix`, and those `beyond` it.
#[derive(Default)]
struct Ledger {
    prefix: u64,
    beyond: BTreeSet<u64>,
}

#[derive(Debug, Default, PartialEq)]
struct Plan {
    requeue: Vec<u64>,
    /// One frame acknowledges this tag and every open one before it.
    through: Option<u64>,
    singles: Vec<u64>,
}

impl Ledger {
    fn plan(&mut self, group: impl Iterator<Item = (u64, bool)>) -> Plan {
        let mut plan = Plan::default();
        for (tag, acked) in group {
            self.beyond.insert(tag);
            if acked {
                plan.singles.push(tag);
            } else {
                plan.requeue.push(tag);
            }
        }
        while self.beyond.remove(&(self.prefix + 1)) {
            self.prefix += 1;
        }
        plan.through = plan.singles.iter().copied().filter(|tag| *tag <= self.prefix).max();
        plan.singles.retain(|tag| *tag > self.prefix);
        plan
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_frame_never_covers_a_message_that_is_still_being_worked_on() {
        let mut ledger = Ledger::default();
        let mut plan = |group: &[(u64, bool)]| ledger.plan(group.iter().copied());
        assert_eq!(
            plan(&[(2, true), (1, true), (5, true), (4, false)]),
            Plan { requeue: vec![4], through: Some(2), singles: vec![5] }
        );
        // Naming 4 or 5 again would close the channel.
        assert_eq!(plan(&[(3, true)]), Plan { through: Some(3), ..Plan::default() });
        assert_eq!(plan(&[(7, true), (6, true)]), Plan { through: Some(7), ..Plan::default() });
    }
}
