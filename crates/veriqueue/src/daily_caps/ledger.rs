//! A small file with what one judge has cost this user's runs today. Runs share it under a lock.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::PathBuf;

use anyhow::Context;
use chrono::{NaiveDate, Utc};
use veriqueue_model::sha256_hex;

pub struct Ledger(PathBuf);

impl Ledger {
    pub fn open(judge: &str) -> anyhow::Result<Self> {
        let folder = state_home()?.join("veriqueue");
        std::fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
        // A model's name may hold any character.
        let ledger = Self(folder.join(format!("spent-{}", &sha256_hex(judge)[..16])));
        ledger.add(today(), 0.0, f64::INFINITY)?;
        Ok(ledger)
    }

    /// Adds `usd` to the day's sum, unless that would then be over `cap`. Says whether it fitted.
    pub fn add(&self, day: NaiveDate, usd: f64, cap: f64) -> anyhow::Result<bool> {
        self.add_under_lock(day, usd, cap).with_context(|| self.0.display().to_string())
    }

    fn add_under_lock(&self, day: NaiveDate, usd: f64, cap: f64) -> anyhow::Result<bool> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(&self.0)?;
        file.lock()?;
        let mut line = String::new();
        file.read_to_string(&mut line)?;
        let damaged = "it is damaged; delete it to count today from 0";
        let (kept_day, kept_usd) =
            if line.is_empty() { (day, 0.0) } else { parse(&line).context(damaged)? };
        // A call from before midnight gives no money back to the new day.
        let sum = match kept_day.cmp(&day) {
            std::cmp::Ordering::Less => usd,
            std::cmp::Ordering::Equal => kept_usd + usd,
            std::cmp::Ordering::Greater => kept_usd + usd.max(0.0),
        };
        if sum > cap {
            return Ok(false);
        }
        // The line has a fixed length, so one write replaces it whole.
        file.rewind()?;
        file.write_all(format!("{} {sum:24.12}\n", day.max(kept_day)).as_bytes())?;
        Ok(true)
    }
}

pub fn today() -> NaiveDate {
    Utc::now().date_naive()
}

fn state_home() -> anyhow::Result<PathBuf> {
    if let Some(folder) = std::env::var_os("XDG_STATE_HOME")
        && !folder.is_empty()
    {
        return Ok(folder.into());
    }
    let home = std::env::home_dir().context("there is no home folder; set XDG_STATE_HOME")?;
    Ok(home.join(".local/state"))
}

fn parse(line: &str) -> Option<(NaiveDate, f64)> {
    let (day, usd) = line.split_once(' ')?;
    let day = day.parse().ok()?;
    let usd: f64 = usd.trim().parse().ok()?;
    usd.is_finite().then_some((day, usd))
}
