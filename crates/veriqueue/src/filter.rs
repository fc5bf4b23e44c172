//! The options that choose finished jobs.

use veriqueue_model::{Check, Severity};
use veriqueue_store::{EndedAs, JobFilter};

#[derive(clap::Args)]
pub struct JobFilterArgs {
    /// Only the jobs that ended so: any of pass, warn, review, block, dead and cancelled
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    verdict: Vec<EndedAs>,
    /// Only the jobs with a finding of this check
    #[arg(long, value_name = "NAME")]
    check: Option<Check>,
    /// Only the jobs whose worst finding, or that check's worst, is minor, major or critical
    #[arg(long, value_name = "LEVEL")]
    severity: Option<Severity>,
}

impl JobFilterArgs {
    pub fn within(self, batch: Option<&str>) -> JobFilter {
        let Self { verdict, check, severity } = self;
        JobFilter { verdict, check, severity, ..JobFilter::of_batch(batch) }
    }
}
