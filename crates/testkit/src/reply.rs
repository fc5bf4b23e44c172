//! What a script answers, and when.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

/// One answer. It is put into the format that the call came in.
#[derive(Debug, Clone)]
pub struct ScriptedReply {
    pub(crate) content: ReplyContent,
    /// Input and output.
    pub(crate) tokens: Option<[u64; 2]>,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) delay: Duration,
    pub(crate) gate: Option<Gate>,
}

#[derive(Debug, Clone)]
pub(crate) enum ReplyContent {
    Text(String),
    CutOff(String),
    Refusal,
    Error { status: u16, message: String },
    Throttled { seconds: u64 },
    OutOfCredit,
    TooLong,
    Raw { status: u16, body: String },
    Trickle,
}

impl ScriptedReply {
    fn new(content: ReplyContent) -> Self {
        Self { content, tokens: None, headers: Vec::new(), delay: Duration::ZERO, gate: None }
    }

    /// The model writes `text` and stops.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(ReplyContent::Text(text.into()))
    }

    pub fn json(reply: &Value) -> Self {
        Self::text(reply.to_string())
    }

    /// The model writes `text` and reaches its token limit.
    pub fn cut_off(text: impl Into<String>) -> Self {
        Self::new(ReplyContent::CutOff(text.into()))
    }

    pub fn refusal() -> Self {
        Self::new(ReplyContent::Refusal)
    }

    /// An error in the vendor's own envelope.
    pub fn error(status: u16, message: impl Into<String>) -> Self {
        Self::new(ReplyContent::Error { status, message: message.into() })
    }

    /// A 429 that asks for a wait, in the way that the vendor asks.
    pub fn throttled(seconds: u64) -> Self {
        Self::new(ReplyContent::Throttled { seconds })
    }

    pub fn out_of_credit() -> Self {
        Self::new(ReplyContent::OutOfCredit)
    }

    /// The vendor's error for a prompt past the model's context.
    pub fn too_long() -> Self {
        Self::new(ReplyContent::TooLong)
    }

    /// Exactly this status and body, whatever the format of the call.
    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self::new(ReplyContent::Raw { status, body: body.to_string() })
    }

    /// Never answers.
    pub fn hang() -> Self {
        Self::text("").held_by(&Gate::default())
    }

    /// Sends 200, then a space now and then, for ever.
    pub fn trickle() -> Self {
        Self::new(ReplyContent::Trickle)
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn held_by(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// The usage to report, in place of a quarter of the bytes.
    pub fn tokens(self, input: u64, output: u64) -> Self {
        Self { tokens: Some([input, output]), ..self }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// Holds replies back until it is opened. Clones are the same gate.
#[derive(Debug, Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub(crate) async fn passed(&self) {
        self.0.subscribe().wait_for(|open| *open).await.expect("this gate is the sender");
    }
}
