//! Keeps a label that producers choose from growing without end.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Mutex;

const MAX_VALUES: usize = 50;
const MAX_BYTES: usize = 100;

/// The first values seen keep their names, and all later ones are `other`.
#[derive(Debug, Default)]
pub struct BoundedLabel {
    known: Mutex<HashSet<String>>,
}

impl BoundedLabel {
    pub fn admit(&self, value: Option<&str>) -> Cow<'static, str> {
        let Some(value) = value.filter(|value| !value.is_empty()) else { return "none".into() };
        let mut known = self.known.lock().expect("nothing panics under this lock");
        let has_room = known.len() < MAX_VALUES && value.len() <= MAX_BYTES;
        if known.contains(value)
            || (has_room && !value.contains(char::is_control) && known.insert(value.into()))
        {
            value.to_owned().into()
        } else {
            "other".into()
        }
    }
}

impl FromIterator<String> for BoundedLabel {
    fn from_iter<Values: IntoIterator<Item = String>>(values: Values) -> Self {
        Self { known: Mutex::new(values.into_iter().collect()) }
    }
}
