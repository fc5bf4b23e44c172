//! What `check` prints: reports on stdout; notes, progress and the totals on stderr.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use veriqueue_corpus::{Note, Place};
use veriqueue_model::{Job, Repeat, Usage, Verdict};

use super::entry::Entry;
use super::totals::RowTotals;
use crate::render;

/// Which reports are printed, and how.
#[derive(Clone, Copy, PartialEq)]
pub enum Printing {
    Json,
    Everything,
    /// When reports go to a file, only what needs attention is shown.
    NewFaults,
}

pub struct Console {
    printing: Printing,
    progress: ProgressBar,
    totals: RowTotals,
}

impl Console {
    pub fn new(printing: Printing) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let progress = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        Self { printing, progress, totals: RowTotals::default() }
    }

    pub fn notifier(&self) -> impl FnMut(Note) + Send + 'static {
        let progress = self.progress.clone();
        move |note| progress.suspend(|| eprintln!("{note}"))
    }

    pub fn report(&mut self, job: &Job, entry: &Entry, is_resumed: bool) -> io::Result<()> {
        let report = &entry.report;
        self.totals.add(report, is_resumed);
        let is_new_fault = !is_resumed && report.verdict != Verdict::Pass;
        if self.printing == Printing::Json {
            if let Some(error) = entry.bad_row_error() {
                self.progress.suspend(|| eprintln!("{}", render::harmless(&error.message)));
            }
            self.print(&entry.to_line())?;
        } else if self.printing == Printing::Everything || is_new_fault {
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

    pub fn finish(self, is_complete: bool) -> RowTotals {
        self.progress.finish_and_clear();
        if self.totals.rows > 0 {
            for remark in self.totals.remarks() {
                eprintln!("{remark}");
            }
            eprintln!("{}{}", if is_complete { "" } else { "stopped after " }, self.totals);
        }
        self.totals
    }
}
