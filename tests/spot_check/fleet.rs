//! Draws and labels that a fleet keeps.

use reqwest::Method;
use serde_json::{Value, json};

use super::{cells, filled_in, is_faulty, shifted, whole};
use crate::report::areas;
use crate::server::site::{Site, fields, send};
use crate::support::Process;

/// Two nights of 80 texts. The judge holds back 8 of the first and 20 of the second, and 4 of each are faulty.
async fn two_nights() -> (Site, Process) {
    let site = Site::new("").await;
    site.submit(&areas("one", [4, 4]), "--batch night-1").await;
    site.submit(&areas("two", [10, 10]), "--batch night-2").await;
    let worker = site.worker("").await;
    site.reports(160).await;
    (site, worker)
}

/// Draws, and imports the true label of every drawn text.
async fn label_all(site: &Site, arguments: &str) -> Value {
    std::fs::remove_file(site.path("sheet.csv")).ok();
    site.ok(&format!("spot-check {arguments} --out sheet.csv")).await;
    let answer = |id: &str| if is_faulty(id) { "Yes" } else { "n" };
    site.write("back.csv", filled_in(&cells(site, "sheet.csv"), b';', answer));
    site.json("review import back.csv").await.remove(0)
}

fn percent(rate: &Value) -> f64 {
    (1000.0 * rate["rate"].as_f64().unwrap()).round() / 10.0
}

#[tokio::test]
async fn imported_labels_lead_every_report_and_decisions_do_not_count() {
    let (site, _worker) = two_nights().await;
    assert!(site.ok("report night-*").await.contains("run `veriqueue spot-check 'night-*'`"));
    site.ok("review reject one-billing-20").await;
    site.ok("spot-check night-* --size 160").await;
    assert!(site.ok("report night-*").await.contains("until people label some of the 160"));

    let imported = label_all(&site, "night-* --size 160").await;

    assert_eq!(imported, json!({"imported": 160, "overturned": 0, "waiting": 0}));
    let both = whole(&site, "night-1 night-2").await;
    assert_eq!(
        (percent(&both["faulty"]), &both["faulty_served"]["rate"]),
        (5.0, &json!(4.0 / 132.0))
    );
    let facts = "faulty faulty_served labelled_by drawn_from drawn_period judges method";
    let of_api = site.get("/v1/batches/night-*/report").await.expect(200);
    assert_eq!(fields(&of_api, facts), fields(&both, facts));
    assert_eq!(fields(&both, "drawn_from judges"), json!([160, ["openai:scripted"]]));
    assert_eq!(whole(&site, "night-2").await["faulty"]["labels"], 80);
    let text = site.ok("report night-1").await;
    for words in [
        "Faulty texts: 5.0%",
        "judged by openai:scripted",
        " UTC",
        "Labels: 80 by ",
        "Clopper-Pearson",
    ] {
        assert!(text.contains(words), "{text}");
    }
    site.ok("report night-2 --fail-over 6%").await;
    // A label is no decision.
    assert_eq!(site.count("SELECT count(*) FROM reports WHERE revision > 1").await, 1);
}

#[tokio::test]
async fn a_rate_claims_nothing_of_batches_or_jobs_that_were_not_drawn_from() {
    let (site, _worker) = two_nights().await;
    label_all(&site, "night-1 --size 80").await;
    let both = whole(&site, "night-*").await;
    assert_eq!(fields(&both, "faulty batches_not_drawn"), json!([null, ["night-2"]]));

    // The nights are drawn at different rates, and each still counts by its size.
    label_all(&site, "night-2 --size 20").await;
    let second = whole(&site, "night-2").await["faulty"]["rate"].as_f64().unwrap();
    let both = whole(&site, "night-*").await;
    assert!((both["faulty"]["rate"].as_f64().unwrap() - (0.05 + second) / 2.0).abs() < 1e-9);
    assert_eq!(both["faulty"]["labels"], 100);

    // A larger draw holds the smaller one, whose labels it keeps.
    let told = site.run("spot-check night-2 --size 50").await.expect(0).stderr;
    assert!(told.contains("Drew 50 texts, of which 30 wait"), "{told}");

    site.submit(&areas("late", [40, 40]), "--batch night-1").await;
    site.reports(240).await;
    let grown = whole(&site, "night-1").await;
    assert_eq!((percent(&grown["faulty"]), &grown["drawn_from"]), (5.0, &json!(80)));
    assert!(site.ok("report night-1").await.contains("nothing of the 80 that came after the draw"));
    site.run("report night-1 --fail-over 10%").await.expect(1);
}

#[tokio::test]
async fn a_sheet_is_imported_whole_or_not_at_all() {
    let (site, _worker) = two_nights().await;
    site.ok("spot-check night-1 --margin 20 --out sheet.csv").await;
    let sheet = cells(&site, "sheet.csv");
    let changed = |change: fn(&mut Vec<Vec<String>>)| {
        let mut rows = sheet.clone();
        change(&mut rows);
        filled_in(&rows, b',', |_| "no")
    };
    for (saved, cause) in [
        (changed(|rows| rows[2][1] = rows[1][1].clone()), "another row's id"),
        (changed(|rows| rows[2] = rows[1].clone()), "repeats an earlier row"),
        (
            changed(|rows| rows[1..].iter_mut().for_each(|row| row[7].insert(5, '9'))),
            "there is no spot check",
        ),
        (
            changed(|rows| rows[1..].iter_mut().for_each(|row| row[7].insert(5, '8'))),
            "report FILE --labels SHEET",
        ),
        (filled_in(&shifted(&sheet), b',', |_| "no"), "line 2 does not fit its `draw`"),
        (filled_in(&sheet, b',', |_| ""), "no row has an answer"),
    ] {
        site.write("back.csv", saved);
        let stderr = site.run("review import back.csv").await.expect(2).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
    assert_eq!(site.count("SELECT count(is_faulty) FROM drawn_texts").await, 0);

    // People may each take some of the rows.
    site.write("some.csv", filled_in(&sheet[..6], b',', |_| "no"));
    assert_eq!(site.json("review import some.csv").await[0]["waiting"], sheet.len() - 6);
    site.write("all.csv", filled_in(&sheet, b',', |_| "TRUE"));
    assert_eq!(
        fields(&site.json("review import all.csv").await[0], "overturned waiting"),
        json!([5, 0])
    );
    site.write("undo.csv", filled_in(&sheet[..3], b',', |_| "Withdraw"));
    assert!(
        site.ok("review import undo.csv").await.contains("withdrew 2. 2 drawn texts still wait")
    );
    let stderr = site.run("review import all.csv --batch night-2").await.expect(2).stderr;
    assert!(stderr.contains("no answer for the batch `night-2`"), "{stderr}");
}

#[tokio::test]
async fn eval_takes_a_batchs_texts_from_the_fleet_and_weights_its_rates() {
    let (site, _worker) = two_nights().await;
    site.ok("spot-check night-* --size 40 --out sheet.csv").await;
    let mut sheet = cells(&site, "sheet.csv");
    // Whatever becomes of an id, the text still shows that the row is whole.
    sheet[1][1] = "1-Mar".into();
    site.write("back.csv", filled_in(&sheet, b',', |_| "no"));

    // The judge stops 28 of the 160 texts, and 16 of the 40 that were drawn.
    let arguments = "eval --labels back.csv --reports night-*";
    let printed = site.ok(arguments).await;
    assert!(printed.contains("17.5% (16 of 40 in the sample)"), "{printed}");
    let run = site.json(arguments).await.remove(0);
    for figures in [&run["overall"], &run["thresholds"]["minor"]] {
        assert!((figures["specificity"].as_f64().unwrap() - 0.825).abs() < 1e-9, "{figures}");
    }

    let of_first_night = sheet.iter().filter(|row| row[0] == "night-1").count();
    let imported = site.json("review import back.csv --batch night-1").await.remove(0);
    assert_eq!(fields(&imported, "imported waiting"), json!([of_first_night, 40 - of_first_night]));
}

#[tokio::test]
async fn a_confined_token_erasing_and_pruning_all_reach_a_draw() {
    let (site, worker) = two_nights().await;
    site.ok("spot-check night-* --size 160 --out sheet.csv").await;
    let sheet = cells(&site, "sheet.csv");
    let ticket_of = |id: &str| sheet.iter().find(|row| row[1] == id).unwrap()[7].clone();
    let theirs = ticket_of("two-billing-0");
    let draw = theirs.rsplit_once('-').unwrap().0;
    let token = site.ok("token create --role review --name bo --batches night-1").await;
    let session = site.sign_in(token.trim()).await;

    let list = session.get("/spot-check").await.text;
    assert!(list.contains("0 of 80") && !list.contains("night-2"), "{list}");
    let queue = format!("/spot-check/text?draw={draw}");
    let label = async |ticket: &str| {
        session.post(&format!("{queue}&ticket={ticket}"), &[("faulty", "true")]).await.status
    };
    assert_eq!((label(&theirs).await, label(&ticket_of("one-billing-0")).await), (404, 303));
    let page = session.get(&format!("{queue}&after={theirs}&outcome=undone")).await.text;
    assert!(page.contains("one-") && !page.contains("two-"), "{page}");
    let request =
        site.anonymous(Method::GET, "/v1/batches/night-*/report").bearer_auth(token.trim());
    let own = send(request).await.expect(200);
    assert_eq!((&own["whole"]["jobs"], &own["labelled_by"]), (&json!(80), &json!({"bo": 1})));
    let reader = site.sign_in(&site.token_for("read").await).await;
    assert_eq!(
        reader.post(&format!("{queue}&ticket={theirs}"), &[("faulty", "true")]).await.status,
        403
    );

    site.ok("erase --id one-billing-1").await;
    assert!(session.get("/spot-check").await.text.contains("1 of 79"));

    site.until_count("SELECT count(*) FROM outbox", 0).await;
    worker.kill().await;
    site.ok("prune --older-than 0s --include-waiting").await;
    // Only the erased job's tombstone is left.
    assert_eq!(site.count("SELECT count(*) FROM drawn_texts").await, 1);
    assert_eq!(site.count("SELECT count(*) FROM draws WHERE batch = 'night-2'").await, 0);
    assert_eq!(site.count("SELECT count(*) FROM summaries WHERE counts LIKE '%billing%'").await, 0);
}
