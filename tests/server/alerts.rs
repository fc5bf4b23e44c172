//! Alerts on a batch's rate, and events as messages in a chat channel.

use std::sync::{Arc, Mutex};

use axum::Json;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::site::{Site, fields, send, serve, text_job};
use crate::support::{Cli, FAULTY, job, jobs, until, with};

const RULE: &str = r#"alerts = [{ batches = "support-*", held_back_over = "50%", window = 4 }]"#;

/// Stands in for a chat's incoming webhook.
struct Channel(Arc<Mutex<Vec<String>>>);

impl Channel {
    async fn register(site: &Site, options: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/services/Zanzibar", listener.local_addr().unwrap());
        let messages = Arc::new(Mutex::new(Vec::new()));
        let log = messages.clone();
        let post = async move |Json(body): Json<Value>| {
            log.lock().unwrap().push(body["text"].as_str().unwrap().to_owned());
        };
        let routes = axum::Router::new().route("/services/Zanzibar", axum::routing::post(post));
        tokio::spawn(axum::serve(listener, routes).into_future());
        let added =
            site.run(&format!("webhook add {url} --format slack {options}")).await.expect(0);
        assert!(!added.stderr.contains("Zanzibar"), "the path is a secret: {}", added.stderr);
        Self(messages)
    }

    async fn shows(&self, words: &str) -> String {
        let find = async || self.messages().into_iter().find(|message| message.contains(words));
        until(&format!("the channel shows `{words}`"), find).await
    }

    fn messages(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

async fn check_all(site: &Site, batch: &str, jobs: Vec<Value>) {
    for job in jobs {
        site.check(with(job, json!({ "batch": batch }))).await;
    }
}

#[tokio::test]
async fn two_servers_tell_a_channel_once_that_a_batchs_rate_is_high_and_once_that_it_is_normal() {
    let site = Site::new(RULE).await;
    let _second = serve(&site, "").await;
    let _worker = site.worker("").await;
    let channel = Channel::register(&site, "").await;
    let bad = || {
        let texts = [FAULTY, FAULTY, "A taboo.", "All is well.", FAULTY];
        texts.iter().zip(0..).map(|(text, id)| text_job(&id.to_string(), text)).collect()
    };

    check_all(&site, "sales", bad()).await;
    check_all(&site, "support-us", jobs("good", 5)).await;
    check_all(&site, "support-eu", bad()).await;

    assert_eq!(
        channel.shows("over").await,
        r#"The batch "support-eu" had 3 of the last 4 texts (75%) held back, which is over 50%."#
    );
    check_all(&site, "support-eu", jobs("good", 4)).await;
    channel.shows(r#""support-eu" is back to normal"#).await;
    assert_eq!(channel.messages().len(), 2);
    let high = site.events("alert.rate_high").await;
    let [high] = &high[..] else { panic!("{high:?}") };
    assert_eq!(
        fields(&high["data"], "batch rate held_back jobs held_back_over"),
        json!(["support-eu", 0.75, 3, 4, 0.5])
    );
    assert_eq!(site.events("alert.rate_normal").await.len(), 1);

    for (batches, is_seen) in [("support-eu", true), ("sales", false)] {
        let token = site.ok(&format!("token create --role read --batches {batches}")).await;
        let request = site.anonymous(Method::GET, "/v1/events").bearer_auth(token.trim());
        assert_eq!(send(request).await.text.contains("rate_high"), is_seen);
    }
}

#[tokio::test]
async fn every_event_is_a_sentence_in_which_users_text_mentions_nobody_and_links_nowhere() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let channel = Channel::register(&site, "--events #").await;
    let id = "<!channel> @here https://example.com";

    site.submit(&[text_job(id, FAULTY), text_job("b", "A taboo."), job("c")], "--batch june").await;
    channel.shows(r#"The batch "june" is done: 1 pass, 0 warn, 0 review, 1 block, 1 dead"#).await;
    site.post("/v1/batches/june/jobs/c/reject", "").await.expect(200);
    site.ok("batch pause june").await;
    site.amqp().await.publish_bytes("not a job", Default::default()).await;

    let blocked = channel.shows("got the verdict block. Findings: 1 by contradiction.").await;
    assert!(blocked.contains("&lt;!channel&gt;"), "{blocked}");
    for markup in ["<", "@here", "://", "example.com"] {
        assert!(!blocked.contains(markup), "{blocked}");
    }
    channel.shows(r#"The text "b" in the batch "june" could not be checked (refus"#).await;
    channel.shows(r#""ana" rejected the text "c""#).await;
    channel.shows(r#"The batch "june" is paused (operator)."#).await;
    channel.shows("A message was rejected (invalid_job)").await;
    assert!(!site.ok("webhook list --json").await.contains("Zanzibar"));
}

#[tokio::test]
async fn a_rule_that_could_never_fire_is_refused_with_its_line() {
    let cli = Cli::new();
    cli.write("veriqueue.toml", "\n[[alerts]]\nheld_back_over = 20\nwindow = '15m'\n");

    let refusal = cli.run("serve").await.expect(2).stderr;

    assert!(refusal.contains("veriqueue.toml:2: `held_back_over` must be"), "{refusal}");
}
