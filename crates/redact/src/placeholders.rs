//! Gives each value its placeholder. They are numbered in the order in which they are met, so a
//! placeholder tells nothing of its value, and a job gets the same ones on every run.

use std::collections::{HashMap, HashSet};

use regex::{Captures, Regex};

use crate::pattern::regex;
use crate::rule::Rule;

pub(crate) struct Placeholders {
    /// Finds a placeholder, even if a model has changed or dropped its brackets.
    pattern: Regex,
    /// The names, such as `EMAIL_1`, that the job itself holds. They stand for nothing.
    literal: HashSet<String>,
    last_numbers: HashMap<String, usize>,
    by_identity: HashMap<String, String>,
    /// By name. A value that is only in a prompt's example is not here, and is never put back.
    values: HashMap<String, String>,
}

impl Placeholders {
    pub fn new(rules: &[Rule], whole_job: &str) -> Self {
        let labels: Vec<_> = rules.iter().map(|rule| rule.kind.label()).collect();
        let name = format!("((?:{})_[0-9]+)", labels.join("|"));
        let pattern = regex(&format!(r"<{name}>|&lt;{name}&gt;|\[{name}\]|{name}"));
        let literal =
            pattern.captures_iter(whole_job).map(|found| name_in(&found).to_owned()).collect();
        Self {
            pattern,
            literal,
            last_numbers: HashMap::new(),
            by_identity: HashMap::new(),
            values: HashMap::new(),
        }
    }

    /// The name, such as `EMAIL_1`, of the value with this identity.
    pub fn name_for(&mut self, label: &str, identity: String) -> String {
        let next_name = || loop {
            let number = self.last_numbers.entry(label.into()).or_default();
            *number += 1;
            let name = format!("{label}_{number}");
            if !self.literal.contains(&name) {
                return name;
            }
        };
        self.by_identity.entry(identity).or_insert_with(next_name).clone()
    }

    pub fn remember(&mut self, name: &str, value: impl FnOnce() -> String) {
        self.values.entry(name.into()).or_insert_with(value);
    }

    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.values.values()
    }

    pub fn names_in<'t>(&self, text: &'t str) -> Vec<&'t str> {
        self.pattern.captures_iter(text).map(|found| name_in(&found)).collect()
    }

    /// Whether a model made the name up.
    pub fn is_unknown(&self, name: &str) -> bool {
        !self.values.contains_key(name) && !self.literal.contains(name)
    }

    /// Puts the values back. `spelling` may give one for a name, in place of the first that was met.
    pub fn fill(&self, text: &str, mut spelling: impl FnMut(&str) -> Option<String>) -> String {
        let value = |found: &Captures| {
            let name = name_in(found);
            let value = spelling(name).or_else(|| self.values.get(name).cloned());
            value.unwrap_or_else(|| found[0].into())
        };
        self.pattern.replace_all(text, value).into_owned()
    }
}

fn name_in<'t>(found: &Captures<'t>) -> &'t str {
    found.iter().skip(1).flatten().next().expect("each alternative has a group").as_str()
}
