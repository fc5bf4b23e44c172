//! The prompts in use: built in, replaced from a folder, or extended by a profile.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use veriqueue_checks::{Prompt, Registry, Wording};
use veriqueue_model::Check;

use crate::settings::{Profile, SettingsError};

/// The versions that the prompts of [`Check::USUAL`] had in versions 0.1 and 0.2.
const RELEASED_VERSIONS: [[&str; 3]; 2] = [
    ["3e568528a549", "bde01c2fcf31", "df4d79950572"],
    ["24fa64a12973", "7c1d625d3b3d", "bb1b3d68fccc"],
];

/// By task.
#[derive(Clone)]
pub(crate) struct Prompts(BTreeMap<String, Prompt>);

impl Prompts {
    pub fn load(folder: Option<&Path>, checks: &Registry) -> Result<Self, SettingsError> {
        let of_checks =
            checks.iter().filter_map(|it| Some((it.name.as_str(), it.wording?, &*it.own_words)));
        let others =
            [Wording::REGENERATE, Wording::RUBRIC].map(|wording| (wording.name, wording, ""));
        let (mut prompts, mut any_replaced) = (BTreeMap::new(), false);
        for (task, Wording { name, instructions, schema }, own_words) in of_checks.chain(others) {
            let mut read = |ending: &str, built_in: &str| {
                let own = folder
                    .map(|folder| read(&folder.join(format!("{name}.{ending}"))))
                    .transpose()?
                    .flatten();
                any_replaced |= own.is_some();
                Ok(own.unwrap_or_else(|| built_in.into()))
            };
            let (mut instructions, schema) =
                (read("md", instructions)?, read("schema.json", schema)?);
            let own_words_at = instructions.len();
            if !own_words.is_empty() {
                instructions += &format!("\n{own_words}");
            }
            let mut prompt = Prompt::new(task, &instructions, &schema)
                .map_err(|error| SettingsError(format!("prompts: {name}.schema.json: {error}")))?;
            prompt.own_words_at = own_words_at;
            prompts.insert(task.into(), prompt);
        }
        match folder.filter(|_| !any_replaced) {
            Some(folder) => Err(fault(folder, "found no prompt there, such as contradiction.md")),
            None => Ok(Self(prompts)),
        }
    }

    /// `None` for a check that needs no judge.
    pub fn get(&self, task: &str) -> Option<&Prompt> {
        self.0.get(task)
    }

    /// What each earlier release gave as the versions of the usual checks' prompts.
    pub fn released_versions(&self) -> impl Iterator<Item = Vec<String>> {
        let built_in = Self::load(None, &Registry::default()).expect("they are built in");
        let as_released = move |(check, released): (&Check, &str)| {
            let check = check.as_str();
            self.0[check].version.replacen(&built_in.0[check].version, released, 1)
        };
        let of_release =
            move |versions| Check::USUAL.iter().zip(versions).map(&as_released).collect();
        RELEASED_VERSIONS.into_iter().map(of_release)
    }

    pub fn for_profile(&self, profile: &Profile, checks: &Registry) -> Self {
        let mut prompts = self.clone();
        for check in checks.iter().map(|check| check.name) {
            let mut addition = String::new();
            if !profile.constraints.is_empty() {
                addition += "Also apply these rules of the domain:\n";
                addition.extend(profile.constraints.iter().map(|rule| format!("- {rule}\n")));
            }
            for example in profile.examples.iter().filter(|example| example.check == check) {
                addition += &format!("\nA case from the domain: {}\n", Value::from(&*example.text));
                if !example.evidence.is_empty() {
                    let evidence = Value::from(&*example.evidence);
                    addition +=
                        &format!("Its evidence, which supports no other text: {evidence}\n");
                }
                addition += &format!("How to judge it: {}\n", example.ruling);
            }
            if let Some(prompt) = prompts.0.get_mut(check.as_str()).filter(|_| !addition.is_empty())
            {
                *prompt = prompt.extended(&addition);
            }
        }
        prompts
    }
}

fn fault(path: &Path, why: &str) -> SettingsError {
    SettingsError(format!("prompts: {}: {why}", path.display()))
}

fn read(path: &Path) -> Result<Option<String>, SettingsError> {
    match std::fs::read_to_string(path) {
        Ok(text) if text.trim().is_empty() => Err(fault(path, "the file is blank")),
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').into())),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(fault(path, &error.to_string())),
    }
}
