//! Ragas's samples. Their `reference` is the ideal answer, and so no source.

use crate::adapter::Adapter;
use crate::adapter::Holds::*;

pub static ADAPTER: Adapter = Adapter {
    name: "ragas",
    members: &[
        ("userinput", Request),
        ("userinput", Question),
        ("response", Answer),
        ("retrievedcontexts", Retrieved),
    ],
    members_if_chosen: &[("reference", Label), ("referencecontexts", Label)],
    ..Adapter::EMPTY
};
