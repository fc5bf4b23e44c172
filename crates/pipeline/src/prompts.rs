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
        let mut loader = Loader { folder, has_replaced: false };
        let mut prompts = BTreeMap::new();
        for check in checks.iter() {
            if let Some(wording) = check.wording {
                let task = check.name.as_str();
                prompts.insert(task.into(), loader.prompt(task, wording, &check.own_words)?);
            }
        }
        for wording in [Wording::REGENERATE, Wording::RUBRIC] {
            prompts.insert(wording.name.into(), loader.prompt(wording.name, wording, "")?);
        }
        if let Some(folder) = folder
            && !loader.has_replaced
        {
            return Err(fault(folder, "found no prompt there, such as contradiction.md"));
        }
        Ok(Self(prompts))
    }

    /// `None` for a check that needs no judge.
    pub fn get(&self, task: &str) -> Option<&Prompt> {
        self.0.get(task)
    }

    /// What each earlier release gave as the versions of the usual checks' prompts.
    pub fn released_versions(&self) -> Vec<Vec<String>> {
        let built_in = Self::load(None, &Registry::default()).expect("they are built in");
        let mut releases = Vec::new();
        for released_versions in RELEASED_VERSIONS {
            let mut versions = Vec::new();
            for (check, released) in Check::USUAL.iter().zip(released_versions) {
                let current = &self.0[check.as_str()].version;
                let built_in_part = &built_in.0[check.as_str()].version;
                versions.push(current.replacen(built_in_part, released, 1));
            }
            releases.push(versions);
        }
        releases
    }

    /// The same prompts, with the profile's constraints and examples at the end of each check's.
    pub fn for_profile(&self, profile: &Profile, checks: &Registry) -> Self {
        let mut prompts = self.clone();
        for check in checks.iter() {
            let addition = addition(profile, check.name);
            if !addition.is_empty()
                && let Some(prompt) = prompts.0.get_mut(check.name.as_str())
            {
                *prompt = prompt.extended(&addition);
            }
        }
        prompts
    }
}

/// What a profile adds to the instructions of one check.
fn addition(profile: &Profile, check: Check) -> String {
    let mut addition = String::new();
    if !profile.constraints.is_empty() {
        addition += "Also apply these rules of the domain:\n";
        addition.extend(profile.constraints.iter().map(|rule| format!("- {rule}\n")));
    }
    for example in profile.examples.iter().filter(|example| example.check == check) {
        addition += &format!("\nA case from the domain: {}\n", Value::from(&*example.text));
        if !example.evidence.is_empty() {
            let evidence = Value::from(&*example.evidence);
            addition += &format!("Its evidence, which supports no other text: {evidence}\n");
        }
        addition += &format!("How to judge it: {}\n", example.ruling);
    }
    addition
}

/// Makes prompts of the built-in files, or of those in the user's folder that replace them.
struct Loader<'a> {
    folder: Option<&'a Path>,
    has_replaced: bool,
}

impl Loader<'_> {
    fn prompt(
        &mut self,
        task: &str,
        wording: Wording,
        own_words: &str,
    ) -> Result<Prompt, SettingsError> {
        let name = wording.name;
        let mut instructions = self.file(&format!("{name}.md"), wording.instructions)?;
        let schema = self.file(&format!("{name}.schema.json"), wording.schema)?;
        let own_words_at = instructions.len();
        if !own_words.is_empty() {
            instructions += &format!("\n{own_words}");
        }
        let mut prompt = Prompt::new(task, &instructions, &schema)
            .map_err(|error| SettingsError(format!("prompts: {name}.schema.json: {error}")))?;
        prompt.own_words_at = own_words_at;
        Ok(prompt)
    }

    fn file(&mut self, name: &str, built_in: &str) -> Result<String, SettingsError> {
        if let Some(folder) = self.folder
            && let Some(replacement) = read(&folder.join(name))?
        {
            self.has_replaced = true;
            return Ok(replacement);
        }
        Ok(built_in.into())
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
