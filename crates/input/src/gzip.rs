//! A body that was sent compressed.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use veriqueue_model::{Reason, Rejection};

/// Stops just past `limit` bytes, so that a small body cannot fill the memory.
pub fn inflate(gzip: &[u8], limit: usize) -> Result<Vec<u8>, Rejection> {
    let mut body = Vec::new();
    let mut decoder = MultiGzDecoder::new(gzip).take((limit as u64).saturating_add(1));
    let read = decoder.read_to_end(&mut body);
    match read {
        Err(error) => Err(Rejection::invalid(format!("marked as gzip, but unreadable: {error}"))),
        Ok(bytes) if bytes > limit => {
            let message =
                format!("unpacked, the body is over the limit of {limit} bytes (limits.job_bytes)");
            Err(Rejection::new(Reason::TooLarge, message))
        }
        Ok(_) => Ok(body),
    }
}
