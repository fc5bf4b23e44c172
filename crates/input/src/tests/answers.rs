//! No part of an answer goes unread.

use serde_json::{Value, json};

use super::common::{ASKED, SAID, assistant, job, rows, user};
use super::parse;

fn after_a_greeting(last: Value) -> Value {
    json!({"messages": [user("Hi"), assistant("Hello!"), user(ASKED), last]})
}

#[test]
fn the_answer_is_found_wherever_the_row_keeps_it() {
    let open = json!([user("Hi"), assistant("Hello!"), user(ASKED)]);
    let parts = json!([{"type": "text", "text": SAID}]);
    for row in [
        after_a_greeting(json!({"role": "assistant_response", "content": SAID})),
        after_a_greeting(json!({"role": "final_output", "content": SAID})),
        after_a_greeting(json!({"role": "assistant", "content": "", "parts": parts})),
        after_a_greeting(json!({"role": "assistant", "content": SAID, "parts": parts})),
        after_a_greeting(
            json!({"role": "assistant", "content": "", "audio": {"transcript": SAID}}),
        ),
        after_a_greeting(assistant(json!([{"type": "output_audio", "transcript": SAID}]))),
        after_a_greeting(assistant(json!([{"type": "code", "code": SAID}]))),
        json!({"messages": open, "output": SAID}),
        json!({"body": {"messages": open, "output": SAID}}),
        json!({"object": "response", "text": {"format": {"type": "text"}}, "output": [assistant(parts.clone())]}),
    ] {
        assert_eq!(job(row.clone()).text, SAID, "{row}");
    }
}

#[test]
fn a_response_hides_nothing_that_the_assistant_said_before_it() {
    let whole = format!("{SAID}\n\nBye.");
    for (last, response) in
        [(assistant("Bye."), "Bye."), (json!(["tool", "3"]), "Bye."), (assistant("Bye."), &whole)]
    {
        let row = json!({"messages": [user(ASKED), assistant(SAID), last], "response": response});
        assert_eq!(job(row).text, whole);
    }
}

#[test]
fn a_row_with_two_possible_answers_is_refused_until_one_is_chosen() {
    let open = json!([user("Hi"), assistant("Hello!"), user(ASKED)]);
    let closed = json!([user("Hi"), assistant("Hello!")]);
    let choices = json!([{"message": assistant(SAID)}, {"message": assistant("Soon.")}]);
    for (row, advice, map, text) in [
        (
            json!({"messages": open, "model_said": SAID}),
            "`model_said`, `messages`",
            "text=model_said",
            SAID,
        ),
        (
            json!({"messages": open, "completion": "9"}),
            "--map messages=messages",
            "messages=messages",
            "Hello!",
        ),
        (json!({"turns": closed, "response": SAID}), "could each be", "text=response", SAID),
        (json!({"messages": closed, "output": SAID}), "could each be", "text=output", SAID),
        (json!({"choices": choices}), "--map text=choices.0", "text=choices.0", SAID),
        (
            json!({"response": {"body": {"choices": choices}}}),
            "=response.body.choices.0",
            "text=response.body.choices.1",
            "Soon.",
        ),
        (
            after_a_greeting(json!({"role": "llm_output", "content": SAID})),
            "has a role that",
            "text=messages.-1.content",
            SAID,
        ),
    ] {
        assert!(rows(&row, &[], false).remove(0).unwrap_err().contains(advice), "{row}");
        assert!(parse(&row.to_string()).is_err(), "{row}");
        assert_eq!(rows(&row, &[map], false).remove(0).unwrap().text, text);
    }
}

#[test]
fn a_history_may_pair_each_question_with_its_answer() {
    for name in ["history", "chat_history"] {
        for pair in
            [json!(["Which tool?", "Soon."]), json!({"human": "Which tool?", "ai": "Soon."})]
        {
            let job = job(json!({"answer": SAID, name: [pair]}));
            assert_eq!(json!(job.history), json!([user("Which tool?"), assistant("Soon.")]));
        }
    }
}
