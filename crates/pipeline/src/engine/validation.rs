//! Checks the settings as a whole, and names the first that cannot be used.

use veriqueue_checks::Registry;
use veriqueue_providers::{JudgeSettings, Price};

use crate::judge_name::JudgeName;
use crate::settings::{EngineSettings, Profile, SettingsError};

pub(super) fn validate(settings: &EngineSettings) -> Result<(), SettingsError> {
    if let Some(judge) = &settings.judge {
        JudgeName::parse(judge)?;
    }
    for (name, judge) in &settings.judges {
        let parsed_name =
            JudgeName::parse(name).map_err(|error| SettingsError(format!("judges: {error}")))?;
        validate_judge(&parsed_name, judge)
            .map_err(|fault| SettingsError(format!("judges.{name:?}.{fault}")))?;
    }
    for (name, profile) in &settings.profiles {
        validate_profile(profile, &settings.checks)
            .map_err(|fault| SettingsError(format!("profiles.{name}.{fault}")))?;
        for judge in profile.judges() {
            JudgeName::parse(judge)
                .map_err(|error| SettingsError(format!("profiles.{name}: {error}")))?;
        }
    }
    Ok(())
}

fn validate_judge(parsed_name: &JudgeName, judge: &JudgeSettings) -> Result<(), &'static str> {
    if let JudgeName::Hosted(_, model) = parsed_name
        && judge.daily_usd.is_some()
        && judge.price.or(Price::listed(model)).is_none()
    {
        return Err("daily_usd needs a price, and none is known; set `price` beside it");
    }
    judge.validate()
}

fn validate_profile(profile: &Profile, checks: &Registry) -> Result<(), String> {
    profile.validate()?;
    for check in profile.checks.iter().flatten() {
        checks.get(*check).map_err(|fault| format!("checks: {fault}"))?;
    }
    for example in &profile.examples {
        checks.get(example.check).map_err(|fault| format!("examples: {fault}"))?;
    }
    Ok(())
}
