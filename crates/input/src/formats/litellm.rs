//! LiteLLM's spend logs and its standard logging payload, which have a row for each call.

use crate::adapter::Adapter;
use crate::adapter::Holds::*;

pub static ADAPTER: Adapter = Adapter {
    name: "litellm",
    members: &[
        ("proxyserverrequest", Request),
        ("modelparameters", Extras),
        ("providerspecificfields", Extras),
    ],
    logs_each_call: |row| row["call_type"].is_string(),
    ..Adapter::EMPTY
};
