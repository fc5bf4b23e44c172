//! The true rate: a blind sheet goes out, and comes back as a spreadsheet saved it.

mod fleet;

use serde_json::{Value, json};
use veriqueue_testkit::ScriptedJudge;

use crate::report::areas;
use crate::server::site::{Site, by_the_text, fields};
use crate::support::{Cli, with};

/// The header, and then each row.
pub fn cells(cli: &Cli, name: &str) -> Vec<Vec<String>> {
    let mut sheet = csv::ReaderBuilder::new().has_headers(false).from_path(cli.path(name)).unwrap();
    sheet.records().map(|row| row.unwrap().iter().map(Into::into).collect()).collect()
}

/// The sheet in the order of its ids, with `answer` giving each id's label.
pub fn filled_in(
    sheet: &[Vec<String>],
    separator: u8,
    answer: impl Fn(&str) -> &'static str,
) -> Vec<u8> {
    let mut rows = sheet[1..].to_vec();
    rows.sort();
    let mut saved = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    saved.write_record(&sheet[0]).unwrap();
    for mut row in rows {
        row[5] = answer(&row[1]).into();
        saved.write_record(row).unwrap();
    }
    saved.into_inner().unwrap()
}

/// The sheet with `draw` moved by a row, and with ids that are no longer any drawn text's.
fn shifted(sheet: &[Vec<String>]) -> Vec<Vec<String>> {
    let mut rows = sheet.to_vec();
    for at in 1..sheet.len() {
        rows[at][1] = at.to_string();
        rows[at][7] = sheet[at % (sheet.len() - 1) + 1][7].clone();
    }
    rows
}

/// The judge holds back 8 of the 80 texts. Two of those are faulty, and so are two that it serves.
fn is_faulty(id: &str) -> bool {
    id.ends_with("-0") || id.ends_with("-39")
}

async fn checked() -> Cli {
    let mut cli = Cli::new();
    let judge = ScriptedJudge::start(by_the_text).await;
    cli.use_judge(&judge);
    let mut rows = areas("a", [4, 4]);
    rows[9] = with(rows[9].clone(), json!({"text": "=1+1 is a café's name.", "question": "Who?"}));
    cli.write_jobs("rows.jsonl", &rows);
    cli.run("check rows.jsonl --out reports.jsonl").await.expect(1);
    cli
}

async fn whole(cli: &Cli, arguments: &str) -> Value {
    cli.json(&format!("report {arguments}")).await.pop().unwrap()
}

#[tokio::test]
async fn a_sheet_is_blind_and_gives_the_same_rate_however_it_was_saved() {
    let cli = checked().await;
    assert!(cli.ok("report reports.jsonl").await.contains("true rate of faults is unknown"));
    cli.ok("spot-check reports.jsonl --texts rows.jsonl --size 80 --out sheet.csv").await;
    let sheet = cells(&cli, "sheet.csv");
    let written = sheet.concat().join(" ");
    assert!(!written.contains("block") && !written.contains("pass"), "{written}");
    assert!(written.contains("user: Who? '=1+1 is a café's name."), "{written}");

    for (separator, yes, no) in [(b',', "yes", "no"), (b';', "TRUE", "FALSE"), (b'\t', " Y", "0")] {
        let saved = filled_in(&sheet, separator, |id| if is_faulty(id) { yes } else { no });
        let text = String::from_utf8(saved.clone()).unwrap();
        let latin_1 = text.chars().map(|c| c as u8).collect();
        let utf_16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [saved, latin_1, utf_16] {
            cli.write("back.csv", saved);
            let whole = whole(&cli, "reports.jsonl --labels back.csv").await;
            assert_eq!((100.0 * whole["faulty"]["rate"].as_f64().unwrap()).round(), 5.0);
            assert_eq!(fields(&whole["faulty_served"], "rate labels"), json!([2.0 / 72.0, 72]));
        }
    }
    let text = cli.ok("report reports.jsonl --labels back.csv --html page.html").await;
    let page = std::fs::read_to_string(cli.path("page.html")).unwrap();
    assert!(text.starts_with("Faulty texts: 5.0%") && page.contains("<h2>Faulty texts: 5.0%"));
    cli.ok("report reports.jsonl --labels back.csv --fail-over 6%").await;
}

#[tokio::test]
async fn a_sheet_that_cannot_be_made_or_used_is_refused_with_the_cause() {
    let cli = checked().await;
    cli.ok("spot-check reports.jsonl --texts rows.jsonl --size 20 --out sheet.csv").await;
    let sheet = cells(&cli, "sheet.csv");
    cli.write("maybe.csv", filled_in(&sheet, b',', |_| "maybe"));
    cli.write("short.csv", filled_in(&sheet[..11], b',', |_| "no"));
    cli.write("whole.csv", filled_in(&sheet, b',', |_| "no"));
    let reports = std::fs::read_to_string(cli.path("reports.jsonl")).unwrap();
    cli.write("fewer.jsonl", reports.split_once('\n').unwrap().1);
    let without_draw = Vec::from_iter(sheet.iter().map(|row| row[..7].to_vec()));
    cli.write("cut.csv", filled_in(&without_draw, b',', |_| "no"));
    cli.write("shifted.csv", filled_in(&shifted(&sheet), b',', |_| "no"));
    cli.write_jobs("others.jsonl", &areas("b", [0, 0]));
    for (arguments, cause) in [
        ("spot-check reports.jsonl --texts rows.jsonl --out sheet.csv", "may hold labels"),
        ("spot-check reports.jsonl --out new.csv", "--texts"),
        ("spot-check reports.jsonl --texts rows.jsonl", "--out FILE"),
        ("spot-check reports.jsonl --texts others.jsonl --out new.csv", "lacks 80 of the drawn"),
        ("report reports.jsonl --labels sheet.csv", "no row has an answer"),
        ("report reports.jsonl --labels maybe.csv", "maybe.csv, line 2: `faulty` is `maybe`"),
        ("report reports.jsonl --labels short.csv", "lacks 10 of the 20"),
        ("report reports.jsonl --labels cut.csv", "lacks the column `draw`"),
        ("report reports.jsonl --labels shifted.csv", "line 2 does not fit its `draw`"),
        ("report reports.jsonl --fail-over 0.5", "needs the % sign"),
        ("spot-check reports.jsonl --margin 0", "above 0"),
        ("report fewer.jsonl --labels whole.csv", "drawn from other reports"),
        ("report reports.jsonl --labels rows.jsonl", "no sheet that spot-check wrote"),
    ] {
        let stderr = cli.run(arguments).await.expect(2).stderr;
        assert!(stderr.contains(cause), "{arguments}: {stderr}");
    }
}

#[tokio::test]
async fn a_batchs_sheet_outlasts_decisions_and_erasing_and_fits_its_export() {
    let site = Site::new("").await;
    site.submit(&areas("a", [4, 4]), "--batch june").await;
    let _worker = site.worker("").await;
    site.reports(80).await;
    site.ok("spot-check june --size 30 --seed 7 --out sheet.csv").await;
    let sheet = cells(&site, "sheet.csv");
    assert!(sheet.len() == 31 && sheet[1..].iter().all(|row| !row[3].is_empty()));
    site.write("back.csv", filled_in(&sheet, b',', |id| if id.contains("-1") { "" } else { "no" }));

    site.ok("review approve a-billing-0").await;
    site.ok("erase --id a-billing-1 --batch june").await;

    let of_batch = whole(&site, "june --labels back.csv").await;
    let counted =
        [&of_batch["faulty"]["labels"], &of_batch["unanswered"]].map(|it| it.as_u64().unwrap());
    assert_eq!((counted[0] + counted[1], &of_batch["erased"]), (30, &json!(1)));
    site.write("june.jsonl", site.ok("export --batch june").await);
    assert_eq!(whole(&site, "june.jsonl --labels back.csv").await, of_batch);
}
