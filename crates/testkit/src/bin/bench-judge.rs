//! The benchmark's judge. It finds every text clean without reading it, so that it takes as little
//! as it can of the CPU that the workers share with it.
//!
//! Usage: `bench-judge DELAY_MS CALLS_A_SECOND REFUSE_EVERY`, where 0 turns each off. It prints its
//! address, and `GET /counts` tells what it has seen.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use bytes::Bytes;
use serde_json::{Value, json};

const LONG_REQUEST_BYTES: usize = 10_000;

struct BenchJudge {
    delay: Duration,
    calls_a_second: f64,
    refuse_every: u64,
    clean: Bytes,
    /// For a full window, where the usual count of tokens would look like a prompt that was cut.
    clean_and_long: Bytes,
    refusal: Bytes,
    seen: Mutex<Seen>,
}

struct Seen {
    answered: u64,
    throttled: u64,
    in_flight: u64,
    peak_in_flight: u64,
    /// A token bucket that holds one second's calls.
    allowance: f64,
    refilled: Instant,
}

impl BenchJudge {
    /// The call's number, unless it is past the limit.
    fn admit(&self) -> Option<u64> {
        let mut seen = self.seen.lock().unwrap();
        let refill = std::mem::replace(&mut seen.refilled, Instant::now()).elapsed().as_secs_f64();
        seen.allowance = (seen.allowance + refill * self.calls_a_second).min(self.calls_a_second);
        if self.calls_a_second > 0.0 && seen.allowance < 1.0 {
            seen.throttled += 1;
            return None;
        }
        seen.allowance -= 1.0;
        seen.answered += 1;
        seen.in_flight += 1;
        seen.peak_in_flight = seen.peak_in_flight.max(seen.in_flight);
        Some(seen.answered)
    }
}

fn completion(message: Value, prompt_tokens: u32) -> Bytes {
    let choices = json!([{ "message": message, "finish_reason": "stop" }]);
    let usage = json!({ "prompt_tokens": prompt_tokens, "completion_tokens": 40 });
    json!({ "model": "bench", "choices": choices, "usage": usage }).to_string().into()
}

async fn answer(State(judge): State<Arc<BenchJudge>>, request: Bytes) -> impl IntoResponse {
    let clean =
        if request.len() > LONG_REQUEST_BYTES { &judge.clean_and_long } else { &judge.clean };
    // Thousands of calls wait below at once, so none keeps its body.
    drop(request);
    let kind = [(header::CONTENT_TYPE, "application/json")];
    let Some(number) = judge.admit() else {
        let error = r#"{"error": {"message": "Slow down.", "code": "rate_limit_exceeded"}}"#;
        return (StatusCode::TOO_MANY_REQUESTS, kind, Bytes::from(error));
    };
    if !judge.delay.is_zero() {
        tokio::time::sleep(judge.delay).await;
    }
    judge.seen.lock().unwrap().in_flight -= 1;
    let reply = if number.is_multiple_of(judge.refuse_every) { &judge.refusal } else { clean };
    (StatusCode::OK, kind, reply.clone())
}

async fn counts(State(judge): State<Arc<BenchJudge>>) -> Json<Value> {
    let Seen { answered, throttled, peak_in_flight, .. } = *judge.seen.lock().unwrap();
    Json(json!({ "answered": answered, "throttled": throttled, "peak_in_flight": peak_in_flight }))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let numbers: Vec<u64> =
        std::env::args().skip(1).map(|argument| argument.parse()).collect::<Result<_, _>>()?;
    let [delay_ms, calls_a_second, refuse_every] = numbers[..] else {
        return Err("usage: bench-judge DELAY_MS CALLS_A_SECOND REFUSE_EVERY".into());
    };
    let clean =
        json!({ "contradictions": [], "overall_consistency_score": 1, "summary": "Consistent." });
    let judge = BenchJudge {
        delay: Duration::from_millis(delay_ms),
        calls_a_second: calls_a_second as f64,
        refuse_every,
        clean: completion(json!({ "content": clean.to_string() }), 1400),
        clean_and_long: completion(json!({ "content": clean.to_string() }), 25_000),
        refusal: completion(json!({ "content": null, "refusal": "No." }), 1400),
        seen: Mutex::new(Seen {
            answered: 0,
            throttled: 0,
            in_flight: 0,
            peak_in_flight: 0,
            allowance: calls_a_second as f64,
            refilled: Instant::now(),
        }),
    };
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(16_384)?;
    println!("{}", listener.local_addr()?);
    let routes =
        Router::new().route("/v1/chat/completions", post(answer)).route("/counts", get(counts));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, routes.with_state(Arc::new(judge))).await?)
}
