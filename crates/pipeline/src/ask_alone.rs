//! One request that belongs to no run, such as a probe, asked until it is answered.

use veriqueue_checks::Flaw;

use crate::ask::{Ask, NextAction, Stop};
use crate::call::Caller;

pub(crate) async fn ask_alone<T>(
    caller: &Caller<'_>,
    mut ask: Ask<'_>,
    mut read: impl FnMut(&str) -> Result<T, Flaw>,
) -> Result<T, Stop> {
    loop {
        let mut reply = caller.fetch(&mut ask).await?;
        let next_action = ask.take_reply(&mut reply, &mut read);
        caller.record(reply.record, reply.origin).await;
        match next_action {
            NextAction::Answer(answer) => return Ok(answer),
            NextAction::Stop(stop) => return Err(stop),
            NextAction::Again => {}
        }
    }
}
