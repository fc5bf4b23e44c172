//! The three named models, and texts in other languages than English.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::eval::{scored, with_rows};
use crate::fleet::field;
use crate::support::{Cli, Fleet, Servers};

fn warranty(id: &str, text: &str, evidence: &str) -> Value {
    json!({"id": id, "text": text, "evidence": evidence, "expected": {"flagged": id == "wrong"}})
}

fn english() -> [Value; 2] {
    let evidence = "The kettle has a two-year warranty.";
    [
        warranty("right", "The kettle's warranty lasts two years.", evidence),
        warranty("wrong", "The kettle has no warranty.", evidence),
    ]
}

fn german() -> [Value; 2] {
    let evidence = "Auf den Wasserkocher geben wir zwei Jahre Garantie.";
    let thanks = |then| format!("Vielen Dank für Ihre Nachricht! Der Wasserkocher hat {then}.");
    [
        warranty("right", &thanks("zwei Jahre Garantie"), evidence),
        warranty("wrong", &thanks("keine Garantie"), evidence),
    ]
}

/// Gives the command a cache that has the default model, which is downloaded by now, and no other.
fn only_the_english_model(cli: &mut Cli) {
    let usual = std::env::var_os("HF_HOME").map(PathBuf::from);
    let usual = usual.or_else(|| Some(std::env::home_dir()?.join(".cache/huggingface"))).unwrap();
    let model = "veriqueue/MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli";
    let link = cli.path("cache").join(model);
    std::fs::create_dir_all(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(usual.join(model), link).unwrap();
    cli.env.insert("HF_HOME".into(), cli.path("cache").display().to_string());
    cli.env.insert("HF_HUB_OFFLINE".into(), "1".into());
}

#[tokio::test]
async fn each_model_answers_to_its_name_in_check_in_eval_and_on_a_fleet() {
    let fleet = Fleet::on(&Servers::shared()).await;
    let _worker = fleet.worker("").await;
    let mut versions = Vec::new();
    for (name, rows) in [("base", english()), ("large", english()), ("multilingual", german())] {
        let cli = with_rows(&rows, None);
        let judge = format!("--judge local:{name}");

        let checked = cli.run(&format!("check rows.jsonl --json {judge}")).await.expect(1).lines();
        let run = scored(&cli, &judge, 0).await;
        fleet.submit(&rows, &format!("--batch {name} {judge}")).await;
        fleet.event("batch.done", versions.len() + 1).await;
        let stored = fleet.json(&format!("export --batch {name}")).await;

        for reports in [&checked, &stored] {
            assert_eq!(field(reports, "verdict"), ["pass", "block"], "{name}");
        }
        let mut judged = run["rows"].as_array().unwrap().iter();
        assert!(judged.all(|row| row["flagged"] == (row["id"] == "wrong")), "{run}");
        assert_eq!(checked[0]["prompts"], stored[0]["prompts"]);
        assert!(!versions.contains(&stored[0]["prompts"]), "{name} is another's model");
        versions.push(stored[0]["prompts"].clone());
    }
}

#[tokio::test]
async fn the_default_judge_hands_other_languages_to_the_multilingual_model() {
    let [right, wrong] = german();
    let english = "The shop is in the centre of the town. ";
    let late = |german: &str| {
        json!({"text": format!("{}\n\n{german}", english.repeat(60)), "checks": ["grounding"],
            "evidence": format!("{english} Shipping is free for all customers.")})
    };
    let in_json =
        |text: &str| json!({"text": text, "evidence": r#"{"policy": "商店周日不营业。"}"#});
    let deposit = |euros: &str| format!("Die Kaution für die Wohnung beträgt {euros} Euro.");
    let jobs = [
        right,
        wrong,
        late("Der Versand ist für alle Kunden kostenlos."),
        late("Der Versand ist für unsere Kunden nicht kostenlos."),
        in_json("The shop is closed on Sundays."),
        in_json("The shop is open on Sundays."),
        json!({"text": deposit("1250"), "evidence": deposit("1.250")}),
        json!({"text": deposit("1,250"), "evidence": deposit("1.250")}),
    ];
    let reports = with_rows(&jobs, None).run("check rows.jsonl --json").await.expect(1).lines();
    assert_eq!(field(&reports, "verdict"), ["pass", "block"].repeat(4));
}

#[tokio::test]
async fn without_the_multilingual_model_another_language_cannot_pass_and_the_report_says_why() {
    let [right, wrong] = german();
    let thanks = warranty("thanks", "Vielen Dank für Ihre Nachricht!", "The shop opens at nine.");
    let sources =
        ["The shop is in the centre of the town, and it opens at nine.", "商店周日不营业。"];
    let source = json!({"text": "The shop opens at 9.", "evidence": sources});
    let plain = warranty("plain", "The shop opens at 9.", "The shop opens at nine.");
    let mut cli = with_rows(std::slice::from_ref(&plain), None);
    cli.ok("check rows.jsonl").await;
    only_the_english_model(&mut cli);
    cli.write_jobs("rows.jsonl", &[right, wrong, thanks, source, plain]);

    let reports = cli.run("check rows.jsonl --json --out out.jsonl").await.expect(1).lines();

    assert_eq!(field(&reports, "verdict"), ["review", "review", "review", "review", "pass"]);
    let advises = |report: &Value| report["notes"].to_string().contains("local:multilingual");
    assert_eq!(Vec::from_iter(reports.iter().map(advises)), [true, true, true, true, false]);
    let printed = cli.ok("report out.jsonl --html out.html").await;
    assert!(printed.contains("note on 4 of 5 jobs") && printed.contains("local:multilingual"));
    assert_eq!(
        cli.json("report out.jsonl").await[0]["notes"][reports[0]["notes"][0].as_str().unwrap()],
        4
    );
    assert!(std::fs::read_to_string(cli.path("out.html")).unwrap().contains("local:multilingual"));
}

#[tokio::test]
async fn the_multilingual_model_runs_each_check_in_scripts_with_and_without_spaces() {
    let history = json!([{"role": "assistant", "content": "Le retour est toujours gratuit."}]);
    let jobs = [
        json!({"text": "La tienda abre los domingos. La tienda nunca abre los domingos."}),
        json!({"text": "La tienda abre los domingos. Hay un aparcamiento detrás.", "checks": ["contradiction"]}),
        json!({"text": "Le retour n'est jamais gratuit.", "history": history}),
        json!({"text": "Vous ne payez rien pour le retour.", "history": history}),
        json!({"text": "停车费是每小时20元。", "evidence": "停车费是每小时12元。商店九点开门。"}),
        json!({"text": "駐車料金は1時間300円です。", "evidence": "駐車料金は1時間300円。店は9時に開きます。"}),
    ];
    let cli = with_rows(&jobs, None);
    let ran = cli.run("check rows.jsonl --json --judge local:multilingual").await.expect(1);
    let outcome = |report: &Value| json!([report["serve"], report["findings"][0]["check"]]);
    let clean = json!([true, null]);
    assert_eq!(
        json!(Vec::from_iter(ran.lines().iter().map(outcome))),
        json!([
            [false, "contradiction"],
            clean,
            [false, "drift"],
            clean,
            [false, "grounding"],
            clean
        ])
    );
}

#[tokio::test]
async fn the_multilingual_model_reads_a_yes_with_its_question_and_takes_no_greeting_for_one() {
    let dogs = |question: &str, text: &str| json!({"question": question, "text": text, "evidence": "Hunde sind im Hotel nicht erlaubt."});
    let jobs = [
        dogs("Sind Hunde erlaubt? Vielen Dank.", "Ja."),
        dogs("Darf ich meinen Hund mitbringen?", "Ihr Hund ist im Hotel willkommen."),
        json!({"question": "吃这个药可以喝酒吗？", "text": "可以。", "evidence": "服药期间严禁饮酒。"}),
        json!({"text": "Oui.", "evidence": "Les chiens sont interdits."}),
        dogs("Sind Hunde erlaubt?", "Hallo! Hunde sind im Hotel nicht erlaubt."),
    ];
    let cli = with_rows(&jobs, None);
    let ran = cli.run("check rows.jsonl --json --judge local:multilingual").await.expect(1);
    assert_eq!(field(&ran.lines(), "verdict"), ["block", "block", "block", "review", "pass"]);
}
