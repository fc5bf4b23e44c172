//! A scripted stand-in for hosted judges. It listens on loopback and speaks the OpenAI, Anthropic
//! and Gemini formats, so one script serves all three.
//!
//! ```no_run
//! # use veriqueue_testkit::{ScriptedReply, ScriptedJudge};
//! # async fn example() {
//! let judge = ScriptedJudge::start(|call| match call.number {
//!     1 => ScriptedReply::throttled(1),
//!     _ if call.text().contains("$6") => call.faulty(),
//!     _ => call.clean(),
//! })
//! .await;
//! // Run veriqueue with `judge.env()` and `--judge openai:any`.
//! judge.wait_for_calls(2).await;
//! # }
//! ```

mod batches;
mod cache;
mod call;
#[cfg(feature = "database")]
mod database;
mod provider;
mod reply;
mod server;

pub use batches::{Batches, Step};
pub use call::Call;
#[cfg(feature = "database")]
pub use database::TestDatabase;
pub use provider::{Provider, Usage};
pub use reply::{Gate, ScriptedReply};
pub use server::{KEY, ScriptedJudge};
