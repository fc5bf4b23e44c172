//! Reads a batch's results one at a time, in whatever order they come.

use reqwest::Method;
use serde_json::Value;
use uuid::Uuid;
use veriqueue_model::Tokens;
use veriqueue_providers::batch_interface::{BatchError, BatchErrorKind, RawResult, RemoteBatch};
use veriqueue_providers::{ApiResponse, FaultKind, fault_in};

use super::BatchClient;

const MAX_LINE_MIB: usize = 16;

/// The result of one call.
pub struct BatchResult {
    pub call: Uuid,
    pub status: u16,
    pub body: String,
    /// What it was billed, for a call whose job has ended and so will never read this result.
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
}

impl BatchResult {
    /// What is wrong, if the account is at fault and not this call.
    pub fn outage(&self) -> Option<BatchError> {
        if self.status < 300 {
            return None;
        }
        let fault = fault_in(self.status, &Default::default(), &self.body, None);
        let is_outage = matches!(fault.kind, FaultKind::OutOfCredit | FaultKind::Misconfigured);
        is_outage.then(|| BatchError { kind: BatchErrorKind::Outage, ..fault.into() })
    }
}

pub struct BatchResults<'a> {
    batch_client: BatchClient<'a>,
    name: Uuid,
    remote: RemoteBatch,
    file: Option<ApiResponse<'a>>,
    /// The downloaded bytes of the file. Those from `start` on are not yet read.
    buffer: Vec<u8>,
    start: usize,
}

/// The id of one request. It includes part of the batch's name, so that the results identify a
/// batch at a provider that keeps no names.
pub(super) fn request_id(name: Uuid, call: Uuid) -> String {
    format!("{:016x}-{}", name.as_u64_pair().1, call.simple())
}

impl<'a> BatchResults<'a> {
    pub(super) fn new(batch_client: BatchClient<'a>, name: Uuid, remote: RemoteBatch) -> Self {
        Self { batch_client, name, remote, file: None, buffer: Vec::new(), start: 0 }
    }

    /// Passes over what is not a result of this batch.
    pub async fn next(&mut self) -> Result<Option<BatchResult>, BatchError> {
        while let Some(result) = self.next_value().await? {
            if let Some(item) = self.item(result) {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    fn item(&self, result: Value) -> Option<BatchResult> {
        let BatchClient { judge, hosted, provider, .. } = self.batch_client;
        let RawResult { id, status, body } = provider.read_result(result)?;
        let (_, call_id) = id.split_once('-')?;
        let call = call_id.parse().ok()?;
        if request_id(self.name, call) != id {
            return None;
        }
        let mut body = body.to_string();
        // An error may repeat the key.
        if status >= 300
            && let Some(file) = &self.file
        {
            body = file.masked(body.as_bytes());
        }
        let completion = hosted.provider.read(body.as_bytes());
        let tokens = completion.and_then(|completion| completion.tokens).unwrap_or_default();
        Some(BatchResult { call, status, body, tokens, cost_usd: judge.batch_cost(tokens) })
    }

    async fn next_value(&mut self) -> Result<Option<Value>, BatchError> {
        if let Some(result) = self.remote.inline_results.pop() {
            return Ok(Some(result));
        }
        loop {
            let rest = &self.buffer[self.start..];
            if let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
                self.start += end + 1;
                return Ok(Some(serde_json::from_slice(&rest[..end]).unwrap_or_default()));
            }
            self.buffer.drain(..std::mem::take(&mut self.start));
            if let Some(file) = &mut self.file {
                let reading = file.read_more(&mut self.buffer, MAX_LINE_MIB);
                let has_more = self.batch_client.with_timeout(reading).await?;
                if !has_more {
                    // The file's last line may lack its line break.
                    self.buffer.push(b'\n');
                    self.file = None;
                }
            } else if let Some(path) = self.remote.result_files.pop() {
                self.file = Some(self.batch_client.send(Method::GET, &path, &[], None).await?);
            } else {
                return Ok(None);
            }
        }
    }
}
