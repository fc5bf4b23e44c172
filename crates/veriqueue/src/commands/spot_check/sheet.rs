//! The sheet in which people label the drawn texts.

use std::fs::File;
use std::path::Path;

use veriqueue_model::{Job, Origin, SourceKind};
use veriqueue_summary::Drawn;

use crate::sheet::Sheet;

const COLUMNS: [&str; 8] =
    ["batch", "id", "conversation", "text", "sources", "faulty", "labelled_by", "draw"];

/// No verdict and no finding is in the sheet, since either would sway its reader.
pub fn write(texts: &[Drawn], path: &Path) -> std::io::Result<()> {
    let mut sheet = Sheet::new(File::create_new(path)?, COLUMNS)?;
    for Drawn { batch, id, job, ticket, .. } in texts.iter().cloned() {
        let job = job.unwrap_or_default();
        let conversation = conversation(&job);
        let sources = sources(&job);
        let faulty = String::new();
        let labelled_by = String::new();
        sheet.add_row([batch, id, conversation, job.text, sources, faulty, labelled_by, ticket])?;
    }
    sheet.finish()
}

fn conversation(job: &Job) -> String {
    let mut lines = Vec::new();
    for turn in job.history.iter().flatten() {
        let is_spoken = turn.role == "user" || turn.is_assistant();
        if is_spoken && !turn.content.trim().is_empty() {
            lines.push(format!("{}: {}", turn.role, turn.content));
        }
    }
    if let Some(question) = &job.question {
        let line = format!("user: {question}");
        if lines.last() != Some(&line) {
            lines.push(line);
        }
    }
    lines.join("\n\n")
}

/// The instructions come last, so that a cell that is cut short keeps what was retrieved.
fn sources(job: &Job) -> String {
    let mut sources =
        Vec::from_iter(job.evidence().iter().filter(|source| source.kind != SourceKind::User));
    sources.sort_by_key(|source| !source.is_retrieved());
    let described =
        sources.iter().map(|source| format!("[{}] {}", Origin::of(source), source.text));
    Vec::from_iter(described).join("\n\n")
}
