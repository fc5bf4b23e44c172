//! The Python client, installed as a user would.

use serde_json::json;
use tokio::process::Command;
use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use super::site::Site;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[tokio::test]
async fn the_python_client_installs_and_works_against_the_server() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let python = async |arguments: &[&str]| {
        let mut command = Command::new("python3");
        command.args(arguments).current_dir(site.path("")).env("PYTHONPATH", "installed");
        command.envs([
            ("VERIQUEUE_URL", &*site.url),
            ("VERIQUEUE_TOKEN", &site.token),
            ("no_proxy", "*"),
        ]);
        site.spawn(command).wait().await.expect(0).stdout
    };
    let source = format!("{ROOT}/clients/python");
    python(&[
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-build-isolation",
        "--target",
        "installed",
        &source,
    ])
    .await;
    assert!(site.path("installed/veriqueue/py.typed").exists());

    let readme = std::fs::read_to_string(format!("{source}/README.md")).unwrap();
    let example = readme.split_once("```python").unwrap().1.split_once("```").unwrap().0;
    assert!(python(&["-c", example]).await.contains("returns {'rate': 0.0"));
    python(&[&format!("{ROOT}/tests/server/use_client.py")]).await;
    site.event("batch.done", 2).await;
}

#[tokio::test]
async fn the_python_client_offers_a_mended_text_until_a_person_decides() {
    let judge = ScriptedJudge::start(|call| match (call.check(), call.text()) {
        ("regenerate", text) if text.contains("$6") => {
            ScriptedReply::json(&json!({"revised_text": "It is free."}))
        }
        (_, text) if text.contains('$') => call.faulty(),
        _ => call.clean(),
    });
    let profile = "profiles.default = { remedy = 'regenerate', generator = 'openai:writer' }";
    let site = Site::judged_by(judge.await, profile, "").await;
    let _worker = site.worker("").await;
    let shown = async |id: &str, text: &str| {
        let script = "import sys, veriqueue; _, id, text = sys.argv; \
                      print(veriqueue.Client().gate(text, id=id).text_to_show(text))";
        let mut command = Command::new("python3");
        command
            .args(["-B", "-c", script, id, text])
            .env("PYTHONPATH", format!("{ROOT}/clients/python"));
        command.envs([
            ("VERIQUEUE_URL", &*site.url),
            ("VERIQUEUE_TOKEN", &site.token),
            ("no_proxy", "*"),
        ]);
        site.spawn(command).wait().await.expect(0).stdout.trim().to_owned()
    };
    assert_eq!(shown("clean", "Tea is hot.").await, "Tea is hot.");
    assert_eq!(shown("hopeless", "It is free. It is $7.").await, "None");
    let faulty = "It is free. It is $6.";
    assert_eq!(shown("mended", faulty).await, "It is free.");
    site.ok("review approve mended").await;
    assert_eq!(shown("mended", faulty).await, faulty);
    site.ok("review reject mended --revision 2").await;
    assert_eq!(shown("mended", faulty).await, "None");
}
