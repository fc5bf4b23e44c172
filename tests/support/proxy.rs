//! A TCP proxy in front of a real server, to cut, silence or slow the link with.

use std::time::Duration;

use reqwest::Url;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub struct Proxy {
    /// The server's URL, with the proxy's address in it.
    pub url: String,
    cut: watch::Sender<bool>,
    silence: watch::Sender<()>,
    delay: watch::Sender<Duration>,
}

impl Proxy {
    pub async fn before(url: &str) -> Self {
        let mut url: Url = url.parse().unwrap();
        let usual_port = if url.scheme().starts_with("amqp") { 5672 } else { 5432 };
        let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(usual_port));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let (cut, is_cut) = watch::channel(false);
        let silence = watch::Sender::new(());
        let silences = silence.clone();
        let (delay, delayed_by) = watch::channel(Duration::ZERO);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let delay = *delayed_by.borrow();
                let silence = silences.subscribe();
                tokio::spawn(carry(client, server.clone(), delay, is_cut.clone(), silence));
            }
        });
        Self { url: url.into(), cut, silence, delay }
    }

    /// Drops every connection, and each new one until the link is mended.
    pub fn cut(&self) {
        self.cut.send_replace(true);
    }

    /// The open connections stay open at both ends and carry nothing more. New ones work.
    pub fn silence(&self) {
        self.silence.send_replace(());
    }

    /// Each new connection takes this long to open.
    pub fn delay(&self, delay: Duration) {
        self.delay.send_replace(delay);
    }

    pub fn mend(&self) {
        self.cut.send_replace(false);
    }
}

async fn carry(
    mut client: TcpStream,
    server: String,
    delay: Duration,
    mut is_cut: watch::Receiver<bool>,
    mut silence: watch::Receiver<()>,
) {
    let carrying = async {
        tokio::time::sleep(delay).await;
        let mut server = TcpStream::connect(server).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        tokio::select! {
            copied = tokio::io::copy_bidirectional(&mut client, &mut server) => copied,
            _ = silence.changed() => std::future::pending().await,
        }
    };
    tokio::select! {
        biased;
        _ = is_cut.wait_for(|cut| *cut) => {}
        _ = carrying => {}
    }
}
