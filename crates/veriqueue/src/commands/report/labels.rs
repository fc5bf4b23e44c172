//! Reads a spot check's sheet, however a spreadsheet has saved it.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, bail};
use veriqueue_corpus::{Format, TableRow, table_rows};
use veriqueue_eval::yes_or_no;
use veriqueue_model::sha256_hex;
use veriqueue_summary::{DrawPlan, SheetRow};

use crate::render::harmless;
use crate::sheet::unguarded;

/// How much of an unreadable answer its error repeats.
const SHOWN_CHARACTERS: usize = 40;

/// The labels, and the plan of the draw that they name.
pub fn read(path: &Path) -> anyhow::Result<(DrawPlan, Vec<SheetRow>)> {
    let name = harmless(&path.to_string_lossy());
    let not_a_sheet = || format!("{name} is no sheet that spot-check wrote");
    let file = File::open(path).with_context(|| name.clone())?;
    let format = match Format::of(path) {
        Some(Format::Workbook) => Format::Workbook,
        _ => Format::Csv,
    };
    let mut labels = Vec::new();
    for row in table_rows(&name, file, format).with_context(not_a_sheet)? {
        let row = if labels.is_empty() { row.with_context(not_a_sheet)? } else { row? };
        let ticket = row
            .cell("draw")
            .with_context(|| format!("{}: it lacks the column `draw`", not_a_sheet()))?;
        let is_withdrawn =
            row.cell("faulty").is_some_and(|cell| cell.eq_ignore_ascii_case("withdraw"));
        let value = |column| unguarded(row.cell(column).unwrap_or_default());
        labels.push(SheetRow {
            place: row.place.to_string(),
            ticket: ticket.into(),
            batch: value("batch").into(),
            id: value("id").into(),
            text_sha256: sha256_hex(value("text")),
            is_withdrawn,
            is_faulty: if is_withdrawn { None } else { answer(&row)? },
            labelled_by: row.cell("labelled_by").unwrap_or_default().into(),
        });
    }
    let plan = labels.first().and_then(|first| DrawPlan::of_ticket(&first.ticket));
    Ok((plan.with_context(not_a_sheet)?, labels))
}

fn answer(row: &TableRow) -> anyhow::Result<Option<bool>> {
    let answer = row.cell("faulty").unwrap_or_default().to_lowercase();
    match yes_or_no(&answer) {
        Some(is_faulty) => Ok(Some(is_faulty)),
        None if answer.is_empty() => Ok(None),
        None => {
            let start = harmless(&answer.chars().take(SHOWN_CHARACTERS).collect::<String>());
            bail!(
                "{}: `faulty` is `{start}`; write yes, no or withdraw, or leave it empty",
                row.place
            )
        }
    }
}
