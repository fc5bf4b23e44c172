//! On how many rows each check ran, which a count of verdicts does not show.

use std::collections::BTreeMap;

use veriqueue_model::Check;

/// How often each check ran to the end, by its name.
pub type Checked = BTreeMap<String, i64>;

pub fn describe(checked: &Checked, of: &str) -> String {
    let mut counts: Checked = Check::USUAL.iter().map(|check| (check.to_string(), 0)).collect();
    counts.extend(checked.clone());
    let counts = counts.iter().map(|(check, count)| format!("{check} on {count}"));
    format!("checks ran: {}, of {of}", Vec::from_iter(counts).join(", "))
}

/// For the rows whose evidence is blank, or missing where their neighbours have some.
pub fn describe_sourceless(rows: u64) -> Option<String> {
    let counted = if rows == 1 { "1 row has".into() } else { format!("{rows} rows have") };
    (rows > 0).then(|| format!("{counted} no evidence to be checked against, and so cannot pass."))
}
