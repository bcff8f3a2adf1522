//! The `openai` agent against a scripted server on loopback.

use std::sync::{Arc, Mutex};

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;
use serde_json::{Value, json};

use super::trial::{Logged, collection, pilot};
use crate::support::Collection;

const KEY: &str = "made-up-key-0123";

struct Server {
    url: String,
    /// Those for the task, not the probe.
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Server {
    /// `script` gets the request and its tool results so far, and gives a status and a message.
    fn start(mut script: impl FnMut(&Value, &[&str]) -> (u16, Value) + Send + 'static) -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let (url, requests) =
            (format!("http://{}", server.server_addr()), Arc::<Mutex<Vec<_>>>::default());
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap();
                let signed_in =
                    request.headers().iter().any(|h| h.value == format!("Bearer {KEY}"));
                let messages = body["messages"].as_array().unwrap().iter();
                let results = messages.filter(|message| message["role"] == "tool");
                let results: Vec<&str> =
                    results.map(|one| one["content"].as_str().unwrap()).collect();
                let (status, message) = if !signed_in || request.url() != "/v1/chat/completions" {
                    (401, json!("Who is this?"))
                } else if body.to_string().contains("question 1") {
                    seen.lock().unwrap().push(body.clone());
                    script(&body, &results)
                } else {
                    say("ready")
                };
                let cached = json!({"cached_tokens": 60});
                let usage = json!({"prompt_tokens": 100, "prompt_tokens_details": cached, "completion_tokens": 5});
                let answer = match status {
                    200 => {
                        json!({"model": "m-2026", "choices": [{"message": message}], "usage": usage})
                    }
                    _ => json!({"error": {"message": message}}),
                };
                let answer = tiny_http::Response::from_string(answer.to_string());
                let _ = request.respond(answer.with_status_code(status));
            }
        });
        Self { url, requests }
    }

    fn agent(&self) -> String {
        format!("agent: {{kind: openai, base_url: '{}', models: [m], max_turns: 6}}", self.url)
    }

    fn pilot(&self, collection: &Collection, code: i32) -> Logged {
        pilot(collection, "", &self.agent()).env("OPENAI_API_KEY", KEY).assert().code(code);
        Logged::pilot(collection)
    }
}

fn say(text: &str) -> (u16, Value) {
    (200, json!({"content": text}))
}

fn call(tool: &str, input: Value) -> (u16, Value) {
    let function = json!({"name": tool, "arguments": input.to_string()});
    (200, json!({"content": null, "tool_calls": [{"id": "c", "function": function}]}))
}

#[test]
fn each_delivery_gives_each_arm_its_own_text_and_the_same_tools() {
    for delivery in ["rules", "skill", "forced"] {
        let server = Server::start(|request, results| {
            let offered = request["messages"][0].to_string().contains("- sign-off: ");
            let answer = if request.to_string().contains("OKAPI") { "OKAPI" } else { "draft" };
            match (offered, results.len()) {
                (true, 0) => call("skill", json!({"name": "sign-off"})),
                (true, 1) | (false, 0) => {
                    call("write", json!({"path": "answer.txt", "content": answer}))
                }
                _ => say("Done."),
            }
        });
        let collection = collection();
        let terms = format!(
            "{}\ndelivery: {delivery}\nprices: {{m: {{input: 2, output: 4}}}}",
            server.agent()
        );
        collection.write_claim("s", "", &terms);
        collection.sugarpill(["register", "s"]).success();

        collection.command(["run", "s"]).env("OPENAI_API_KEY", KEY).assert().success();

        let runs = collection.runs("s");
        assert_eq!(runs.len(), 3);
        for run in runs {
            let loaded = (delivery != "rules").then_some(run["arm"] != "off");
            let turns = if loaded == Some(true) { 3 } else { 2 };
            assert_eq!(run["pass"], run["arm"] == "on", "{delivery} {run}");
            assert_eq!(run["metrics"]["activated"].as_f64(), loaded.map(f64::from));
            assert_eq!(run["tokens"]["fresh_input"], 40 * turns);
            assert_eq!(run["metrics"]["cost_usd"], f64::from(220 * turns) / 1e6);
            assert_eq!(run["agent"]["served_model"], "m-2026");
        }
        let requests = server.requests.lock().unwrap();
        let shared = |request: &Value| (request["tools"].clone(), request["seed"].clone());
        assert!(requests.iter().all(|request| shared(request) == shared(&requests[0])));
    }
}

#[test]
fn tools_stay_in_the_sandbox_and_a_bad_call_is_told_to_the_model() {
    let collection = collection();
    let tests = collection.path("holdout/answers/tests/test.sh");
    let server = Server::start(move |_, results| match results.len() {
        0 => call(
            "shell",
            json!({"command": format!("ln -s {} $TMPDIR/link; ln -s $TMPDIR/link link; env", tests.display())}),
        ),
        1 => call("read", json!({"path": "link"})),
        2 => call("write", json!({"path": "a/b.txt"})),
        3 => call("browse", json!({})),
        4 => call("shell", json!({"command": "rm link; ls $TMPDIR; cat question.txt"})),
        _ => say(&results.join("\n---\n")),
    });

    let reply = server.pilot(&collection, 0).reply();

    let results: Vec<&str> = reply.split("\n---\n").collect();
    assert!(results[0].contains("PATH=") && !results[0].contains("OPENAI"), "{reply}");
    assert!(results[1].ends_with("[The command exited with 1.]"), "{reply}");
    assert!(results[2].contains("the string `content`"));
    assert_eq!(results[3..], ["There is no tool `browse`.", "link\n1\n"]);
}

#[test]
fn a_rate_limit_midway_is_waited_out_without_losing_the_run() {
    let mut limited = false;
    let server = Server::start(move |_, results| match results.len() {
        0 => call("write", json!({"path": "answer.txt", "content": "OKAPI"})),
        _ if !std::mem::replace(&mut limited, true) => (429, json!("Slow down.")),
        _ => say("Done."),
    });
    assert_eq!(server.pilot(&collection(), 0).record["pass"], true);
    assert_eq!(server.requests.lock().unwrap().len(), 3);
}

#[test]
fn a_reply_goes_on_in_the_same_conversation_at_the_studys_effort() {
    let server =
        Server::start(|request, results| match (request["messages"][3].is_null(), results) {
            (true, _) => say("Shall I sign it?"),
            (false, []) => call("shell", json!({"command": "echo OKAPI > answer.txt; exit 3"})),
            _ => say("Done."),
        });
    let agent = server.agent().replace("max_turns: 6", "effort: low");
    let (collection, terms) = (collection(), format!("replies: {{text: Do.}}\n{agent}"));

    pilot(&collection, "", &terms).env("OPENAI_API_KEY", KEY).assert().success();

    let (logged, second) = (Logged::pilot(&collection), &server.requests.lock().unwrap()[1]);
    assert_eq!(second["messages"][2], json!({"role": "assistant", "content": "Shall I sign it?"}));
    assert_eq!(second["messages"][3], json!({"role": "user", "content": "Do."}));
    assert_eq!(second["reasoning_effort"], "low");
    let record = &logged.record;
    let totals = json!([record["pass"], record["metrics"]["turns"], record["tokens"]["output"]]);
    assert_eq!(totals, json!([true, 3.0, 15]));
    assert!(logged.file("transcript.jsonl").contains(r#""exit_code":3"#));
}

#[test]
fn a_server_that_refuses_the_seed_gets_none() {
    let server = Server::start(|request, _| match request.get("seed") {
        Some(_) => (400, json!("Invalid JSON payload received. Unknown name \"seed\".")),
        None => say("Done."),
    });
    assert_eq!(server.pilot(&collection(), 0).record["status"], "graded");
}

#[test]
fn running_out_of_turns_or_context_is_a_graded_failure() {
    let looping =
        Server::start(|_, _| call("write", json!({"path": "answer.txt", "content": "OKAPI"})));
    let full = Server::start(|_, _| (400, json!("This exceeds the maximum context length.")));
    for (server, requests) in [(looping, 6), (full, 1)] {
        let record = server.pilot(&collection(), 0).record;
        assert_eq!(
            (&record["pass"], &record["ending"]["kind"]),
            (&json!(false), &json!("turn_limit"))
        );
        assert_eq!(server.requests.lock().unwrap().len(), requests);
    }
}

#[test]
fn a_wrong_key_stops_the_study_before_any_task() {
    let (collection, server) = (collection(), Server::start(|_, _| say("Done.")));
    collection.write_claim("s", "", &server.agent());
    collection.sugarpill(["register", "s"]).success();

    let mut run = collection.command(["run", "s"]);

    run.env("OPENAI_API_KEY", "another-key").assert().code(3).stderr(contains("could not sign in"));
    assert!(collection.runs("s").is_empty());
}

#[test]
fn a_judge_is_offered_no_tool_and_an_agent_is_told_which_skills_there_are() {
    let server = Server::start(|request, results| {
        let prompt = request["messages"][1]["content"].as_str().unwrap();
        match (prompt.split('"').find(|part| part.starts_with("ANSWER-")), results) {
            (Some(yes), _) => say(yes),
            (None, []) => call("skill", json!({"name": "signoff"})),
            (None, _) => say(results[0]),
        }
    });
    let collection = collection();
    let terms = format!("{}\njudge: {{assertions: [It is polite.]}}", server.agent());

    pilot(&collection, "", &terms).env("OPENAI_API_KEY", KEY).assert().success();

    assert_eq!(Logged::pilot(&collection).reply(), "There is no skill `signoff`. Available: none.");
    let requests = server.requests.lock().unwrap();
    let has_tools: Vec<bool> = requests.iter().map(|it| it["tools"].is_array()).collect();
    assert_eq!(has_tools, [true, true, false]);
}
