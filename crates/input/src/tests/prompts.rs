//! Passages in a prompt are documents, and reasoning is no part of an answer.

use serde_json::{Value, json};
use veriqueue_model::SourceKind;

use super::common::{ASKED, SAID, SOURCE, assistant, job, sources, user};

fn system(words: &str) -> Value {
    json!({"role": "system", "content": words})
}

#[test]
fn a_marked_passage_is_a_document_in_a_system_prompt_a_users_turn_or_a_question() {
    for prompt in [
        format!("Be brief.\nContext:\n{SOURCE}"),
        format!("## Documents\n{SOURCE}"),
        format!("<context>\n{SOURCE}"),
        format!(
            "Use the following pieces of context to answer.\n{SOURCE}\n\nQuestion: {ASKED}\nAnswer:"
        ),
        format!("Be brief. <timetable>{SOURCE}</timetable> {ASKED}"),
        format!("<context>\n<source id=\"1\">{SOURCE}</source>\n</context>\n\n{ASKED}"),
        format!("Answer from this.\n\"\"\"{SOURCE}\"\"\"\n{ASKED}"),
        format!("Here is our policy:\n{SOURCE}\n\n{ASKED}"),
        format!("Summarize: {SOURCE}"),
        json!({"question": ASKED, "context": SOURCE}).to_string(),
        format!("Context:\n{SOURCE}\n\nChat history:\nHuman: {ASKED}\nAI: {SAID}"),
        format!("Question: {ASKED}\nThought: {SAID}\nAction: eta\nObservation: {SOURCE}\nThought:"),
        format!("Here you are:\n```\n{SOURCE}\n```\n{ASKED}"),
    ] {
        for row in [
            json!({"messages": [system(&prompt), user(ASKED), assistant(SAID)]}),
            json!({"messages": [user(&*prompt), assistant(SAID)]}),
            json!({"request": {"system": prompt, "messages": [user(ASKED)]}, "response": SAID}),
            json!({"system": prompt, "answer": SAID}),
            json!({"question": prompt, "text": SAID}),
            json!({"prompt": prompt, "completion": SAID}),
        ] {
            let job = job(row.clone());
            assert_eq!(sources(&job), [SOURCE], "{row}");
            assert!(!json!(job.evidence).to_string().contains(SAID), "{row}");
        }
    }
}

#[test]
fn a_passage_with_no_mark_is_a_document_unless_it_could_be_the_users_own_claim() {
    let passage = "The ferry takes 3 days. The cabins are free.";
    for prompt in [format!("{passage}\n\n{ASKED}"), format!("{ASKED} {passage}")] {
        let alone = job(json!({"messages": [user(&*prompt), assistant(SAID)]}));
        assert_eq!((sources(&alone), alone.question.as_deref()), (vec![passage], Some(ASKED)));
        let with_tool =
            job(json!({"messages": [user(&*prompt), ["tool", SOURCE], assistant(SAID)]}));
        assert_eq!(sources(&with_tool), [SOURCE]);
    }
}

#[test]
fn an_earlier_answer_that_the_user_quotes_is_no_document() {
    let quoting = user(format!("You said:\n\n> {SAID}\n\nAre you sure?"));
    let job = job(json!({"messages": [user(ASKED), assistant(SAID), quoting, assistant(SAID)]}));
    assert!(!job.has_retrieval());
}

#[test]
fn instructions_and_a_users_own_words_are_sources_but_no_retrieval() {
    for asked in [
        "Context: I work nights at the harbour.\nWhat should I eat?",
        "Hello,\n\nThe parcel came on Monday. The box was wet.\n\nWhat now?",
        "Answer in this format:\n```json\n{\"days\": 1}\n```",
        "I am Odile. My train is late. What now?",
        "Why does this fail?\n```python\nx = 1 / 0\n```",
    ] {
        let rules = "Be brief, and cite your sources. The desk closes at six. <rules>Never guess at a date.</rules>";
        let job = job(json!({"messages": [system(rules), user(asked), assistant(SAID)]}));
        let kinds =
            Vec::from_iter(job.evidence().iter().map(|source| (source.kind, &*source.text)));
        assert_eq!(kinds, [(SourceKind::Instructions, rules), (SourceKind::User, asked)]);
    }
}

#[test]
fn a_users_words_alone_are_a_source_only_if_an_answer_could_conflict_with_them() {
    for (asked, is_source) in
        [("Hi", false), (ASKED, false), ("I cannot eat nuts.", true), ("A table for 4?", true)]
    {
        assert_eq!(
            job(json!({"messages": [user(asked), assistant(SAID)]})).evidence.is_some(),
            is_source,
            "{asked}"
        );
    }
}

#[test]
fn reasoning_is_dropped_wherever_it_is_marked() {
    for written in [
        format!("<think>Five?</think>\n{SAID}"),
        format!("Five?\n</think>\n\n{SAID}"),
        format!("{SAID}<reasoning>Five?</reasoning>"),
        format!("[THINK]Five?[/THINK]{SAID}"),
        format!(
            "<details type=\"reasoning\" done=\"true\">\n<summary>Thought</summary>\n> Five?\n</details>\n{SAID}"
        ),
        format!(
            "<|channel|>analysis<|message|>Five?<|end|><|start|>assistant<|channel|>final<|message|>{SAID}<|return|>"
        ),
        format!("Thinking...\nFive?\n...done thinking.\n\n{SAID}"),
        format!("<|START_THINKING|>Five?<|END_THINKING|>{SAID}"),
        format!("```thinking\nFive?\n```\n{SAID}"),
        format!("Thought: Five?\nFinal Answer: {SAID}"),
    ] {
        for row in [
            json!({"text": written}),
            json!({"response": written}),
            json!({"messages": [user("Hi"), assistant(&*written), user(ASKED), assistant(&*written)]}),
        ] {
            let job = job(row.clone());
            assert_eq!(job.text, SAID, "{row}");
            assert!(!json!(job).to_string().contains("Five"), "{row}");
        }
    }
}

#[test]
fn an_answer_that_only_speaks_of_such_marks_is_left_whole() {
    for text in [
        "Wrap it in `<think>` and `</think>`.",
        "The tag <think> opens it.",
        "Action: restart the router.",
    ] {
        assert_eq!(job(json!({"text": text})).text, text);
    }
}
