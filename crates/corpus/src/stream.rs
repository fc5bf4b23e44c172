//! A file's text as UTF-8 bytes, with look-ahead and a count of lines.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::Encoding;

pub(crate) type Bytes = Box<dyn Read + Send>;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const CHUNK: usize = 16 << 10;

pub(crate) struct Stream {
    source: Bytes,
    buffer: Vec<u8>,
    consumed: usize,
    ended: bool,
    line: u64,
    after_cr: bool,
}

pub(crate) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

impl Stream {
    pub fn open(mut source: Bytes, encoding: Option<Encoding>) -> io::Result<Self> {
        let mut magic = Vec::new();
        source.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
        let is_gzip = magic == GZIP_MAGIC;
        let mut source: Bytes = Box::new(io::Cursor::new(magic).chain(source));
        if is_gzip {
            source = Box::new(MultiGzDecoder::new(source));
        }
        // UTF-8 passes through undecoded, so that a bad byte rejects its row and is not replaced.
        let source = DecodeReaderBytesBuilder::new()
            .encoding(encoding.map(|named| named.0).filter(|named| *named != encoding_rs::UTF_8))
            .utf8_passthru(true)
            .bom_override(true)
            .strip_bom(true)
            .build(source);
        let source = Box::new(source);
        Ok(Self { source, buffer: Vec::new(), consumed: 0, ended: false, line: 1, after_cr: false })
    }

    /// The line of the next byte, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The next bytes: as many as make `enough` true, or all that are left.
    pub fn peek_until(&mut self, enough: impl Fn(&[u8]) -> bool) -> io::Result<&[u8]> {
        while !self.ended && !enough(&self.buffer[self.consumed..]) {
            self.buffer.drain(..std::mem::take(&mut self.consumed));
            let mut chunk = [0; CHUNK];
            let count = self.source.read(&mut chunk)?;
            self.buffer.extend_from_slice(&chunk[..count]);
            self.ended = count == 0;
        }
        Ok(&self.buffer[self.consumed..])
    }

    /// The next bytes that have come already.
    pub fn arrived(&self) -> &[u8] {
        &self.buffer[self.consumed..]
    }

    /// The next bytes; none only at the end.
    pub fn peek(&mut self) -> io::Result<&[u8]> {
        self.peek_until(|bytes| !bytes.is_empty())
    }

    pub fn consume(&mut self, count: usize) {
        for &byte in &self.buffer[self.consumed..][..count] {
            self.line += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_cr));
            self.after_cr = byte == b'\r';
        }
        self.consumed += count;
    }

    /// Moves into `taken` all that comes before the first byte at which `stop` is true.
    pub fn take_until(
        &mut self,
        taken: &mut Capped,
        mut stop: impl FnMut(u8) -> bool,
    ) -> io::Result<()> {
        loop {
            let bytes = self.peek()?;
            let end = bytes.iter().position(|&byte| stop(byte));
            let count = end.unwrap_or(bytes.len());
            taken.extend(&bytes[..count]);
            self.consume(count);
            if end.is_some() || count == 0 {
                return Ok(());
            }
        }
    }

    /// Drops bytes while `skip` is true, and shows the first that is left.
    pub fn skip_while(&mut self, skip: impl Fn(u8) -> bool) -> io::Result<Option<u8>> {
        self.take_until(&mut Capped::new(0), |byte| !skip(byte))?;
        Ok(self.peek()?.first().copied())
    }

    /// Puts back `bytes`, which began on `line`.
    pub fn unread(&mut self, bytes: &[u8], line: u64) {
        self.buffer.splice(..std::mem::take(&mut self.consumed), bytes.iter().copied());
        self.line = line;
        self.after_cr = false;
    }
}

/// Bytes that are kept up to a limit, and only counted past it.
pub(crate) struct Capped {
    pub kept: Vec<u8>,
    pub size: usize,
    limit: usize,
}

impl Capped {
    pub fn new(limit: usize) -> Self {
        Self { kept: Vec::new(), size: 0, limit }
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        let room = self.limit - self.kept.len();
        self.kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.size += bytes.len();
    }

    /// Only while nothing has been cut.
    pub fn raise_limit(&mut self, limit: usize) {
        self.limit = self.limit.max(limit);
    }

    pub fn is_cut(&self) -> bool {
        self.size > self.kept.len()
    }
}
