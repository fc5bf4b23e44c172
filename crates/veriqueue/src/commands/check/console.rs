//! What `check` prints: reports on stdout; notes, progress and the totals on stderr.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use veriqueue_corpus::{Note, Place};
use veriqueue_model::{Job, Reason, Repeat, Usage, Verdict};

use super::entry::Entry;
use super::totals::Totals;
use crate::render;

pub struct Console {
    json: bool,
    /// When reports go to a file, only what needs attention is shown.
    faults_only: bool,
    progress: ProgressBar,
    totals: Totals,
}

impl Console {
    pub fn new(json: bool, faults_only: bool) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let progress = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        Self { json, faults_only, progress, totals: Totals::default() }
    }

    pub fn notifier(&self) -> impl FnMut(Note) + Send + 'static {
        let progress = self.progress.clone();
        move |note| progress.suspend(|| eprintln!("{note}"))
    }

    pub fn report(&mut self, job: &Job, entry: &Entry, is_resumed: bool) -> io::Result<()> {
        let report = &entry.report;
        self.totals.add(report, is_resumed);
        if self.json {
            let is_bad_row = |reason| {
                matches!(reason, Reason::InvalidJob | Reason::TooLarge | Reason::IdConflict)
            };
            if let Some(error) = report.error.as_ref().filter(|error| is_bad_row(error.reason)) {
                self.progress.suspend(|| eprintln!("{}", render::harmless(&error.message)));
            }
            self.print(&entry.to_line())?;
        } else if !self.faults_only || !(is_resumed || report.verdict == Verdict::Pass) {
            self.print(&(render::headline(report) + &render::findings(job, report)))?;
        }
        self.show_progress();
        Ok(())
    }

    pub fn repeat(&mut self, place: &Place, job: &Job, how: Repeat) {
        self.totals.add_repeat();
        let id = render::harmless(&job.id);
        let kept = if how == Repeat::Relabelled {
            ", and the first row's metadata and columns were kept"
        } else {
            ""
        };
        self.progress.suspend(|| {
            eprintln!("{place}: repeats the row with the id `{id}`; checked once{kept}")
        });
        self.show_progress();
    }

    pub fn unpaid(&mut self, usage: &Usage) {
        self.totals.add_unpaid(usage);
    }

    fn print(&self, text: &str) -> io::Result<()> {
        self.progress.suspend(|| io::stdout().write_all(text.as_bytes()))
    }

    fn show_progress(&self) {
        // Before the first report, the line may be needed for a model's download.
        if self.totals.rows == 1 {
            self.progress.set_draw_target(ProgressDrawTarget::stderr());
        }
        if !self.progress.is_hidden() {
            self.progress.set_message(self.totals.to_string());
        }
    }

    pub fn finish(self, is_complete: bool) -> Totals {
        self.progress.finish_and_clear();
        if self.totals.rows > 0 {
            self.totals.remarks().for_each(|remark| eprintln!("{remark}"));
            eprintln!("{}{}", if is_complete { "" } else { "stopped after " }, self.totals);
        }
        self.totals
    }
}
