//! Takes away the properties of a message that the client cannot parse.
//!
//! RabbitMQ delivers a `correlation_id` or a header's name that is not UTF-8. lapin then drops the
//! connection, again on every redelivery, and no job behind that message would ever run.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use async_rs::traits::Reactor;
use async_rs::util::RuntimeParts;
use async_rs::{Runtime, Tokio};
use futures::{AsyncRead, AsyncWrite, Stream};
use lapin::protocol::basic::parse_properties;
use lapin::tcp::{AMQPUriTcpExt, AsyncTcpStream};
use lapin::uri::AMQPUri;
use lapin::{Connection, ConnectionProperties};

const CONTENT_HEADER: u8 = 2;
const FRAME_END: u8 = 0xce;
/// Where a frame's size is, after its type and channel.
const SIZE_AT: usize = 3;
/// A frame's type, channel and size.
const FRAME_START_BYTES: usize = 7;
/// Those, and a content header's class, weight and body size.
const PROPERTIES_AT: usize = FRAME_START_BYTES + 12;
/// The end of a content header that has no properties: no flags, and the frame's last byte.
const NO_PROPERTIES: [u8; 3] = [0, 0, FRAME_END];
const READ_BYTES: usize = 64 << 10;

type Socket = AsyncTcpStream<<Tokio as Reactor>::TcpStream>;

pub(crate) async fn connect(
    uri: AMQPUri,
    properties: ConnectionProperties,
) -> lapin::Result<Connection> {
    let runtime =
        Runtime::new(RuntimeParts::new(Tokio::current(), FilteringRuntime(Tokio::current())));
    let open = async |uri: AMQPUri, _| {
        let runtime = Runtime::new(Tokio::current());
        let opening = uri.connect_with_config_async(Default::default(), &runtime);
        let patience = uri.query.connection_timeout().unwrap_or(Duration::MAX);
        let socket = tokio::time::timeout(patience, opening).await.map_err(io::Error::from)??;
        Ok(AsyncTcpStream::Plain(PropertyFilter::new(socket)))
    };
    Connection::connector(uri, runtime, open, properties).await
}

/// A socket whose incoming content headers lose their properties if those cannot be parsed.
struct PropertyFilter<S> {
    socket: S,
    /// What has been read from the socket and not yet passed to lapin.
    held: Vec<u8>,
    /// How many bytes may be passed on. It runs past `held` while the rest of a frame is awaited.
    cleared: usize,
}

impl<S> PropertyFilter<S> {
    fn new(socket: S) -> Self {
        Self { socket, held: Vec::new(), cleared: 0 }
    }

    /// Clears each frame whose start has come, but a content header only once it is whole.
    fn clear_frames(&mut self) {
        while let Some((kind, mut end)) = self.next_frame() {
            let start = self.cleared;
            if kind == CONTENT_HEADER {
                let Some(frame) = self.held.get(start..end) else { return };
                if has_unreadable_properties(frame) {
                    end = self.remove_properties(start, end);
                }
            }
            self.cleared = end;
        }
    }

    /// The type and the end of the first frame that is not cleared, if its start has come.
    fn next_frame(&self) -> Option<(u8, usize)> {
        let start: &[u8; FRAME_START_BYTES] = self.held.get(self.cleared..)?.first_chunk()?;
        let [kind, _, _, size @ ..] = *start;
        let payload_bytes = u32::from_be_bytes(size) as usize;
        Some((kind, self.cleared + FRAME_START_BYTES + payload_bytes + 1))
    }

    /// Rewrites the content header at `start..end`, and returns where it now ends.
    fn remove_properties(&mut self, start: usize, end: usize) -> usize {
        self.held.splice(start + PROPERTIES_AT..end, NO_PROPERTIES);
        let frame_bytes = PROPERTIES_AT + NO_PROPERTIES.len();
        let payload_bytes = (frame_bytes - FRAME_START_BYTES - 1) as u32;
        let size = &mut self.held[start + SIZE_AT..start + FRAME_START_BYTES];
        size.copy_from_slice(&payload_bytes.to_be_bytes());
        start + frame_bytes
    }

    /// How many bytes can be passed on now.
    fn ready_bytes(&self) -> usize {
        self.cleared.min(self.held.len())
    }
}

fn has_unreadable_properties(content_header: &[u8]) -> bool {
    let properties = content_header.get(PROPERTIES_AT..content_header.len() - 1);
    properties.is_some_and(|bytes| parse_properties(bytes).is_err())
}

impl<S: AsyncRead + Unpin> AsyncRead for PropertyFilter<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        out: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        while this.ready_bytes() == 0 {
            let room = out.len().min(READ_BYTES);
            match ready!(Pin::new(&mut this.socket).poll_read(context, &mut out[..room]))? {
                0 => return Poll::Ready(Ok(0)),
                count => this.held.extend_from_slice(&out[..count]),
            }
            this.clear_frames();
        }
        let count = this.ready_bytes().min(out.len());
        out[..count].copy_from_slice(&this.held[..count]);
        this.held.drain(..count);
        this.cleared -= count;
        Poll::Ready(Ok(count))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for PropertyFilter<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, parts)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_close(context)
    }
}

/// lapin takes the type of its socket from a reactor. This one opens none itself.
#[derive(Debug, Clone)]
struct FilteringRuntime(Tokio);

impl Reactor for FilteringRuntime {
    type TcpStream = PropertyFilter<Socket>;
    type Sleep = <Tokio as Reactor>::Sleep;

    fn register<H>(
        &self,
        _: H,
    ) -> io::Result<impl AsyncRead + AsyncWrite + Send + Unpin + 'static> {
        Err::<Socket, _>(io::ErrorKind::Unsupported.into())
    }

    fn sleep(&self, duration: Duration) -> Self::Sleep {
        self.0.sleep(duration)
    }

    fn interval(&self, period: Duration) -> impl Stream<Item = Instant> + Send + 'static {
        self.0.interval(period)
    }

    fn tcp_connect_addr(
        &self,
        _: SocketAddr,
    ) -> impl Future<Output = io::Result<Self::TcpStream>> + Send + 'static {
        std::future::ready(Err(io::ErrorKind::Unsupported.into()))
    }
}

#[cfg(test)]
mod tests {
    use futures::{AsyncReadExt, FutureExt};

    use super::*;

    fn frame(kind: u8, payload: &[u8]) -> Vec<u8> {
        [&[kind, 0, 1][..], &(payload.len() as u32).to_be_bytes(), payload, &[FRAME_END]].concat()
    }

    fn header(properties: &[u8]) -> Vec<u8> {
        frame(CONTENT_HEADER, &[b"\0\x3c\0\0\0\0\0\0\0\0\0\x09", properties].concat())
    }

    #[test]
    fn only_unreadable_properties_go_however_the_bytes_are_cut() {
        let good = header(b"\x04\0\x02ok");
        let bad = header(b"\x04\0\x02\xff\xfe");
        let body = frame(3, &bad);
        let heartbeat = frame(8, b"");
        let sent = [&good[..], &heartbeat, &bad, &body, &bad].concat();
        let expected = [&good[..], &heartbeat, &header(b"\0\0"), &body, &header(b"\0\0")].concat();
        for step in 1..=sent.len() {
            let mut property_filter = PropertyFilter::new(&sent[..]);
            let mut read = Vec::new();
            let mut part = vec![0; step];
            while let count @ 1.. = property_filter.read(&mut part).now_or_never().unwrap().unwrap()
            {
                read.extend_from_slice(&part[..count]);
            }
            assert_eq!(read, expected, "{step} at a time");
        }
    }
}
