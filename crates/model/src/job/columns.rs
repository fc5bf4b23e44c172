//! A job's labels by name, to group jobs by.

use serde_json::Value;

use super::Job;

impl Job {
    /// The value of one of its own labels, of another column, or of a path such as `metadata.model`.
    /// A name's letter case, and spaces around a name or a value, do not count.
    pub fn column(&self, name: &str) -> Option<String> {
        let is =
            |other: &str, name: &str| other.trim().to_lowercase() == name.trim().to_lowercase();
        let other = |name| match name {
            "metadata" => self.metadata.as_ref(),
            _ => self
                .ignored
                .get(name)
                .or_else(|| Some(self.ignored.iter().find(|(key, _)| is(key, name))?.1)),
        };
        let along_path = || {
            let (column, path) = name.split_once('.')?;
            let column = other(column)?;
            column
                .get(path)
                .or_else(|| path.split('.').try_fold(column, |value, key| value.get(key)))
        };
        let value = match other(name).or_else(along_path) {
            Some(Value::Null) => return None,
            Some(Value::String(text)) => text,
            Some(value) => return Some(value.to_string()),
            None => self.labels().into_iter().find(|(label, _)| is(label, name))?.1?,
        };
        Some(value.trim().into())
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
