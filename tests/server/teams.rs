//! A token that is confined to some batches can read, count, change and learn nothing of the others.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};

use super::site::{Answer, Site, each, send, serve, text_job};
use crate::support::{FAULTY, PgBouncer, http, job, until, with};

/// `_` and `%` mean nothing in a pattern, so this batch is not one of `our_*`.
const THEIRS: &str = "our-rivals";

/// All that the other team has, and all that could be changed of it.
const THEIR_ROWS: &str = "SELECT hashtext(string_agg(it, '' ORDER BY it))::bigint FROM (
    SELECT t::text FROM batches AS t WHERE name NOT LIKE 'our\\_%'
    UNION ALL SELECT t::text FROM jobs AS t WHERE batch NOT LIKE 'our\\_%'
    UNION ALL SELECT t::text FROM reports AS t WHERE batch NOT LIKE 'our\\_%'
    UNION ALL SELECT t::text FROM dead_letters AS t WHERE batch NOT LIKE 'our\\_%' OR batch IS NULL
    UNION ALL SELECT t::text FROM deliveries AS t WHERE delivery = 1
) AS rows (it)";

/// Gives the other team a text in every state, and returns the id of one of its letters.
async fn add_their_work(site: &Site) -> String {
    site.ok(&format!("webhook add {}/gone", site.url)).await;
    let worker = site.worker("").await;
    let texts = [("a", FAULTY), ("decided", FAULTY), ("dead", "A garble.")];
    let jobs = texts.map(|(id, text)| {
        with(text_job(id, &format!("{text} Zanzibar")), json!({"content_type": "Zanzibar"}))
    });
    site.submit(&jobs, &format!("--batch {THEIRS}")).await;
    site.amqp().await.publish_bytes("Zanzibar", Default::default()).await;
    site.event("batch.done", 1).await;
    site.event("message.rejected", 1).await;
    site.ok("review reject decided").await;
    worker.signal("TERM");
    worker.wait().await.expect(0);
    site.submit(&[job("Zanzibar")], &format!("--batch {THEIRS}")).await;
    site.until_count("SELECT count(*) FROM deliveries WHERE delivery = 1", 1).await;
    site.execute("UPDATE deliveries SET state = 'failed'").await;
    site.json("dlq list --reason invalid_reply").await[0]["letter"].as_str().unwrap().into()
}

async fn confined(site: &Site, role: &str) -> String {
    site.ok(&format!("token create --role {role} --batches our_* --batches shared"))
        .await
        .trim()
        .into()
}

#[track_caller]
fn assert_alike(
    theirs: Answer,
    nobodys: Answer,
    [of_theirs, of_nobodys]: &[[&str; 3]; 2],
    route: &str,
) {
    assert!(!theirs.text.contains("Zanzibar") && theirs.status < 500, "{route}: {}", theirs.text);
    let same_names =
        (0..2).fold(theirs.text, |text, at| text.replace(of_theirs[at], of_nobodys[at]));
    // A preview holds the time at which it was made, and metrics come in any order.
    let timeless = |text: &str| -> BTreeSet<String> {
        text.lines().filter(|line| !line.contains("until")).map(Into::into).collect()
    };
    assert_eq!(theirs.status, nobodys.status, "{route}");
    assert_eq!(
        timeless(&same_names.replace("delivery 1", "delivery 0")),
        timeless(&nobodys.text),
        "{route}"
    );
}

#[tokio::test]
async fn every_route_and_page_answers_about_another_teams_batch_as_about_one_that_is_not_there() {
    let site = Site::new("").await;
    let letter = add_their_work(&site).await;
    let nil = uuid::Uuid::nil().to_string();
    let token = confined(&site, "operate").await;
    let before = site.count(THEIR_ROWS).await;
    let names = [[THEIRS, &letter, "1"], ["nobodys", &nil, "0"]];
    let fill = |route: &str, [batch, letter, delivery]: [&str; 3]| {
        let parts = [
            ("batch", batch),
            ("other", batch),
            ("id", "a"),
            ("letter", letter),
            ("delivery", delivery),
        ];
        parts.iter().fold(route.to_owned(), |path, (name, value)| {
            path.replace(&format!("{{{name}}}"), value)
        })
    };

    let document = site.get("/openapi.json").await.expect(200);
    for (route, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let body = match route.rsplit('/').next().unwrap() {
                "mark" => r#"{"finding": 0, "right": true}"#,
                "jobs" => r#"{"id": "a", "batch": "{batch}", "text": "Ours."}"#,
                "replay" | "discard" => r#"{"all": true}"#,
                "recheck" => r#"{"as": "our_copy"}"#,
                "seal" => r#"{"total": 1}"#,
                _ => "",
            };
            let method: Method = method.to_uppercase().parse().unwrap();
            let query = if route.ends_with("/close") { "?batch={batch}" } else { "" };
            let [theirs, nobodys] = names.map(|names| {
                send(
                    site.anonymous(method.clone(), &fill(&format!("{route}{query}"), names))
                        .bearer_auth(&token)
                        .body(fill(body, names)),
                )
            });
            let theirs = theirs.await;
            let nobodys = nobodys.await;
            // A request that is turned away for its form shows nothing about confinement.
            assert_ne!(theirs.status, 400, "{route}: {}", theirs.text);
            if let Ok(Value::Object(page)) = serde_json::from_str(&theirs.text) {
                assert!(page.get("items").is_none_or(|items| *items == json!([])), "{route}");
            }
            if route.ends_with("/close") {
                // Its answer holds the time.
                assert_eq!([&theirs, &nobodys].map(|it| it.expect(200)["closed"].clone()), [0, 0]);
                continue;
            }
            assert_alike(theirs, nobodys, &names, route);
        }
    }

    let session = site.sign_in(&token).await;
    let table = include_str!("../../crates/server/src/console.rs").split(".route(").skip(1);
    let pages: Vec<_> = table
        .map(|rest| rest.split('"').nth(1).unwrap())
        .filter(|it| !it.starts_with("/sign-"))
        .collect();
    assert!(pages.len() > 10);
    let form =
        [("decision", "approve"), ("note", ""), ("revision", "1"), ("job", r#"{"text": "Ours."}"#)];
    for page in pages {
        for query in
            ["", "?id=a", "?batch={batch}&id=a", "?batch={batch}&action=pause", "?letter={letter}"]
        {
            let [theirs, nobodys] = names.map(|names| fill(&format!("{page}{query}"), names));
            let shown = session.get(&theirs).await;
            assert!(query.contains("batch") || !shown.text.contains(THEIRS), "{theirs}");
            assert_alike(shown, session.get(&nobodys).await, &names, &theirs);
            assert_alike(
                session.post(&theirs, &form).await,
                session.post(&nobodys, &form).await,
                &names,
                &theirs,
            );
        }
    }
    assert_eq!(site.count(THEIR_ROWS).await, before);

    let ask = |path| send(site.anonymous(Method::GET, path).bearer_auth(&token));
    let status = ask("/v1/status").await.expect(200);
    assert_eq!(
        status,
        json!({"backlog": {"jobs": 0, "outbox_lag_seconds": 0.0}, "workers": [], "paused_judges": [], "daily_caps": []})
    );
    let metrics = ask("/metrics").await.text;
    assert!(
        metrics.lines().all(|it| it.starts_with('#') || it.ends_with(" 0") || it.ends_with(" 0.0")),
        "{metrics}"
    );
}

#[tokio::test]
async fn a_team_can_do_all_of_its_own_work_and_a_reviewer_can_only_read_and_decide() {
    let site = Site::new("").await;
    add_their_work(&site).await;
    let operator = confined(&site, "operate").await;
    let reviewer = confined(&site, "review").await;
    let ask = |method, path: &str, token: &str, body: Value| {
        send(site.anonymous(method, path).bearer_auth(token).body(body.to_string()))
    };
    let post = async |path: &str, body| ask(Method::POST, path, &operator, body).await;
    let list = async |path| {
        ask(Method::GET, path, &reviewer, json!({})).await.expect(200)["items"]
            .as_array()
            .unwrap()
            .clone()
    };
    let _worker = site.worker("").await;
    post("/v1/jobs", job("in the default batch")).await.expect(403);
    for (id, text) in [("a", FAULTY), ("b", FAULTY), ("dead", "A garble.")] {
        post("/v1/jobs?wait=120", with(text_job(id, text), json!({"batch": "our_june"})))
            .await
            .expect(200);
    }
    post("/v1/batches/our_june/jobs?seal=true", json!({"id": "a", "text": "Another."}))
        .await
        .expect(202);
    assert_eq!(each(&list("/v1/reviews").await, "batch"), json!(["our_june", "our_june"]));
    assert_eq!(
        each(&list("/v1/dead-letters").await, "reason"),
        json!(["invalid_reply", "id_conflict"])
    );

    ask(Method::POST, "/v1/batches/our_june/jobs/a/approve", &reviewer, json!({}))
        .await
        .expect(200);
    let session = site.sign_in(&reviewer).await;
    let form = [("decision", "reject"), ("note", ""), ("revision", "1")];
    assert_eq!(session.post("/job?id=b", &form).await.status, 303);
    assert_eq!(session.post("/triage/discard", &[]).await.status, 403);
    assert_eq!(session.get("/review/export").await.text.lines().count(), 2);

    assert_eq!(
        post("/v1/dead-letters/replay", json!({"all": true})).await.expect(200)["affected"],
        1
    );
    post("/v1/batches/our_june/recheck", json!({"as": "elsewhere"})).await.expect(403);
    post("/v1/batches/our_june/recheck", json!({"as": "shared"})).await.expect(200);
    for action in ["pause", "resume", "cancel"] {
        post(&format!("/v1/batches/shared/{action}"), json!({})).await.expect(200);
    }
    assert_eq!(each(&list("/v1/batches").await, "batch"), json!(["our_june", "shared"]));
    let has_ended = async || {
        list("/v1/events").await.into_iter().find(|it| it["type"] == "veriqueue.batch.done")
    };
    assert_ne!(until("a batch of ours is done", has_ended).await["subject"], THEIRS);

    site.ok(&format!("token revoke {reviewer}")).await;
    assert_eq!(session.get("/").await.status, 401);
}

/// Gives each team a batch, and returns those that a confined token sees at a new server.
async fn batches_seen(site: &Site) -> Value {
    site.submit(&[job("a")], "--batch our_june").await;
    site.submit(&[job("a")], &format!("--batch {THEIRS}")).await;
    let token = confined(site, "read").await;
    let (_server, url) = serve(site, "").await;
    let list = async |token: &str| {
        let page = send(http().get(format!("{url}/v1/batches")).bearer_auth(token)).await;
        each(page.expect(200)["items"].as_array().unwrap(), "batch")
    };
    list(&token).await;
    assert_eq!(list(&site.token).await.as_array().unwrap().len(), 2);
    list(&token).await
}

#[tokio::test]
async fn confinement_holds_whatever_the_databases_search_path() {
    let site = Site::new("").await;
    site.execute(
        "DO $$ BEGIN
             EXECUTE format('ALTER DATABASE %I SET search_path = public, pg_temp', current_database());
         END $$",
    )
    .await;

    assert_eq!(batches_seen(&site).await, json!(["our_june"]));
}

#[tokio::test]
async fn confinement_holds_through_pgbouncer_in_session_mode() {
    let mut site = Site::new("").await;
    let pooler = PgBouncer::before(&site, "session").await;
    site.fleet.env.insert("DATABASE_URL".into(), pooler.url.clone());

    assert_eq!(batches_seen(&site).await, json!(["our_june"]));
    let _worker = site.worker("").await;
    assert_eq!(each(&site.reports(2).await, "verdict"), json!(["pass", "pass"]));
}

#[tokio::test]
async fn pgbouncer_in_transaction_mode_is_refused_at_the_start() {
    let mut site = Site::new("").await;
    for command in ["serve --listen 127.0.0.1:0", "worker", "migrate"] {
        let pooler = PgBouncer::before(&site, "transaction").await;
        let direct = site.fleet.env.insert("DATABASE_URL".into(), pooler.url.clone()).unwrap();

        let process = site.start(command);

        process.logs("set the pooler to session mode").await;
        process.wait().await.expect(2);
        site.fleet.env.insert("DATABASE_URL".into(), direct);
    }
}

#[tokio::test]
async fn a_stored_reply_serves_a_team_only_if_it_came_from_that_teams_own_batches() {
    let site = Site::new("").await;
    confined(&site, "read").await;
    let _worker = site.worker("").await;
    let mut cached = Vec::new();

    for batch in [THEIRS, "our_june", "shared", "anothers"] {
        let report = site.check(with(job("a"), json!({"batch": batch}))).await;
        cached.push(report["usage"]["cached_replies"].clone());
    }

    assert_eq!(cached, [0, 0, 1, 1]);
}
