//! Numbers and times as the pages word them.

use chrono::{DateTime, Utc};
use veriqueue_model::{Check, Finding, Report};

pub trait Count {
    /// With thousands set apart.
    fn grouped(&self) -> String;

    /// Such as `1 letter` or `4,000 letters`.
    fn of(&self, noun: &str) -> String {
        let count = self.grouped();
        format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
    }
}

macro_rules! counts {
    ($($number:ty),*) => {$(
        impl Count for $number {
            fn grouped(&self) -> String {
                let mut digits = self.to_string();
// A comma goes before every third digit from the right.
                for place in (1..digits.len()).rev().skip(2).step_by(3) {
                    digits.insert(place, ',');
                }
                digits
            }
        }
    )*};
}
counts!(i64, u32, u64, usize);

pub trait Dollars {
    fn dollars(&self) -> String;
}

impl Dollars for f64 {
    fn dollars(&self) -> String {
        veriqueue_summary::words::dollars(*self)
    }
}

impl Dollars for Option<f64> {
    fn dollars(&self) -> String {
        self.map_or("unknown".into(), |usd| usd.dollars())
    }
}

pub trait Moment {
    fn stamp(&self) -> String;
    fn ago(&self) -> String;
}

impl Moment for DateTime<Utc> {
    fn stamp(&self) -> String {
        self.format("%Y-%m-%d %H:%M:%S UTC").to_string()
    }

    fn ago(&self) -> String {
        format!("{} ago", span((Utc::now() - self).as_seconds_f64()))
    }
}

/// A length of time in its one most telling unit.
pub fn span(seconds: f64) -> String {
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds >= 1.5 * size).unwrap_or((1.0, "s"));
    format!("{:.0} {unit}", seconds.max(0.0) / size)
}

/// The start of a long text, which a page should not have to carry whole.
pub fn excerpt(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.into(),
    }
}

/// The first of the most severe findings, of one check if it is named.
pub fn worst_finding<'a>(report: &'a Report, check: Option<&Check>) -> Option<&'a Finding> {
    let findings =
        report.findings.iter().filter(|finding| check.is_none_or(|check| finding.check == *check));
    findings.rev().max_by_key(|finding| finding.severity)
}

#[cfg(test)]
mod tests {
    use super::Count;

    #[test]
    fn counts_are_grouped_and_agree_with_their_noun() {
        let shown = [0_u64, 1, 999, 4000, 1_234_567].map(|count| count.of("job"));
        assert_eq!(shown, ["0 jobs", "1 job", "999 jobs", "4,000 jobs", "1,234,567 jobs"]);
    }
}
