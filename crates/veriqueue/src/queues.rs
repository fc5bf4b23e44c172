//! Producers' messages, which are in no batch until a worker takes them.

use std::time::Duration;

use veriqueue_broker::Queue;

use crate::settings::Settings;

const BROKER_TIMEOUT: Duration = Duration::from_millis(500);

/// Each queue that has messages, with their count. A broker that does not answer gives none.
pub async fn waiting_messages(settings: &Settings) -> Vec<(Queue, u32)> {
    let mut waiting = Vec::new();
    let asking = async {
        let link = settings.broker()?.connect("status").await?;
        for queue in [Queue::Jobs, Queue::Interactive] {
            let messages = link.depth(queue).await?;
            if messages > 0 {
                waiting.push((queue, messages));
            }
        }
        link.close().await;
        anyhow::Ok(())
    };
    tokio::time::timeout(BROKER_TIMEOUT, asking).await.ok();
    waiting
}
