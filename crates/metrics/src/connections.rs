//! Serves HTTP, for workers and for the server. `axum::serve` would keep a silent connection for ever.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio_io_timeout::TimeoutStream;

/// Longer than the minute for which proxies keep a spare connection, so that they close it first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// Answers until `stop`, and then finishes the requests that have begun.
pub async fn serve_routes(routes: Router, listener: TcpListener, stop: impl Future<Output = ()>) {
    serve_with_timeout(IDLE_TIMEOUT, routes, listener, stop).await;
}

/// Closes a connection that sends no request, or reads none of its answer, for `idle_timeout`.
async fn serve_with_timeout(
    idle_timeout: Duration,
    routes: Router,
    mut listener: TcpListener,
    stop: impl Future<Output = ()>,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(idle_timeout);
    let connections = GracefulShutdown::new();
    let mut stop = pin!(stop);
    loop {
        // axum's `accept` waits out errors, such as having too many files open.
        let (socket, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stop => break,
        };
        socket.set_nodelay(true).ok();
        let mut stream = TimeoutStream::new(socket);
        stream.set_write_timeout(Some(idle_timeout));
        let service = TowerToHyperService::new(routes.clone());
        let connection = http.serve_connection(TokioIo::new(Box::pin(stream)), service);
        tokio::spawn(connections.watch(connection));
    }
    drop(listener);
    connections.shutdown().await;
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;
    use tokio::sync::oneshot;

    use super::*;

    const BRIEF: Duration = Duration::from_millis(200);
    const REQUEST: &[u8] = b"GET / HTTP/1.1\r\nhost: here\r\n\r\n";

    /// Connects and sends `request` before the server starts, so that a slow test is not cut off.
    async fn client_of(routes: Router, request: &[u8]) -> (TcpStream, impl Future<Output = ()>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        client.write_all(request).await.unwrap();
        let (stop, stopped) = oneshot::channel();
        let server = tokio::spawn(serve_with_timeout(BRIEF, routes, listener, async {
            stopped.await.unwrap()
        }));
        let stopping = async {
            stop.send(()).unwrap();
            server.await.unwrap();
        };
        (client, stopping)
    }

    #[tokio::test]
    async fn a_silent_connection_is_closed_but_a_slow_answer_is_waited_for() {
        for (request, is_answered) in [(&b""[..], false), (b"GET / HT", false), (REQUEST, true)] {
            let slow = Router::new().route("/", get(async || tokio::time::sleep(3 * BRIEF).await));
            let (mut client, stopping) = client_of(slow, request).await;

            let mut answer = String::new();
            client.read_to_string(&mut answer).await.unwrap();

            assert_eq!(answer.starts_with("HTTP/1.1 200"), is_answered, "{answer}");
            stopping.await;
        }
    }

    #[tokio::test]
    async fn a_reader_that_stalls_is_dropped() {
        const SIZE: usize = 64 << 20;
        let large = Router::new().route("/", get(async || vec![0; SIZE]));
        let (mut client, stopping) = client_of(large, REQUEST).await;
        client.read_u8().await.unwrap();

        stopping.await;

        assert!(client.read_to_end(&mut Vec::new()).await.unwrap() < SIZE);
    }
}
