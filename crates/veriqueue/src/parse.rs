//! Parsers for the values of arguments that several commands take.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use veriqueue_model::JobKey;

/// Reads a time, a date, or an age such as `2h`.
pub fn parse_time(text: &str) -> Result<DateTime<Utc>, &'static str> {
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    if let Ok(date) = text.parse::<NaiveDate>() {
        return Ok(date.and_time(NaiveTime::MIN).and_utc());
    }
    time_ago(text).ok_or("give an age such as 2h, a date, or a time such as 2030-01-31T18:00:00Z")
}

fn time_ago(text: &str) -> Option<DateTime<Utc>> {
    let age = humantime::parse_duration(text).ok()?;
    Utc::now().checked_sub_signed(chrono::Duration::from_std(age).ok()?)
}

pub fn parse_budget(text: &str) -> Result<f64, &'static str> {
    match text.trim_start_matches('$').parse::<f64>() {
        Ok(usd) if usd.is_finite() && usd >= 0.0 => Ok(usd),
        _ => Err("give an amount of US dollars, such as 25 or 0.50"),
    }
}

pub fn parse_batch(name: &str) -> Result<String, String> {
    JobKey::validate_name(name).map_err(|fault| format!("the name {fault}"))?;
    Ok(name.into())
}

/// `5%` or `5`, as a fraction.
pub fn parse_share(text: &str) -> Result<f64, &'static str> {
    let percent = match text.trim_end_matches('%').parse::<f64>() {
        Ok(percent) if (0.0..=100.0).contains(&percent) => percent,
        _ => return Err("give a percentage, such as 5%"),
    };
    // The settings give shares as fractions, so a bare 0.5 may be meant either way.
    if percent > 0.0 && percent < 1.0 && !text.ends_with('%') {
        return Err("a number under 1 needs the % sign; write 0.5% or 50%, for example");
    }
    Ok(percent / 100.0)
}
