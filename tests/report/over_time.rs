//! Several runs, periods and days.

use serde_json::{Value, json};
use veriqueue_testkit::ScriptedJudge;

use super::areas;
use crate::server::site::{Site, by_the_text, each, fields};
use crate::support::Cli;

fn rates(groups: &[Value]) -> Value {
    groups.iter().map(|group| json!([group["group"], group["held_back"]["rate"]])).collect()
}

#[tokio::test]
async fn batches_are_summed_by_pattern_since_a_time_and_by_day() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.submit(&areas("one", [4, 4]), "--batch night-1").await;
    site.submit(&areas("two", [10, 10]), "--batch night-2").await;
    site.submit(&areas("other", [40, 40]), "--batch night_").await;
    site.reports(240).await;
    assert_eq!(site.json("report night-*").await[0]["jobs"], 160);
    site.execute(
        "UPDATE reports SET ended_at = CASE WHEN batch = 'night-2' THEN '2030-02-01T01:00Z'
             WHEN report::text LIKE '%billing%' THEN '2030-01-31T23:59Z' ELSE '2030-01-09T00:00Z' END::timestamptz",
    )
    .await;

    let days = site.json("report night-* --by day").await;

    assert_eq!(
        rates(&days),
        json!([["2030-01-09", 0.1], ["2030-01-31", 0.1], ["2030-02-01", 0.25], [null, 0.175]])
    );
    assert_eq!(
        days[3]["period"],
        json!({"from": "2030-01-09T00:00:00Z", "to": "2030-02-01T01:00:00Z"})
    );
    assert!(site.ok("report night-* --by day").await.contains(&"█".repeat(20)));
    let recent = site.json("report night-1 night-2 --since 2030-01-31 --by day").await;
    assert_eq!((&recent[..2], &recent[2]["jobs"]), (&days[1..3], &json!(120)));
    let of_api = site.get("/v1/batches/night-*/report?by=day&since=2030-01-31T00:00:00Z").await;
    assert_eq!(of_api.expect(200)["groups"], json!(recent[..2]));

    // The second file holds the first one's reports again.
    site.write("one.jsonl", site.ok("export --batch night-1").await);
    let both = site.ok("export --batch night-1").await + &site.ok("export --batch night-2").await;
    site.write("both.jsonl", both);
    assert_eq!(site.json("report one.jsonl both.jsonl --since 2030-01-31 --by day").await, recent);
    for (arguments, cause) in [
        ("night-1 nigth-*", "no file or batch `nigth-*`"),
        ("night-1 one.jsonl", "only files, or only batches"),
        ("night-1 --since 2031-01-01 --fail-over 5%", "no job has ended since"),
    ] {
        let stderr = site.run(&format!("report {arguments}")).await.expect(2).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
}

#[tokio::test]
async fn folders_that_name_a_column_group_and_filter_their_rows() {
    let mut cli = Cli::new();
    let judge = ScriptedJudge::start(by_the_text).await;
    cli.use_judge(&judge);
    for (day, faulty) in [("2030-01-30", 2), ("2030-01-31", 20)] {
        let folder = format!("logs/dt={day}/team=a%2Fb");
        std::fs::create_dir_all(cli.path(&folder)).unwrap();
        cli.write_jobs(&format!("{folder}/part-0.jsonl"), &areas(day, [faulty, 0]));
    }
    let traces = cli.path("logs/dt=2030-02-01/batch=7");
    std::fs::create_dir_all(&traces).unwrap();
    std::fs::copy(format!("{}/written/otlp.json", crate::support::DATA), traces.join("spans.json"))
        .unwrap();

    cli.run("check logs --out out.jsonl").await.expect(1);

    let days = cli.json("report out.jsonl --by dt").await;
    assert_eq!(each(&days, "group"), json!(["2030-01-30", "2030-01-31", "2030-02-01", null]));
    assert_eq!(each(&days, "jobs"), json!([80, 80, 2, 162]));
    assert_eq!(cli.json("report out.jsonl --by batch").await[0]["group"], "default");
    let one_day = cli.json("read logs --where dt=2030-01-31 --where area=returns").await;
    assert_eq!((one_day.len(), fields(&one_day[0], "dt team")), (40, json!(["2030-01-31", "a/b"])));

    assert_eq!(cli.json("report out.jsonl --since 1h").await[0]["jobs"], 162);
    let timeless = std::fs::read_to_string(cli.path("out.jsonl")).unwrap().replace("ended_at", "x");
    cli.write("old.jsonl", timeless);
    assert!(
        cli.run("report old.jsonl --since 1h").await.expect(2).stderr.contains("no `ended_at`")
    );
}
