//! Folders that are named as Hive names them, such as `dt=2030-01-31`, are columns of the rows below.

use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use veriqueue_input::{Condition, Filter};
use veriqueue_model::{JOB_FIELDS, Job};

/// What Hive, Spark and Arrow write for a null.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The columns that one file's folders name.
pub(crate) struct Partition(Map<String, Value>);

impl Partition {
    pub fn of(file: &Path) -> Self {
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let mut columns = Map::new();
        for folder in file.parent().into_iter().flatten() {
            let folder = folder.to_string_lossy();
            if let Some((name, value)) = folder.split_once('=')
                && !name.is_empty()
            {
                let value = if value == NULL { Value::Null } else { decoded(value).into() };
                columns.insert(decoded(name), value);
            }
        }
        Self(columns)
    }

    /// Takes out the conditions of `--where` that are about these columns, and so about whole files.
    pub fn take_conditions(&self, conditions: &mut Vec<Condition>) -> Vec<Condition> {
        let is_own = |condition: &mut Condition| {
            self.0.keys().any(|name| name.eq_ignore_ascii_case(&condition.column))
        };
        conditions.extract_if(.., is_own).collect()
    }

    pub fn meets(&self, conditions: &[Condition]) -> bool {
        Filter::of(&Value::Object(self.0.clone()), conditions).keeps(conditions)
    }

    /// A row's own column wins. A folder only labels a job, and never changes its key or its checks.
    pub fn label(&self, job: &mut Job) {
        for (name, value) in &self.0 {
            let Some(text) = value.as_str() else { continue };
            let label = match name.as_str() {
                "content_type" => &mut job.content_type,
                "generation_id" => &mut job.generation_id,
                "owner" => &mut job.owner,
                field if JOB_FIELDS.contains(&field) => {
                    job.ignored.entry(format!("{field} (unused)")).or_insert(text.into());
                    continue;
                }
                _ => {
                    job.ignored.entry(name).or_insert(text.into());
                    continue;
                }
            };
            label.get_or_insert(text.into());
        }
    }
}
