//! The review queue, from the API and the terminal.

use futures::future::join_all;
use serde_json::json;
use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use super::site::{Site, each, fields, text_job};
use crate::support::{FAULTY, job, with};

#[tokio::test]
async fn of_reviewers_who_decide_at_once_one_wins_and_one_event_is_published() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let mut events = site.amqp().await.subscribe("review.decided").await;
    site.check(text_job("a", FAULTY)).await;

    let paths = ["approve", "reject"].map(|it| format!("/v1/batches/default/jobs/a/{it}"));
    let note = json!({ "note": "seen \u{0}" });
    let mut answers =
        join_all(paths.iter().cycle().take(8).map(|path| site.post(path, &note))).await;
    answers.sort_by_key(|answer| answer.status);
    let report = answers[0].expect(200);
    assert!(answers[1..].iter().all(|late| late.expect(409)["detail"].to_string().contains("ana")));
    assert_eq!(fields(&report, "revision verdict"), json!([2, "block"]));

    let data = events.next().await.1["data"].clone();
    assert_eq!(fields(&data, "id revision actor serve"), json!(["a", 2, "ana", report["serve"]]));
    assert_eq!(site.events("review.decided").await.len(), 1);
    let trail = site.get("/v1/batches/default/jobs/a/trail").await.expect(200);
    assert_eq!(each(trail["actions"].as_array().unwrap(), "action"), json!([data["decision"]]));
    assert!(site.all("/v1/reviews?").await.is_empty());
}

#[tokio::test]
async fn a_decision_is_overturned_only_by_naming_its_revision() {
    let site = Site::new("").await;
    site.post("/v1/jobs", text_job("a", FAULTY)).await.expect(202);
    assert!(site.run("review approve a").await.expect(2).stderr.contains("not finished"));
    let _worker = site.worker("").await;
    site.reports(1).await;

    assert_eq!(site.json("review approve a").await[0]["serve"], true);
    for stale in ["review reject a", "review reject a --revision 1"] {
        assert!(site.run(stale).await.expect(2).stderr.contains("already decided"));
    }
    site.ok("review reject a --revision 2").await;
    assert_eq!(fields(&site.reports(1).await[0], "serve revision"), json!([false, 3]));
    assert_eq!(site.json("review export").await.len(), 1);
}

#[tokio::test]
async fn approving_a_dead_job_takes_it_out_of_triage() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.check(text_job("a", "A taboo.")).await;
    assert_eq!(site.ok("review list").await, "");
    let report = site.json("review approve a").await.remove(0);
    assert_eq!(fields(&report, "state serve"), json!(["dead", true]));
    assert_eq!(site.count("SELECT count(*) FROM dead_letters WHERE state = 'decided'").await, 1);
}

#[tokio::test]
async fn false_alarms_and_misses_are_exported_as_rows_that_eval_scores() {
    let site = Site::new("profiles.spot.review_sample = 1.0").await;
    let _worker = site.worker("").await;
    let sampled = with(job("sampled"), json!({ "profile": "spot" }));
    let alarm = text_job("alarm", "Tea is $2. Cake is $3.");
    for job in [text_job("true", FAULTY), alarm, sampled, job("miss")] {
        site.check(job).await;
    }
    let queue = site.json("review list").await;
    assert_eq!(each(&queue, "why"), json!(["flagged", "flagged", "sampled"]));
    assert_eq!(site.all("/v1/reviews?").await, queue);
    let first = site.ok("review list --limit 1").await;
    assert!(first.contains("Returns are always free.") && !first.contains("Tea"), "{first}");

    for decision in ["reject true", "approve alarm", "approve sampled", "reject miss"] {
        site.ok(&format!("review {decision}")).await;
    }
    let exported = site.run("review export").await.expect(0);
    let expected = json!([
        { "flagged": true, "spans": [{ "start": 0, "end": 24 }] },
        { "flagged": false },
        { "flagged": false },
        { "flagged": true },
    ]);
    assert_eq!(each(&exported.lines(), "expected"), expected);
    assert_eq!(site.all("/v1/reviews/export?").await, exported.lines());

    site.write("reviewed.jsonl", exported.stdout);
    let scores = site.json("eval reviewed.jsonl").await;
    let counts = fields(&scores[0]["overall"], "caught false_alarms rightly_passed missed");
    assert_eq!(counts, json!([1, 1, 1, 1]));
}

#[tokio::test]
async fn each_undo_goes_back_one_decision_and_tells_consumers_what_to_serve() {
    let site = Site::new("profiles.default.review_sample = 1.0").await;
    let _worker = site.worker("").await;
    site.check(job("a")).await;
    site.check(text_job("dead", "A taboo.")).await;
    site.ok("review reject a").await;
    site.ok("review approve a --revision 2").await;

    let undo = async |body| site.post("/v1/batches/default/jobs/a/undo", body).await;
    let report = undo(json!({ "revision": 3 })).await.expect(200);
    assert_eq!(fields(&report, "revision serve decision"), json!([4, false, "reject"]));
    undo(json!({ "revision": 3 })).await.expect(409);
    assert_eq!(fields(&undo(json!({})).await.expect(200), "serve decision"), json!([true, null]));
    undo(json!({})).await.expect(409);
    assert_eq!(each(&site.json("review list").await, "why"), json!(["sampled"]));
    let told = site.event("review.decided", 3).await;
    assert_eq!(
        fields(&told["data"], "revision serve decision undo"),
        json!([4, false, "reject", true])
    );

    site.ok("review approve dead").await;
    assert_eq!(site.json("review undo dead").await[0]["serve"], false);
    assert_eq!(each(&site.json("dlq list").await, "id"), json!(["dead"]));
    assert_eq!(site.ok("review export").await, "");
}

#[tokio::test]
async fn marks_and_decisions_become_examples_that_reach_the_judge() {
    let site = Site::new("").await;
    let worker = site.worker("").await;
    for job in [
        text_job("true", FAULTY),
        text_job("alarm", "Tea is $2. \"Cake\" is $3."),
        job("miss"),
        text_job("left", FAULTY),
    ] {
        site.check(job).await;
    }
    site.ok("review mark alarm 1 wrong").await;
    site.run("review mark alarm 2 wrong").await.expect(2);
    site.ok("review reject miss --note Saturday").await;
    site.ok("review reject true").await;
    site.post("/v1/reviews/close", "").await.expect(400);
    assert_eq!(site.json("review close --severity major").await[0]["closed"], 0);
    assert_eq!(
        site.post("/v1/reviews/close?check=contradiction", "").await.expect(200)["closed"],
        2
    );
    worker.kill().await;

    site.configure(&site.ok("review export --as-examples --profile taught --limit 2").await);

    site.write_jobs("one.jsonl", &[job("next")]);
    site.ok("check one.jsonl --profile taught").await;
    let request = site.judge.calls().pop().unwrap().body.to_string();
    assert!(
        ["Tea is $2.", "is no fault", "Saturday"].iter().all(|words| request.contains(words)),
        "{request}"
    );
    assert!(!request.contains("return label"));
}

#[tokio::test]
async fn an_example_has_the_reviewers_ruling_and_its_evidence_and_says_whose_words_it_holds() {
    let judge = ScriptedJudge::start(|call| match call.check() {
        "grounding" => ScriptedReply::json(&call.grounding_json(|_| ("UNVERIFIABLE", None))),
        _ => call.clean(),
    });
    let site = Site::judged_by(judge.await, "", "").await;
    let _worker = site.worker("").await;
    let long = "Crates go by rail. ".repeat(500) + "Tea costs two dollars a cup.";
    site.check(json!({"id": "fine", "owner": "ann", "text": "Tea costs $2.", "evidence": long}))
        .await;
    site.check(json!({"id": "bad", "text": "Cake is free.", "evidence": "We sell buns."})).await;
    site.ok("review approve fine").await;
    site.ok("review reject bad").await;

    let export = site.run("review export --as-examples").await.expect(0);

    for told in [&export.stdout, &export.stderr] {
        assert!(told.contains(r#""fine" of the batch "default", which has the owner "ann""#));
    }
    site.configure(&export.stdout);
    site.write_jobs("one.jsonl", &[json!({"text": "Yes.", "evidence": "Yes."})]);
    site.run("check one.jsonl").await;
    let calls = site.judge.calls();
    let instructions =
        &calls.iter().rfind(|call| call.check() == "grounding").unwrap().instructions;
    let examples = instructions.split_once("A case from the domain").unwrap().1;
    for words in
        ["two dollars a cup", "We sell buns.", "held the text back", "let the text be served"]
    {
        assert!(examples.contains(words), "{words}: {examples}");
    }
    assert!(!examples.contains("minor") && examples.len() < 4000, "{examples}");
}

#[tokio::test]
async fn the_queue_can_put_the_highest_risk_first_in_the_terminal_the_api_and_the_console() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    // A hosted judge gives no score, so these stand in for the local judge's.
    for (id, risk) in [("none", "null"), ("low", "0.55"), ("high", "0.9"), ("tied", "0.55")] {
        site.check(text_job(id, &format!("{FAULTY} \0"))).await;
        site.execute(&format!(
            r#"UPDATE reports SET report = replace(report::text, '"risk":null', '"risk":{risk}')::json
               WHERE job = (SELECT job FROM jobs WHERE id = '{id}')"#
        ))
        .await;
    }
    let by_risk = ["high", "low", "tied", "none"];
    assert_eq!(each(&site.json("review list").await, "id"), json!(["none", "low", "high", "tied"]));
    assert_eq!(each(&site.json("review list --order risk").await, "id"), json!(by_risk));
    site.get("/v1/reviews?order=newest").await.expect(400);
    site.get("/v1/reviews?ordr=risk").await.expect(400);

    let session = site.sign_in(&site.token).await;
    let mut after = String::new();
    for id in by_risk {
        let page =
            site.get(&format!("/v1/reviews?order=risk&limit=1&after={after}")).await.expect(200);
        assert_eq!(page["items"][0]["id"], id);
        let next = session.get(&format!("/review/next?order=risk&after={after}")).await;
        let location = next.headers["location"].to_str().unwrap();
        assert!(
            location.contains(&format!("id={id}&")) && location.contains("order%3Drisk"),
            "{location}"
        );
        after = page["next"].as_str().unwrap().into();
    }
    let page = session.get("/review?order=risk").await.text;
    assert!(by_risk.map(|id| page.find(&format!("<bdi>{id}</bdi>")).unwrap()).is_sorted());
}
