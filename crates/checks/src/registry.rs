//! All the checks that can be named: the built-in ones, and those of the settings.

use std::collections::BTreeMap;

use veriqueue_model::Check;

use crate::built_in;
use crate::definition::Definition;
use crate::user_defined::OwnCheck;

/// These name other prompts and audit rows.
const RESERVED: [&str; 3] = ["regenerate", "rubric", "rule"];

#[derive(Clone)]
pub struct Registry(Vec<Definition>);

impl Registry {
    /// The error names the setting that is wrong.
    pub fn new(own: &BTreeMap<String, OwnCheck>) -> Result<Self, String> {
        let mut registry = Self::default();
        for (name, check) in own {
            let setting = format!("checks.{}", name.escape_debug());
            let name: Check = name.parse().map_err(|fault| format!("{setting}: {fault}"))?;
            if registry.get(name).is_ok() || RESERVED.contains(&name.as_str()) {
                return Err(format!("{setting}: veriqueue uses this name itself; choose another"));
            }
            registry.0.push(check.definition(name).map_err(|fault| format!("{setting}{fault}"))?);
        }
        Ok(registry)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Definition> {
        self.0.iter()
    }

    pub fn get(&self, name: Check) -> Result<&Definition, String> {
        self.iter().find(|check| check.name == name).ok_or_else(|| {
            let known = Vec::from_iter(self.iter().map(|check| check.name.as_str()));
            format!("`{name}` is not one of {}", known.join(", "))
        })
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self(built_in::definitions())
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter().map(|check| check.name)).finish()
    }
}
