//! One request on its way to an answer: validating each reply, and deciding whether to ask again.
//! Nothing here does I/O.

use veriqueue_checks::{Assessment, Flaw, FlawKind, Prompt};
use veriqueue_model::{CacheKey, CallRecord, CallResult, Check, Failure, Reason, Usage};
use veriqueue_providers::{Caching, Finish, Query, Repair};

use crate::client::JudgeClient;
use crate::outcome::Delay;
use crate::settings::Retries;
use crate::supervisor::ReplyOrigin;

/// Enough of a bad reply for the judge to see its mistake, without overflowing the window.
const MAX_ECHO_BYTES: usize = 6000;

/// The factor by which the output cap grows after a reply is cut off. It is large because a
/// reasoning model can spend a whole cap before it writes anything.
const CAP_GROWTH: u32 = 4;

/// Why a request has no answer.
#[derive(Debug, Clone)]
pub(crate) enum Stop {
    Dead(Failure),
    /// The request overflowed the model's window. The provider may state its limit, in tokens.
    TooLong {
        material_bytes: usize,
        stated_limit: Option<usize>,
    },
    /// It may be asked again later.
    Wait(Delay),
}

impl From<Delay> for Stop {
    fn from(delay: Delay) -> Self {
        Self::Wait(delay)
    }
}

impl Stop {
    pub fn dead(reason: Reason, prompt: &Prompt, message: impl std::fmt::Display) -> Self {
        Self::Dead(Failure::new(reason, format!("{}: {message}", prompt.task)))
    }

    /// Of several stops, the one with the highest number decides what becomes of the run. One that
    /// stops every job ranks above a death, and a death above a fault that is worth a retry.
    pub fn gravity(&self) -> u8 {
        match self {
            Self::Wait(Delay::Deferred) => 0,
            Self::TooLong { .. } => 1,
            Self::Wait(Delay::Unavailable(_)) => 2,
            Self::Dead(_) => 3,
            Self::Wait(Delay::Outage(_) | Delay::Paused(_)) => 4,
            Self::Wait(Delay::Halted) => 5,
        }
    }

    /// The failure of a request that will not be made again.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Dead(failure) => failure,
            Self::TooLong { .. } => {
                Failure::new(Reason::TooLarge, "the job does not fit the model's window")
            }
            Self::Wait(delay) => {
                let message =
                    delay.outage().map_or("the call was not admitted", |outage| &outage.message);
                Failure::new(Reason::JudgeUnavailable, message)
            }
        }
    }
}

/// One request, with the state that it keeps from one call to the next.
pub(crate) struct Ask<'a> {
    pub client: &'a JudgeClient,
    pub prompt: &'a Prompt,
    shape: Option<Check>,
    material: String,
    pub output_cap: usize,
    /// The tokens of a usual reply, for estimates.
    pub usual_output: u64,
    pub caching: Caching,
    pub retries: Retries,
    /// The hash of the text that is judged, for the audit.
    pub text_sha256: String,
    /// Known once the judge is prepared.
    pub cache_key: Option<CacheKey>,
    /// Calls so far, whatever came of them.
    pub attempts: u32,
    /// The usage of its calls, until the check's run takes it over.
    pub usage: Usage,
    repair: Option<Repair>,
    repairs: u32,
    cut_offs: u32,
}

/// What came back for an [`Ask`].
pub(crate) struct Reply {
    pub finish: Finish,
    pub record: CallRecord,
    pub origin: ReplyOrigin,
    /// The provider's label for a refusal.
    pub category: Option<String>,
}

impl Reply {
    /// A reply that was valid before.
    pub fn kept(record: CallRecord, origin: ReplyOrigin) -> Self {
        Self { finish: Finish::Complete, record, origin, category: None }
    }

    fn with_category(&self, message: &str) -> String {
        match &self.category {
            Some(category) => format!("{message} ({category})"),
            None => message.into(),
        }
    }
}

/// What follows from a reply.
pub(crate) enum NextAction<T> {
    Answer(T),
    Again,
    Stop(Stop),
}

impl<'a> Ask<'a> {
    pub fn new(
        client: &'a JudgeClient,
        prompt: &'a Prompt,
        shape: Option<Check>,
        mut material: String,
    ) -> Self {
        material.shrink_to_fit();
        Self {
            output_cap: client.judge.window().output_cap(),
            usual_output: 0,
            caching: Caching::default(),
            retries: Retries::default(),
            text_sha256: String::new(),
            cache_key: None,
            attempts: 0,
            usage: Usage::default(),
            repair: None,
            repairs: 0,
            cut_offs: 0,
            client,
            prompt,
            shape,
            material,
        }
    }

    pub fn query(&self) -> Query<'_> {
        let Self { prompt, shape, output_cap, caching, .. } = self;
        let settings = &self.client.judge.settings;
        Query {
            prompt,
            shape: *shape,
            material: &self.material,
            repair: self.repair.as_ref(),
            output_cap: *output_cap,
            // A reply with more room takes longer, and one that is given up on is billed too.
            timeout: settings.timeout.saturating_mul(CAP_GROWTH.saturating_pow(self.cut_offs)),
            effort: settings.effort.as_deref(),
            caching: *caching,
        }
    }

    pub fn follows_a_bad_reply(&self) -> bool {
        self.repairs + self.cut_offs > 0
    }

    /// Validates a reply, and writes the result in its record. `read` gets the reply's JSON, once
    /// that fits the schema.
    pub fn take_reply<T>(
        &mut self,
        reply: &mut Reply,
        read: impl FnOnce(&str) -> Result<T, Flaw>,
    ) -> NextAction<T> {
        let is_new = matches!(reply.origin, ReplyOrigin::Call { .. } | ReplyOrigin::Batch { .. });
        let next_action = match self.validate(reply, read) {
            Ok(answer) => {
                let record = &mut reply.record;
                if is_new {
                    record.result = CallResult::Valid;
                    self.client.replied_validly();
                }
                record.errors.clear();
                let text = record.reply.as_deref().unwrap_or_default();
                let is_reusable = !self.client.is_local() || Assessment::is_reusable(text);
                record.cache_key = if is_reusable { self.cache_key } else { None };
                NextAction::Answer(answer)
            }
            Err(flaw) if is_new => self.take_bad_reply(reply, flaw),
            // A stored reply may fail today's validation. The judge is then asked, and this origin
            // keeps the stored reply out of the audit.
            Err(_) => {
                reply.origin = ReplyOrigin::Earlier;
                return NextAction::Again;
            }
        };
        self.usage.add(&reply.record);
        next_action
    }

    fn validate<T>(
        &self,
        reply: &Reply,
        read: impl FnOnce(&str) -> Result<T, Flaw>,
    ) -> Result<T, Flaw> {
        if reply.finish != Finish::Complete {
            let error = reply.with_category("the provider marked the reply as malformed");
            return Err(Flaw::new(FlawKind::NotJson, error));
        }
        let text = reply.record.reply.as_deref().unwrap_or_default();
        // The local judge answers with scores, and not in the schema of a prompt.
        if self.client.is_local() {
            return read(text);
        }
        read(&self.prompt.answer_in(text)?)
    }

    fn take_bad_reply<T>(&mut self, reply: &mut Reply, flaw: Flaw) -> NextAction<T> {
        let record = &mut reply.record;
        match reply.finish {
            Finish::Refused => {
                record.result = CallResult::Refused;
                self.give_up(Reason::Refused, &reply.with_category("the model declined to answer"))
            }
            Finish::CutOff => {
                record.result = CallResult::CutOff;
                record.errors =
                    vec![format!("the reply stopped at the limit of {} tokens", self.output_cap)];
                self.raise_output_cap()
            }
            _ => {
                let text = record.reply.as_deref().unwrap_or_default();
                let next_action = self.ask_for_repair(text, &flaw, record.tokens.input);
                record.result = CallResult::Invalid;
                record.errors = flaw.errors;
                next_action
            }
        }
    }

    fn give_up<T>(&self, reason: Reason, message: &str) -> NextAction<T> {
        NextAction::Stop(Stop::dead(reason, self.prompt, message))
    }

    fn raise_output_cap<T>(&mut self) -> NextAction<T> {
        if self.cut_offs == self.retries.cut_off {
            return self.give_up(Reason::InvalidReply, "the reply is cut off");
        }
        self.cut_offs += 1;
        self.output_cap = self.output_cap.saturating_mul(CAP_GROWTH as usize);
        NextAction::Again
    }

    fn ask_for_repair<T>(&mut self, reply: &str, flaw: &Flaw, input_tokens: u64) -> NextAction<T> {
        let allowed = match (self.shape, flaw.kind) {
            (
                Some(Check::GROUNDING),
                FlawKind::Label | FlawKind::Incomplete | FlawKind::Inconsistent,
            ) => self.retries.ask_again,
            (Some(Check::GROUNDING), _) => 0,
            _ => self.retries.repair,
        };
        if self.repairs >= allowed {
            return self.give_up(Reason::InvalidReply, &format!("the reply {}", flaw.kind));
        }
        self.repairs += 1;
        let head = |text: &str| text[..text.floor_char_boundary(MAX_ECHO_BYTES)].to_owned();
        let errors = head(&serde_json::Value::from(flaw.errors.clone()).to_string());
        self.repair = Some(Repair {
            least_input: self.repair.as_ref().map_or(input_tokens, |first| first.least_input),
            // Some providers refuse a blank turn.
            reply: if reply.trim().is_empty() { "(nothing)".into() } else { head(reply) },
            complaint: format!(
                "That reply {}. The errors: {errors}\nAnswer again in full, with one JSON object and \
                 nothing else. Keep every finding that is real.",
                flaw.kind
            ),
        });
        NextAction::Again
    }
}
