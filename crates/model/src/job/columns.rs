//! A job's labels by name, to group jobs by.

use serde_json::Value;

use super::Job;

impl Job {
    /// The value of one of its own labels, of another column, or of a path such as `metadata.model`.
    /// A name's letter case, and spaces around a name or a value, do not count.
    pub fn column(&self, name: &str) -> Option<String> {
        let text = match self.json_column(name).or_else(|| self.value_at_path(name)) {
            Some(Value::Null) => return None,
            Some(Value::String(text)) => text,
            Some(value) => return Some(value.to_string()),
            None => self.label(name)?,
        };
        Some(text.trim().into())
    }

    /// The names that [`Self::column`] has a value for.
    pub fn columns(&self) -> impl Iterator<Item = String> {
        let labels =
            self.labels().into_iter().filter_map(|(name, value)| value.map(|_| name.into()));
        let metadata = self.metadata.as_ref().and_then(Value::as_object).into_iter().flatten();
        labels
            .chain(self.ignored.keys().cloned())
            .chain(metadata.map(|(key, _)| format!("metadata.{key}")))
    }

    /// The metadata, or one of the columns that no check reads.
    fn json_column(&self, name: &str) -> Option<&Value> {
        if name == "metadata" {
            return self.metadata.as_ref();
        }
        if let Some(value) = self.ignored.get(name) {
            return Some(value);
        }
        let (_, value) = self.ignored.iter().find(|(key, _)| is_same_name(key, name))?;
        Some(value)
    }

    fn value_at_path(&self, path: &str) -> Option<&Value> {
        let (name, rest) = path.split_once('.')?;
        let column = self.json_column(name)?;
        // A key may itself hold dots.
        column.get(rest).or_else(|| rest.split('.').try_fold(column, |value, key| value.get(key)))
    }

    fn label(&self, name: &str) -> Option<&str> {
        let (_, value) = self.labels().into_iter().find(|(label, _)| is_same_name(label, name))?;
        value
    }

    fn labels(&self) -> [(&'static str, Option<&str>); 6] {
        [
            ("batch", Some(&self.batch)),
            ("content_type", self.content_type.as_deref()),
            ("generation_id", self.generation_id.as_deref()),
            ("owner", self.owner.as_deref()),
            ("profile", self.profile.as_deref()),
            ("stakes", self.stakes.map(|stakes| stakes.as_str())),
        ]
    }
}

fn is_same_name(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}
