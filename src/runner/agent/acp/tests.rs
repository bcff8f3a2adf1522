use std::path::Path;

use serde_json::{Value, json};

use super::*;
use crate::format::pricing::Tokens;
use crate::format::transcript::Summary;

/// A client, and the agent's end of its pipe.
struct Peer {
    client: Client,
    input: Input,
    reading: Reading,
}

impl Peer {
    fn new() -> Self {
        let input = Input::default();
        let client = Client::start(input.clone(), Path::new("/app"));
        Self { client, input, reading: Reading::default() }
    }

    fn prompted() -> Self {
        let mut peer = Self::new();
        peer.says(json!({"id": 1, "result": {"protocolVersion": 1}}));
        assert_eq!(peer.says(json!({"id": 2, "result": {"sessionId": "s"}})), Progress::Ready);
        peer.client.prompt("Work.");
        peer.input.take();
        peer
    }

    fn says(&mut self, message: Value) -> Progress {
        self.client.receive(message.to_string().as_bytes(), &mut self.reading)
    }

    fn updates(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        self.says(json!({"method": "session/update", "params": {"update": update}}));
    }

    fn heard(&self) -> Value {
        serde_json::from_slice(&self.input.take()).unwrap()
    }

    fn events(mut self) -> Vec<Event> {
        self.says(json!({"id": 3, "result": {"stopReason": "end_turn"}}));
        self.reading.end_turn(Output::of_live_program(Path::new("/")));
        self.reading.session.events.retain(|event| !matches!(event, Event::Raw { .. }));
        self.reading.session.events
    }
}

fn cause(progress: Progress) -> Option<Outage> {
    match progress {
        Progress::Ended(Ending::Void { cause, .. }) => Some(cause),
        _ => None,
    }
}

#[test]
fn a_call_that_comes_in_pieces_is_recorded_whole_between_its_messages() {
    let mut peer = Peer::prompted();
    for piece in ["I will ", "", "look."] {
        peer.updates("agent_message_chunk", json!({"content": {"text": piece}}));
    }
    peer.updates("tool_call", json!({"toolCallId": "a", "kind": "execute", "title": "Shell"}));
    peer.updates("tool_call_update", json!({"toolCallId": "a", "title": "make", "kind": null}));
    let output = json!({"output": "No rule.", "exitCode": 2});
    let end = json!({"toolCallId": "a", "status": "completed", "rawOutput": output});
    peer.updates("tool_call_update", end.clone());
    peer.updates("tool_call_update", end);
    peer.updates(
        "tool_call",
        json!({"toolCallId": "b", "kind": "edit", "locations": [{"path": "x"}]}),
    );

    let expected = [
        Event::Message { text: "I will look.".into() },
        Event::ToolCall { tool: "execute".into(), input: json!({"command": "make"}) },
        Event::ToolResult { text: "No rule.".into(), failed: true, exit_code: Some(2) },
        Event::ToolCall { tool: "edit".into(), input: json!({"path": "x"}) },
    ];
    assert_eq!(peer.events(), expected);
}

#[test]
fn leave_is_given_once_and_any_other_request_is_refused() {
    let mut peer = Peer::prompted();
    let options = ["reject_once", "allow_always", "allow_once"]
        .map(|kind| json!({"kind": kind, "optionId": kind}));
    // The agent numbers its own requests, so this id does not end the turn.
    let asked =
        json!({"id": 3, "method": "session/request_permission", "params": {"options": options}});
    assert_eq!(peer.says(asked), Progress::Working);
    assert_eq!(peer.heard()["result"]["outcome"]["optionId"], "allow_once");

    peer.says(json!({"id": "x", "method": "fs/read_text_file", "params": {"path": "/etc/passwd"}}));
    let answer = peer.heard();
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!("x"), &json!(-32601)));
}

#[test]
fn each_reason_to_stop_is_an_ending() {
    let ending =
        |reason: &str| Peer::prompted().says(json!({"id": 3, "result": {"stopReason": reason}}));
    assert_eq!(ending("end_turn"), Progress::Ended(Ending::Finished));
    assert_eq!(ending("max_tokens"), Progress::Ended(Ending::TurnLimit));
    assert!(matches!(ending("refusal"), Progress::Ended(Ending::Refused { .. })));
    assert!(matches!(ending("cancelled"), Progress::Ended(Ending::Crashed { .. })));
}

#[test]
fn an_error_is_an_outage_unless_the_agent_broke_down_in_its_work() {
    let error = |code: i64, text: &str| json!({"id": 3, "error": {"code": code, "message": text}});
    assert_eq!(cause(Peer::prompted().says(error(-32000, "Who?"))), Some(Outage::SignIn));
    assert_eq!(cause(Peer::prompted().says(error(429, "Slow down"))), Some(Outage::RateLimit));
    assert_eq!(cause(Peer::prompted().says(error(-32603, "Oops"))), Some(Outage::Infrastructure));
    let mut working = Peer::prompted();
    working.updates("tool_call", json!({"toolCallId": "a"}));
    assert_eq!(working.says(error(-32603, "Oops")), Progress::Ended(ending::crashed("Oops")));
    let newer = json!({"id": 1, "result": {"protocolVersion": 2}});
    assert_eq!(cause(Peer::new().says(newer)), Some(Outage::Setup));
}

#[test]
fn messages_of_any_shape_are_survived() {
    let shapes = [json!(null), json!(7), json!("a"), json!([[]]), json!({"path": 1})];
    for shape in shapes {
        let mut peer = Peer::prompted();
        let call = json!({"status": "failed", "rawInput": shape, "locations": [shape, shape], "content": shape});
        peer.updates("tool_call", call);
        peer.says(json!({"id": 9, "method": "session/request_permission", "params": shape}));
        assert_eq!(peer.says(shape), Progress::Working);
        assert!(matches!(peer.events()[1], Event::ToolResult { failed: true, .. }));
    }
}

#[test]
fn on_a_subscription_copilots_own_count_is_taken_and_its_error_is_an_outage() {
    let usage = json!({"inputTokens": 3300, "cachedReadTokens": 3000, "outputTokens": 60});
    let mut summary = Summary { reply: "Done.".into(), ..Summary::default() };
    Known::Copilot.read_subscription(&usage, &mut summary);
    assert_eq!(summary.tokens, Some(Tokens::from_gross(3300, 3000, 0, 60)));
    assert_eq!(summary.ending, Ending::Finished);

    summary.reply = "Error: Too many requests".into();
    Known::Copilot.read_subscription(&usage, &mut summary);
    assert!(matches!(summary.ending, Ending::Void { cause: Outage::RateLimit, .. }));
}
