//! promptfoo's results, in which a test's variables hold its question and its sources.

use crate::adapter::Holds::*;
use crate::adapter::{Adapter, PageLayout};

pub static ADAPTER: Adapter = Adapter {
    name: "promptfoo",
    // `raw` is the prompt as it was sent.
    members: &[("vars", Variables), ("raw", Request), ("raw", Query)],
    pages: &[
        PageLayout { marks: &["evalId", "results"], path: "results.results" },
        PageLayout { marks: &["config", "results"], path: "results.results" },
    ],
    ..Adapter::EMPTY
};
