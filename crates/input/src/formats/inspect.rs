//! Inspect's logs, saved as JSON. A sample's messages and reply are in OpenAI's manner.

use crate::adapter::{Adapter, Holds, PageLayout};

pub static ADAPTER: Adapter = Adapter {
    name: "inspect",
    members: &[("messages", Holds::Messages)],
    pages: &[PageLayout { marks: &["eval", "samples"], path: "samples" }],
    ..Adapter::EMPTY
};
