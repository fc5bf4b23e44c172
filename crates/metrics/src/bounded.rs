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
    /// The label to use for `value`.
    pub fn admit(&self, value: Option<&str>) -> Cow<'static, str> {
        let Some(value) = value.filter(|value| !value.is_empty()) else { return "none".into() };
        let mut known = self.known.lock().expect("nothing panics under this lock");
        if !known.contains(value) {
            let is_usable = value.len() <= MAX_BYTES && !value.contains(char::is_control);
            if !is_usable || known.len() >= MAX_VALUES {
                return "other".into();
            }
            known.insert(value.into());
        }
        value.to_owned().into()
    }
}

impl FromIterator<String> for BoundedLabel {
    fn from_iter<Values: IntoIterator<Item = String>>(values: Values) -> Self {
        Self { known: Mutex::new(values.into_iter().collect()) }
    }
}
