//! The providers' batch interfaces.

mod crashes;
mod money;
mod steering;

use serde_json::{Value, json};
use tokio::process::Command;
use veriqueue_testkit::{Call, Provider, ScriptedJudge, ScriptedReply};

use super::field;
use crate::server::site::Site;
use crate::support::{FAULTY, Fleet, job, jobs, until, with};

/// A cent a normal call, where a script reports 500 tokens each way.
const JUDGE: &str = "{ batch_poll = '100ms', price = { input = 10.0, output = 10.0 } }";

async fn fleet_of(judge: &ScriptedJudge, wire: Provider) -> Fleet {
    let mut fleet = Fleet::new(judge).await;
    fleet.configure(&format!("judges.'{}' = {JUDGE}", wire.judge()));
    fleet.env.insert("VERIQUEUE_JUDGE".into(), wire.judge().into());
    fleet
}

/// `BATCH_JOBS` makes a long run of the tests that use this.
fn job_count() -> usize {
    std::env::var("BATCH_JOBS").map_or(200, |count| count.parse().unwrap())
}

fn batched(judge: &ScriptedJudge) -> Vec<Call> {
    judge.calls().into_iter().filter(|call| call.is_batched).collect()
}

async fn until_queued(judge: &ScriptedJudge, items: usize) {
    until("the provider has the items", async || (judge.batches().queued() == items).then_some(()))
        .await;
}

/// Waits until neither the database nor the provider has anything left of a batch.
async fn until_tidy(fleet: &Fleet, judge: &ScriptedJudge) {
    let left = "SELECT count(*) FROM (SELECT FROM requests UNION ALL SELECT FROM shipments UNION ALL SELECT FROM reservations) AS left_over";
    fleet.until_count(left, 0).await;
    assert_eq!(judge.batches().stored(), "");
}

/// Needs a repair for one text, more room for another, and smaller windows for a long one.
fn awkward(call: &Call) -> ScriptedReply {
    let text = call.text();
    let cap = call.body.to_string().contains("4096");
    match () {
        _ if text.contains("sloppy")
            && call.check() == "contradiction"
            && call.later_turns.is_empty() =>
        {
            ScriptedReply::text("Looks fine.")
        }
        _ if text.contains("wordy") && cap => ScriptedReply::cut_off("{"),
        _ if text.contains("secret") => ScriptedReply::refusal(),
        _ if text.len() > 6000 => ScriptedReply::too_long(),
        _ if text.contains("label") || (text.contains("subtle") && call.model == "strong") => {
            call.faulty()
        }
        _ => call.clean(),
    }
}

#[tokio::test]
async fn repairs_windows_and_a_second_judge_are_further_rounds_with_the_direct_paths_reports() {
    let long: String = (0..300).map(|n| format!("Crate {n} went to bay {n}. ")).collect();
    let texts = [
        FAULTY,
        "It is sloppy. Truly.",
        "It is wordy. Truly.",
        "It is secret. Truly.",
        "It is subtle. Truly.",
        &long,
    ];
    let rows = Vec::from_iter(
        texts
            .iter()
            .zip(0..)
            .map(|(text, id)| json!({"id": id, "text": text, "evidence": "Crates."})),
    );
    for wire in Provider::ALL {
        let mut runs = Vec::new();
        for option in ["", "--batch-api"] {
            let judge = ScriptedJudge::start(|call| awkward(call).tokens(500, 500)).await;
            let fleet = fleet_of(&judge, wire).await;
            let strong = wire.judge().replace("scripted", "strong");
            fleet.configure(&format!("judges.'{strong}' = {JUDGE}\nprofiles.default.escalate = {{ judge = '{strong}', when = ['block'], sample = 1.0 }}"));
            fleet.submit(&rows, option).await;
            let _worker = fleet.worker("").await;
            runs.push(fleet.reports(rows.len()).await);
            until_tidy(&fleet, &judge).await;
            if !option.is_empty() {
                let direct = judge.calls().into_iter().filter(|call| !call.is_batched);
                assert!(
                    direct.map(|call| call.text()).all(|probe| probe.contains("The shop opens"))
                );
                assert_eq!(
                    fleet.count("SELECT count(*) FROM calls").await,
                    batched(&judge).len() as i64
                );
            }
        }
        assert_eq!(
            field(&runs[1], "verdict"),
            ["block", "pass", "pass", "review", "block", "pass"]
        );
        for name in ["verdict", "findings", "checked", "error", "judge"] {
            assert_eq!(field(&runs[0], name), field(&runs[1], name), "{wire:?} {name}");
        }
        let cost = |report: &Value| report["usage"]["cost_usd"].as_f64().unwrap();
        for (direct, batched) in runs[0].iter().zip(&runs[1]).take(5) {
            assert!(
                (cost(direct) - 2.0 * cost(batched)).abs() < 1e-9,
                "{wire:?} {direct} {batched}"
            );
        }
    }
}

#[tokio::test]
async fn expired_items_go_again_and_one_that_always_fails_ends_dead() {
    for wire in Provider::ALL {
        let judge = ScriptedJudge::start(|call| match call.text().contains("Order j3 ") {
            true => ScriptedReply::error(500, "Oops."),
            false => call.clean(),
        })
        .await;
        judge.batches().expire(2);
        let fleet = fleet_of(&judge, wire).await;
        fleet.submit(&jobs("j", 8), "--batch-api").await;
        let _worker = fleet.worker("").await;

        let reports = fleet.reports(8).await;

        assert_eq!(reports.iter().filter(|report| report["verdict"] == "pass").count(), 7);
        assert_eq!(reports[3]["error"]["reason"], "judge_unavailable", "{wire:?}");
        assert_eq!(reports[3]["usage"]["calls"], 6);
        assert_eq!(batched(&judge).iter().filter(|call| !call.text().contains("j3")).count(), 7);
        until_tidy(&fleet, &judge).await;
    }
}

#[tokio::test]
async fn a_full_queue_blames_no_job_and_status_says_what_waits_for_it() {
    for wire in Provider::ALL {
        let judge = ScriptedJudge::clean().await;
        judge.batches().limit_queue(0);
        let fleet = fleet_of(&judge, wire).await;
        fleet.submit(&jobs("j", 12), "--batch-api").await;
        let _worker = fleet.worker("--concurrency 4").await;
        until("it has been turned down often", async || {
            (judge.batches().turned_down() > 6).then_some(())
        })
        .await;
        let status = fleet.status("default").await;
        assert_eq!(field(&[status], "provider_problem"), ["the provider's queue is full"]);
        assert!(fleet.ok("status").await.contains("12 jobs wait at the provider since 20"));

        judge.batches().limit_queue(5);

        assert_eq!(field(&fleet.reports(12).await, "usage/calls"), ["1"; 12], "{wire:?}");
        assert_eq!(fleet.status("default").await["pass"], 12);
        until_tidy(&fleet, &judge).await;
    }
}

#[tokio::test]
async fn an_account_that_runs_out_of_credit_in_a_batch_pauses_the_judge_and_kills_no_job() {
    let is_tried = std::sync::atomic::AtomicBool::new(false);
    let judge = super::Mendable::start(move |call| {
        match is_tried.swap(true, std::sync::atomic::Ordering::SeqCst) {
            true => ScriptedReply::out_of_credit(),
            false => call.clean(),
        }
    })
    .await;
    let fleet = fleet_of(&judge.judge, Provider::OpenAi).await;
    fleet.submit(&jobs("j", 5), "--batch-api").await;
    let _worker = fleet.worker("").await;
    fleet.event("alert.judge_paused", 1).await;
    judge.mend();
    assert_eq!(field(&fleet.reports(5).await, "verdict"), ["pass"; 5]);
}

#[tokio::test]
async fn in_geminis_batches_the_schema_goes_in_the_instructions() {
    let has_schema = |call: &Call| call.body["generationConfig"]["responseJsonSchema"].is_object();
    let judge = ScriptedJudge::start(move |call| match call.is_batched && has_schema(call) {
        true => ScriptedReply::text("{}"),
        false => call.clean(),
    })
    .await;
    let fleet = fleet_of(&judge, Provider::Gemini).await;
    fleet.submit(&[job("a")], "--batch-api").await;
    let _worker = fleet.worker("").await;

    assert_eq!(field(&fleet.reports(1).await, "verdict"), ["pass"]);
    assert!(batched(&judge)[0].instructions.contains("additionalProperties"));

    fleet.submit(&[job("b")], "--batch direct").await;
    fleet.reports(2).await;
    assert!(has_schema(&judge.calls().pop().unwrap()));
}

#[tokio::test]
async fn a_judge_with_no_batch_interface_refuses_the_option() {
    let judge = ScriptedJudge::clean().await;
    judge.batches().remove_interface();
    let site = Site::judged_by(judge, "", "").await;
    site.write_jobs("rows.jsonl", &jobs("j", 1));
    for name in ["local", "openai:scripted"] {
        let refusal = site
            .run(&format!("submit rows.jsonl --batch-api --judge {name}"))
            .await
            .expect(2)
            .stderr;
        assert!(refusal.contains(&format!("the judge {name} has no batch interface")), "{refusal}");
    }
    site.post("/v1/batches/b/open", json!({"batch_api": true})).await.expect(400);
    assert_eq!(site.count("SELECT count(*) FROM batches").await, 0);
}

#[tokio::test]
async fn the_option_holds_over_http_and_in_a_recheck_but_not_for_a_waiting_caller() {
    let site = Site::judged_by(
        ScriptedJudge::clean().await,
        &format!("judges.'openai:scripted' = {JUDGE}"),
        "",
    )
    .await;
    let _worker = site.worker("").await;
    site.judge.batches().hold(true);
    assert_eq!(
        site.post("/v1/batches/b/open", json!({"batch_api": true})).await.expect(200)["batch_api"],
        true
    );
    let in_b = |id, priority| with(job(id), json!({"batch": "b", "priority": priority}));
    site.amqp().await.publish(crate::support::JOBS, &[in_b("slow", "bulk")]).await;
    until_queued(&site.judge, 1).await;
    assert_eq!(site.get("/v1/batches/b/jobs/slow").await.expect(200)["state"], "queued");

    assert_eq!(
        site.post("/v1/jobs?wait=100", in_b("quick", "interactive")).await.expect(200)["verdict"],
        "pass"
    );

    site.judge.batches().hold(false);
    site.reports(2).await;
    site.ok("batch recheck b --as c --batch-api --judge openai:other").await;
    site.reports(4).await;
    assert_eq!(batched(&site.judge).len(), 3);
}

#[tokio::test]
async fn each_vendors_own_sdk_can_use_the_stand_in() {
    let judge = ScriptedJudge::clean().await;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fleet/batch_api/sdks.py");

    let ran = Command::new("python3")
        .arg(script)
        .envs(judge.env())
        .env("NO_PROXY", "*")
        .output()
        .await
        .unwrap();

    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    assert_eq!((judge.batches().created(), judge.batches().stored()), (12, String::new()));
}

#[tokio::test]
async fn any_number_of_waiting_jobs_leave_the_worker_free() {
    let judge = ScriptedJudge::start_unrecorded(Call::clean).await;
    judge.batches().hold(true);
    let fleet = fleet_of(&judge, Provider::OpenAi).await;
    let worker = fleet.worker("--concurrency 32").await;
    let step = job_count() / 10;
    for part in 1..=10 {
        fleet.submit(&jobs(&format!("{part}-"), step), "--batch june --batch-api").await;
        until_queued(&judge, part * step).await;
        eprintln!("{} waiting: a peak of {} MiB", part * step, worker.peak_mebibytes());
    }

    fleet.until_count("SELECT count(*) FROM runs WHERE stage = 'running'", 0).await;
    fleet.submit(&[job("direct")], "").await;
    assert_eq!(field(&fleet.reports(1).await, "id"), ["direct"]);
    assert_eq!(fleet.status("june").await["at_provider"], 10 * step);
    eprintln!("{}", fleet.ok("status june").await);
}
