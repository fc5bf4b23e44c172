//! `eval`, the golden set, and the local judge as `eval` sees it. None of them needs a server.

mod bounds;
mod golden;
mod local;
mod scoring;

use serde_json::Value;
use veriqueue_testkit::ScriptedJudge;

use crate::support::Cli;

/// A folder with `rows.jsonl`. With no stand-in, the judge is the local one.
fn with_rows(rows: &[Value], judge: Option<&ScriptedJudge>) -> Cli {
    let mut cli = Cli::new();
    cli.write_jobs("rows.jsonl", rows);
    if let Some(judge) = judge {
        cli.use_judge(judge);
    }
    cli
}

/// The run that `eval --json` prints as it exits with `code`.
async fn scored(cli: &Cli, arguments: &str, code: i32) -> Value {
    cli.run(&format!("eval rows.jsonl --json {arguments}")).await.expect(code).lines().remove(0)
}
