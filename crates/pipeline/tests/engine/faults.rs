//! What goes wrong between us and the model.

use std::time::Duration;

use serde_json::json;
use veriqueue_pipeline::OutageKind;
use veriqueue_testkit::{KEY, Provider, ScriptedJudge, ScriptedReply};

use crate::support::{Bench, FREE, clean, found, on_every_provider, returns, settings};

const NO_BACKOFF: &str = "[judge]\nretry_for = '0s'";

#[tokio::test]
async fn a_passing_fault_is_waited_out_and_spends_no_repair() {
    let then_found = |fault| vec![fault, ScriptedReply::json(&found())];
    let recovers = "block: unavailable valid";
    let cases = [
        ("429", then_found(ScriptedReply::throttled(0)), "block: throttled valid"),
        ("500", then_found(ScriptedReply::error(500, "Oops.")), recovers),
        ("529", then_found(ScriptedReply::error(529, "Overloaded.")), recovers),
        ("408", then_found(ScriptedReply::error(408, "Too slow.")), recovers),
        (
            "a gateway's page",
            then_found(ScriptedReply::raw(502, "<html>Bad gateway</html>")),
            recovers,
        ),
        ("200 and no JSON", then_found(ScriptedReply::raw(200, "<html>Sign in</html>")), recovers),
        ("200 and no completion", then_found(ScriptedReply::raw(200, "{}")), recovers),
        (
            "told to retry",
            then_found(ScriptedReply::error(400, "Hm.").header("x-should-retry", true)),
            recovers,
        ),
    ];
    on_every_provider("[profiles.default.retries]\nrepair = 0", &returns(), &cases).await;
}

#[tokio::test]
async fn a_lasting_fault_is_blamed_on_the_judge_or_on_the_job() {
    let inside_200 = |code| {
        vec![ScriptedReply::raw(200, json!({"error": {"code": code, "message": "Upstream."}}))]
    };
    let error = |status, message: &str| vec![ScriptedReply::error(status, message)];
    let no_credit = "OutOfCredit: unavailable";
    let misconfigured = "Misconfigured: unavailable";
    let cases = [
        ("503", error(503, "Loading."), "try later: unavailable"),
        (
            "a firewall",
            vec![ScriptedReply::raw(403, "<html>Blocked</html>")],
            "try later: unavailable",
        ),
        ("502 inside 200", inside_200(502), "try later: unavailable"),
        ("429", vec![ScriptedReply::throttled(1)], "Throttled: throttled"),
        ("429 inside 200", inside_200(429), "Throttled: throttled"),
        ("no credit", vec![ScriptedReply::out_of_credit()], no_credit),
        ("402", error(402, "Pay."), no_credit),
        ("402 inside 200", inside_200(402), no_credit),
        ("a spend limit", error(429, "enforced_spend_limit_reached"), no_credit),
        ("a bad key, echoed", error(401, &format!("{KEY} is wrong")), misconfigured),
        ("a bad key as 400", error(400, "API key not valid."), misconfigured),
        ("an unknown model", error(404, "No such thing."), misconfigured),
        (
            "a redirect",
            vec![ScriptedReply::raw(307, "").header("location", "/v1/messages")],
            misconfigured,
        ),
        ("a filtered prompt", error(400, "content_filter"), "refused: refused"),
        ("moderation", error(403, "Flagged by moderation."), "refused: refused"),
        ("a rejection that echoes the text", error(400, FREE), "judge_rejected: rejected"),
    ];
    on_every_provider(NO_BACKOFF, &returns(), &cases).await;
}

#[tokio::test]
async fn no_backoff_is_spent_on_a_fault_that_will_not_clear() {
    let cases = [
        ("no credit", vec![ScriptedReply::out_of_credit()], "OutOfCredit: unavailable"),
        ("come back in an hour", vec![ScriptedReply::throttled(3600)], "Throttled: throttled"),
    ];
    on_every_provider("", &returns(), &cases).await;
}

#[tokio::test]
async fn a_deadline_on_the_whole_call_frees_the_slot() {
    let cases = [
        ("silence", vec![ScriptedReply::hang()], "try later: unavailable"),
        ("a trickle", vec![ScriptedReply::trickle()], "try later: unavailable"),
    ];
    on_every_provider(&format!("{NO_BACKOFF}\ntimeout = '400ms'"), &returns(), &cases).await;
}

#[tokio::test]
async fn the_wait_that_a_provider_asks_for_is_kept() {
    let in_three_seconds =
        (chrono::Utc::now() + Duration::from_secs(3)).format("%a, %d %b %Y %T GMT");
    let busy = || ScriptedReply::error(429, "Slow down.");
    let cases =
        Provider::ALL.map(|provider| (provider, ScriptedReply::throttled(1))).into_iter().chain([
            (Provider::OpenAi, busy().header("retry-after-ms", 1000).header("retry-after", 0)),
            (Provider::OpenAi, busy().header("retry-after", 1.2)),
            (Provider::OpenAi, busy().header("retry-after", in_three_seconds)),
        ]);
    let runs = cases.map(|(provider, busy)| async move {
        let bench =
            Bench::sequence(provider, "", &[busy.clone(), ScriptedReply::json(&found())]).await;
        assert_eq!(bench.story(&returns()).await, "block: throttled valid");
        let calls = bench.judge.calls();
        assert!(calls[1].received - calls[0].received >= Duration::from_secs(1), "{busy:?}");
    });
    futures::future::join_all(runs).await;
}

#[tokio::test]
async fn a_closed_port_is_an_outage_that_names_the_address_without_its_password() {
    // Bound and never listening, so no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let toml = format!("{NO_BACKOFF}\nbase_url = 'http://me:hunter2@{address}/v1'");
    let bench = Bench::new(ScriptedJudge::clean().await, settings("openai:m", &toml));
    assert_eq!(bench.story(&returns()).await, "Down: unavailable");
    let message = bench.engine.client("openai:m").probe().await.unwrap_err().message;
    assert!(
        message.starts_with(&format!("cannot connect to http://{address}/v1/chat")),
        "{message}"
    );
}

#[tokio::test]
async fn a_probe_says_whether_the_judge_can_serve() {
    for (reply, outage) in [
        (ScriptedReply::json(&clean()), None),
        (ScriptedReply::error(503, "Down."), Some(OutageKind::Down)),
        (ScriptedReply::out_of_credit(), Some(OutageKind::OutOfCredit)),
        (ScriptedReply::error(400, "No."), Some(OutageKind::Misconfigured)),
        (ScriptedReply::text("Hello!"), Some(OutageKind::InvalidReplies)),
    ] {
        let bench = Bench::sequence(Provider::OpenAi, "", &[reply]).await;
        assert_eq!(
            bench
                .engine
                .client(Provider::OpenAi.judge())
                .probe()
                .await
                .err()
                .map(|outage| outage.kind),
            outage
        );
    }
}

#[tokio::test]
async fn a_supervisor_can_halt_a_job_and_still_hears_of_calls_under_way() {
    let mut bench = Bench::scripted("", |call| call.clean()).await;
    bench.ledger.admits_at_most = Some(1);
    assert_eq!(bench.story(&json!({"text": FREE, "evidence": FREE})).await, "halted: valid");
}
