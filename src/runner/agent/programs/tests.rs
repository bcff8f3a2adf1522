use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::format::pricing::Tokens;
use crate::format::transcript::{Event, Summary};
use crate::runner::sandbox::{Finished, Termination};

fn session<D: Driver>(stdout: &[u8], exit: Termination) -> Session {
    let finished = Finished { exit, stdout: stdout.to_owned(), stderr: Vec::new() };
    let (output, mut reading) =
        (Output::new(&finished, Path::new("/nonexistent")), Reading::default());
    D::read(&mut reading, &output);
    reading.end_turn(output);
    reading.session
}

fn summary<D: Driver>(stdout: &[u8], exit: Termination) -> Summary {
    session::<D>(stdout, exit).summary
}

fn stream(lines: &[Value]) -> Vec<u8> {
    lines.iter().map(|line| format!("{line}\n")).collect::<String>().into_bytes()
}

fn cause(summary: &Summary) -> Option<Outage> {
    match summary.ending {
        Ending::Void { cause, .. } => Some(cause),
        _ => None,
    }
}

#[test]
fn a_timeout_is_void_only_while_the_program_is_retrying() {
    let retry = json!({"type": "system", "subtype": "api_retry", "error_status": 529});
    let usage = json!({"input_tokens": 7});
    let answer = json!({"type": "assistant", "message": {"id": "a", "model": "m", "usage": usage}});
    let read = |lines: [&Value; 2]| {
        summary::<ClaudeCode>(&stream(&lines.map(Value::clone)), Termination::TimedOut)
    };

    assert_eq!(cause(&read([&answer, &retry])), Some(Outage::Overload));
    let recovered = read([&retry, &answer]);
    assert_eq!(recovered.ending, Ending::TimedOut);
    assert_eq!(recovered.tokens, Some(Tokens { fresh_input: 7, ..Tokens::default() }));
}

#[test]
fn a_program_that_dies_before_any_work_is_void_and_has_no_tokens() {
    let summary = summary::<Gemini>(b"no such flag\n", Termination::Code(1));
    assert_eq!((cause(&summary), summary.tokens), (Some(Outage::Setup), None));
}

#[test]
fn a_timeout_before_the_first_event_says_nothing_of_the_skill() {
    let read = |lines: &[Value]| summary::<Opencode>(&stream(lines), Termination::TimedOut);
    assert_eq!(cause(&read(&[])), Some(Outage::Network));
    assert_eq!(read(&[json!({"type": "step_start"})]).ending, Ending::TimedOut);
}

#[test]
fn a_retry_that_shows_only_in_the_log_voids_a_timeout() {
    let stdout = stream(&[json!({"type": "step_finish", "part": {"reason": "tool-calls"}})]);
    let logged = |line: &str| [&stdout, line.as_bytes()].concat();
    let opencode = logged(r#"message="stream error" error.error="Rate limit reached.""#);
    let gemini = logged("Attempt 1 failed with status 503. Retrying with backoff...");

    let timed_out = Termination::TimedOut;
    assert_eq!(cause(&summary::<Opencode>(&opencode, timed_out)), Some(Outage::RateLimit));
    assert_eq!(cause(&summary::<Gemini>(&gemini, timed_out)), Some(Outage::Overload));
}

#[test]
fn each_of_two_calls_made_at_once_is_followed_by_its_own_result() {
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "Bash", "input": id});
    let result = |id: &str, text: &str| {
        let block = json!({"tool_use_id": id, "content": text, "is_error": id == "b"});
        json!({"type": "user", "message": {"content": [block]}})
    };
    let calls = json!({"type": "assistant", "message": {"content": [call("a"), call("b")]}});
    let lines = stream(&[calls, result("b", "Exit code 3"), result("a", "fine")]);

    let events = session::<ClaudeCode>(&lines, Termination::Code(0)).events;

    let told = events.iter().map(|event| match event {
        Event::ToolCall { input, .. } => input.clone(),
        Event::ToolResult { exit_code, .. } => json!(exit_code),
        other => panic!("{other:?}"),
    });
    assert_eq!(told.collect::<Value>(), json!(["a", 0, "b", 3]));
}

#[test]
fn a_subagent_gives_neither_the_reply_nor_the_model_but_its_request_counts() {
    let says = |id: &str, parent: Option<&str>| {
        let message = json!({"id": id, "model": id, "content": [{"type": "text", "text": id}]});
        json!({"type": "assistant", "message": message, "parent_tool_use_id": parent})
    };
    let lines = stream(&[says("main", None), says("other", Some("call"))]);
    let summary = summary::<ClaudeCode>(&lines, Termination::TimedOut);
    assert_eq!((summary.reply.as_str(), summary.served_model.as_deref()), ("main", Some("main")));
    assert_eq!(summary.turns, Some(2));
}

#[test]
fn a_link_in_the_home_leads_to_no_log() {
    let (home, theirs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    files::write_atomically(&theirs.path().join("sessions/a.jsonl"), "{}").unwrap();
    std::os::unix::fs::symlink(theirs.path(), home.path().join(".codex")).unwrap();
    assert_eq!(reading::logs(theirs.path(), "sessions"), [[json!({})]]);
    assert!(reading::logs(home.path(), ".codex/sessions").is_empty());
}

#[test]
fn a_reply_in_pieces_is_joined() {
    let piece = |text: &str| json!({"type": "message", "role": "assistant", "content": text});
    let summary = summary::<Gemini>(&stream(&[piece("Do"), piece("ne.")]), Termination::Code(0));
    assert_eq!((summary.reply.as_str(), summary.turns), ("Done.", Some(1)));
}

/// Reads `<agent>-<case>.jsonl`, as the real programs printed it.
fn captured(name: &str, code: i32) -> Summary {
    let folder = std::env::var("CAPTURED_STREAMS").expect("a folder of captured streams");
    let stdout = std::fs::read(format!("{folder}/{name}.jsonl")).unwrap();
    let read = match name.split('-').next() {
        Some("claude") => summary::<ClaudeCode>,
        Some("codex") => summary::<Codex>,
        Some("gemini") => summary::<Gemini>,
        _ => summary::<Opencode>,
    };
    read(&stdout, Termination::Code(code))
}

#[test]
#[ignore = "needs captured streams in $CAPTURED_STREAMS"]
fn captured_successes_agree_on_tokens_and_reply() {
    let cases = [
        ("claude-code", 90, Some(3), Some("claude-haiku-4-5-20251001")),
        ("codex", 0, None, None),
        ("gemini", 0, Some(3), Some("gemini-2.5-flash")),
        ("opencode", 90, Some(3), None),
    ];
    for (agent, cache_write, turns, served_model) in cases {
        let name = format!("{agent}-success");
        let summary = captured(&name, 0);
        let expected = Summary {
            reply: "Done.".into(),
            tokens: Some(Tokens {
                fresh_input: 300,
                cache_read: 3000,
                cache_write,
                output: 60,
                ..Tokens::default()
            }),
            turns,
            requests: summary.requests.clone(),
            served_model: served_model.map(String::from),
            reported_cost_usd: summary.reported_cost_usd,
            ..Summary::default()
        };
        assert_eq!(summary, expected, "{agent}");
        let cost = summary.reported_cost_usd.map(|cost| (cost * 1e7).round());
        assert_eq!(cost, (cache_write > 0).then_some(10125.0), "{agent}");
    }
}

#[test]
#[ignore = "needs captured streams in $CAPTURED_STREAMS"]
fn captured_outages_are_void_and_limits_are_not() {
    let outages = [
        ("claude-code-auth-failure", 1, Outage::SignIn),
        ("claude-code-rate-limit", 1, Outage::RateLimit),
        ("claude-code-usage-limit", 1, Outage::UsageLimit),
        ("codex-auth-failure", 1, Outage::SignIn),
        ("codex-rate-limit", 1, Outage::RateLimit),
        ("codex-usage-limit", 1, Outage::UsageLimit),
        ("gemini-auth-failure", 145, Outage::SignIn),
        ("gemini-rate-limit", 173, Outage::RateLimit),
        ("gemini-usage-limit", 173, Outage::UsageLimit),
        ("opencode-auth-failure", 1, Outage::SignIn),
        ("opencode-rate-limit", 1, Outage::RateLimit),
        ("opencode-no-ripgrep", 0, Outage::Setup),
    ];
    for (name, code, outage) in outages {
        assert_eq!(cause(&captured(name, code)), Some(outage), "{name}");
    }
    for (name, code) in
        [("claude-code-budget", 1), ("claude-code-max-turns", 1), ("gemini-max-turns", 53)]
    {
        let summary = captured(name, code);
        assert_eq!((summary.ending, summary.turns), (Ending::TurnLimit, Some(2)), "{name}");
        assert_eq!(summary.tokens.map(|tokens| tokens.output), Some(40), "{name}");
    }
}

/// Lines built from the words that the parsers look for, in any arrangement.
fn any_line() -> impl Strategy<Value = Value> {
    let words = |words: &'static str| prop::sample::select(words.split(' ').collect::<Vec<_>>());
    let keys =
        words("message content usage part tokens input item stats models modelUsage a error");
    let kinds = words(
        "assistant user result stream_event item.completed turn.completed turn.failed error \
         message tool_use tool_result step_finish text",
    );
    let leaf =
        prop_oneof![kinds.clone().prop_map(Value::from), Just(u64::MAX.into()), Just(Value::Null)];
    let tree = leaf.prop_recursive(4, 24, 4, move |inner| {
        let object = (kinds.clone(), prop::collection::vec((keys.clone(), inner.clone()), 0..4));
        let object = object.prop_map(|(kind, fields)| {
            fields.into_iter().chain([("type", kind.into())]).collect::<Value>()
        });
        prop_oneof![3 => object, 1 => prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    });
    tree.boxed()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_stream_makes_a_parser_panic(lines in prop::collection::vec(any_line(), 0..8), junk: Vec<u8>) {
        let stdout = [stream(&lines), junk].concat();
        for read in [summary::<ClaudeCode>, summary::<Codex>, summary::<Gemini>, summary::<Opencode>] {
            prop_assert_eq!(read(&stdout, Termination::Code(1)).replies, 0);
        }
    }
}
