//! Reads a producer's message: where it came from, and the job in its body.

use serde_json::{Map, Value};
use veriqueue_broker::{Body, Envelope, Queue};
use veriqueue_input::{Reader, inflate, job_or_remains};
use veriqueue_model::{Failure, Job, Priority, Reason, Rejection};
use veriqueue_store::{Arrival, ReplyTo};

/// How a message came to this worker.
pub struct Route {
    queue: Queue,
    envelope: Envelope,
}

impl Route {
    pub fn new(queue: Queue, mut envelope: Envelope) -> Self {
        // On any other queue, the headers are those of a producer's own delay queue.
        if queue != Queue::Returned {
            envelope.death = None;
        }
        Self { queue, envelope }
    }

    /// The queue that the message was published to.
    fn origin(&self) -> &str {
        self.envelope.death.as_ref().map_or(self.queue.name(), |death| &death.queue)
    }

    pub fn priority(&self) -> Priority {
        if self.origin() == Queue::Interactive.name() {
            Priority::Interactive
        } else {
            Priority::Bulk
        }
    }

    /// Why the broker gave up on the message, if it did.
    pub fn failure(&self) -> Option<Failure> {
        let why = &self.envelope.death.as_ref()?.reason;
        let reason = if why == "expired" { Reason::Expired } else { Reason::Poison };
        Some(Failure::new(reason, format!("the broker dead-lettered the message ({why})")))
    }

    pub fn arrival(&self, body: Body, reader: &Reader) -> Arrival {
        let (bytes, mut job) = unpack_and_read(body.bytes, body.is_gzip, reader);
        if let Err(rejection) = &mut job
            && (body.has_task_header || is_celery_task(&bytes, rejection))
        {
            rejection.failure.message =
                "this is a Celery task message; publish the job itself, as one JSON object".into();
        }
        if let Some(job) = job_or_remains(&mut job) {
            job.priority = self.priority();
        }
        let mut arrival = Arrival::new(bytes, job);
        arrival.place = Some(self.origin().into());
        arrival.traceparent = self.envelope.traceparent.clone();
        arrival.repeated = self.envelope.redelivered;
        arrival.reply_to = self
            .envelope
            .reply_to
            .clone()
            .map(|queue| ReplyTo { queue, correlation_id: self.envelope.correlation_id.clone() });
        arrival
    }
}

/// The bytes to keep, unpacked if they could be, and the job in them.
fn unpack_and_read(
    mut bytes: Vec<u8>,
    is_gzip: bool,
    reader: &Reader,
) -> (Vec<u8>, Result<Job, Rejection>) {
    if is_gzip {
        match inflate(&bytes, reader.limits.job_bytes) {
            Ok(unpacked) => bytes = unpacked,
            Err(rejection) => return (bytes, Err(rejection)),
        }
    }
    let job = reader.message(&bytes);
    (bytes, job)
}

/// Celery's first protocol names the task in the body. Its second sends a list of arguments.
fn is_celery_task(body: &[u8], rejection: &Rejection) -> bool {
    type Arguments = (Vec<Value>, Map<String, Value>, Map<String, Value>);
    let names_task =
        |job: &Job| job.ignored.contains_key("task") && job.ignored.contains_key("args");
    rejection.remains.as_deref().is_some_and(names_task)
        || serde_json::from_slice::<Arguments>(body).is_ok()
}
