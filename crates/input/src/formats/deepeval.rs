//! DeepEval's test cases. Their `context` is the ideal source, and yields to the retrieved one.

use crate::adapter::Adapter;
use crate::adapter::Holds::*;

pub static ADAPTER: Adapter = Adapter {
    name: "deepeval",
    members: &[
        ("actualoutput", Answer),
        ("turns", Request),
        ("retrievalcontext", Retrieved),
        ("toolscalled", Calls),
        ("mcptoolscalled", Calls),
        ("mcpresourcescalled", Calls),
        ("additionalmetadata", Extras),
    ],
    members_if_chosen: &[
        ("expectedoutput", Label),
        ("expectedoutcome", Label),
        ("scenario", Label),
    ],
    ..Adapter::EMPTY
};
