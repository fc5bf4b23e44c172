//! `eval`, the golden set, and the local judge as `eval` sees it. None of them needs a server.

mod golden;
mod local;
mod scoring;

use std::process::Output;

use serde_json::Value;
use tempfile::TempDir;
use veriqueue_testkit::ScriptedJudge;

/// A folder to run `eval` in.
struct Desk(TempDir);

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Desk {
    fn with_rows(rows: &[Value]) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("rows.jsonl", &rows.iter().map(|row| format!("{row}\n")).collect::<String>());
        desk
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    /// With no stand-in, the judge is the local one.
    async fn eval(&self, judge: Option<&ScriptedJudge>, arguments: &str) -> Ran {
        let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_veriqueue"));
        command.args(["eval", "rows.jsonl"]).args(arguments.split_whitespace());
        command.current_dir(&self.0).env_remove("VERIQUEUE_CONFIG").env("VERIQUEUE_JUDGE", "local");
        if let Some(judge) = judge {
            command.envs(judge.env()).env("VERIQUEUE_JUDGE", "openai:scripted");
        }
        let Output { status, stdout, stderr } = command.kill_on_drop(true).output().await.unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: status.code().unwrap(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
