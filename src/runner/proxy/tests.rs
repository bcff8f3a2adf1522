//! The proxy between a client and a scripted provider, all on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::format::pricing::Price;
use crate::format::transcript::Outage;

const KEY: &str = "made-up-key-0123456789";
const STREAM_HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
const OPENING: &str = "data: {\"type\": \"message_start\", \"message\": \
    {\"model\": \"m-1\", \"usage\": {\"input_tokens\": 100}}}\n\n";
const CLOSING: &str = "data: {\"type\": \"message_delta\", \"usage\": {\"output_tokens\": 20}}\n\n\
    data: {\"type\": \"message_stop\"}\n\n";

/// A server that hands each request, as text, to the test together with its socket.
fn server() -> (u16, Receiver<(String, TcpStream)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let (sender, receiver): (Sender<_>, _) = mpsc::channel();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut reader = BufReader::new(&socket);
            let mut text = String::new();
            while reader.read_line(&mut text).unwrap() > 2 {}
            let length = text.lines().find_map(|line| line.strip_prefix("content-length: "));
            let length = length.map_or(0, |length| length.parse().unwrap());
            reader.take(length).read_to_string(&mut text).unwrap();
            let _ = sender.send((text, socket));
        }
    });
    (port, receiver)
}

struct Setting {
    proxy: Proxy,
    provider: Receiver<(String, TcpStream)>,
}

fn no_limits() -> Limits {
    Limits { max_turns: None, allowance: None, timeout: Duration::from_secs(600) }
}

fn work() -> Value {
    json!({"model": "m-1", "stream": true, "tools": [{"name": "shell"}]})
}

fn error(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} No\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
}

fn send(proxy: &Proxy, request: &str) -> TcpStream {
    let mut socket = TcpStream::connect(proxy.route.address()).unwrap();
    socket.write_all(request.as_bytes()).unwrap();
    socket
}

fn rest(socket: TcpStream) -> String {
    std::io::read_to_string(socket).unwrap()
}

impl Setting {
    fn new(limits: Limits) -> Self {
        let (port, provider) = server();
        let api = Provider::new(&format!("http://127.0.0.1:{port}/api"), Some(KEY.into()));
        let gateway = Gateway::new(&api, "m-1", limits).unwrap();
        let proxy = Proxy::start(&Sandbox::none(), Network::default(), Some(gateway)).unwrap();
        Self { proxy, provider }
    }

    fn post(&self, target: &str, key: &str, body: &str) -> TcpStream {
        let headers = format!("x-api-key: {key}\r\nanthropic-version: 1\r\nx-send-to: elsewhere");
        let length = body.len();
        let head = format!("POST {target} HTTP/1.1\r\n{headers}\r\ncontent-length: {length}");
        send(&self.proxy, &format!("{head}\r\n\r\n{body}"))
    }

    fn ask(&self, body: &Value) -> TcpStream {
        self.post("/v1/messages", self.proxy.stand_in(), &body.to_string())
    }

    /// Makes a request that the provider answers so, and returns what the client got.
    fn exchange(&self, response: &str) -> String {
        let client = self.ask(&work());
        self.provider.recv().unwrap().1.write_all(response.as_bytes()).unwrap();
        rest(client)
    }

    fn turn(&self) {
        assert!(self.exchange(&[STREAM_HEAD, OPENING, CLOSING].concat()).ends_with("0\r\n\r\n"));
    }

    fn settled(&self, ending: Ending) -> Summary {
        let mut summary = Summary { ending, ..Summary::default() };
        self.proxy.settle(&mut summary);
        summary
    }

    fn outage(&self, told: Ending) -> Option<Outage> {
        if let Ending::Void { cause, .. } = self.settled(told).ending { Some(cause) } else { None }
    }
}

#[test]
fn the_provider_gets_the_key_and_the_agent_gets_each_piece_as_it_comes() {
    let setting = Setting::new(no_limits());
    let stand_in = setting.proxy.stand_in();
    let body = r#"{"model": "other", "model": "m-1"}"#;
    let mut client = BufReader::new(setting.post("/v1/messages?beta=true&key=x", stand_in, body));

    let (request, mut socket) = setting.provider.recv().unwrap();
    socket.write_all([STREAM_HEAD, OPENING].concat().as_bytes()).unwrap();
    assert!((&mut client).lines().any(|line| line.unwrap().contains("message_start")));
    socket.write_all(CLOSING.as_bytes()).unwrap();
    drop(socket);

    assert!(request.starts_with("POST /api/v1/messages?beta=true HTTP/1.1\r\n"), "{request}");
    assert!(request.contains(&format!("x-api-key: {KEY}\r\n")) && !request.contains(stand_in));
    assert!(request.contains("anthropic-version") && !request.contains("elsewhere"));
    assert!(request.ends_with(r#"{"model":"m-1"}"#));
    let summary = setting.settled(Ending::Finished);
    assert_eq!((summary.ending, summary.turns), (Ending::Finished, Some(1)));
    assert_eq!(summary.tokens.map(|it| (it.fresh_input, it.output)), Some((100, 20)));
    assert_eq!(summary.served_model.as_deref(), Some("m-1"));
}

#[test]
fn nothing_but_the_models_own_requests_is_forwarded() {
    let setting = Setting::new(no_limits());
    let (stand_in, plain) = (setting.proxy.stand_in(), work().to_string());
    let searching = json!({"model": "m-1", "tools": [{"type": "web_search_20250305"}]});
    for (status, client) in [
        (401, setting.post("/v1/messages", KEY, &plain)),
        (404, setting.post("/v1/files", stand_in, &plain)),
        (404, setting.post("/v1/messages/batches", stand_in, &plain)),
        (404, send(&setting.proxy, "GET /v1/messages HTTP/1.1\r\n\r\n")),
        (400, setting.post("/v1/messages", stand_in, "[")),
        (400, setting.post("/v1beta/models/m-2:generateContent", stand_in, &plain)),
        (400, setting.ask(&searching)),
    ] {
        let said = rest(client);
        assert!(said.starts_with(&format!("HTTP/1.1 {status}")), "{said}");
        assert!(said.contains("sugarpill: "), "{said}");
    }
    assert!(setting.provider.try_recv().is_err());
    assert_eq!(setting.settled(Ending::Finished).blocked_requests.len(), 2);
}

#[test]
fn a_replaced_model_is_a_fault_of_the_set_up_and_a_side_request_is_only_logged() {
    let setting = Setting::new(no_limits());
    rest(setting.ask(&json!({"model": "m-2", "tools": [{"name": "shell"}]})));
    assert_eq!(setting.outage(Ending::Finished), Some(Outage::Setup));

    setting.turn();
    rest(setting.ask(&json!({"model": "m-small"})));
    assert_eq!(setting.settled(Ending::Finished).ending, Ending::Finished);
}

#[test]
fn an_error_reaches_the_agent_without_the_key_and_a_redirect_is_not_followed() {
    let setting = Setting::new(no_limits());
    let (other_port, other) = server();

    let said = setting.exchange(&error(401, "x-account: acme\r\n", &format!("Bad key {KEY}.")));
    assert!(said.contains("Bad key [withheld].") && !said.contains("acme"), "{said}");
    assert_eq!(setting.outage(Ending::Finished), Some(Outage::SignIn));

    setting.exchange(&error(302, &format!("location: http://127.0.0.1:{other_port}/\r\n"), ""));
    assert!(other.try_recv().is_err());
}

#[test]
fn a_broken_stream_is_void_and_paid_for_unless_a_retry_mends_it() {
    let setting = Setting::new(no_limits());

    let said = setting.exchange(&[STREAM_HEAD, OPENING].concat());
    assert!(!said.ends_with("0\r\n\r\n"), "{said}");
    assert_eq!(setting.outage(Ending::Finished), Some(Outage::Network));

    setting.turn();
    let summary = setting.settled(Ending::Finished);
    assert_eq!((summary.ending, summary.turns), (Ending::Finished, Some(1)));
    assert_eq!(summary.tokens.unwrap().fresh_input, 200);
}

#[test]
fn a_short_retry_after_is_passed_on_and_a_long_one_ends_the_run() {
    let setting = Setting::new(no_limits());
    assert!(setting.exchange(&error(429, "retry-after: 2\r\n", "")).contains("retry-after: 2"));
    assert_eq!(setting.outage(Ending::TimedOut), Some(Outage::RateLimit));
    assert!(!setting.proxy.has_stopped());

    assert!(!setting.exchange(&error(429, "retry-after: 3600\r\n", "")).contains("retry-after"));
    assert!(rest(setting.ask(&work())).starts_with("HTTP/1.1 400"));
    assert_eq!(setting.outage(Ending::Finished), Some(Outage::RateLimit));
}

#[test]
fn a_timeout_is_void_only_if_the_server_was_silent() {
    let setting = Setting::new(no_limits());
    let _client = setting.ask(&work());
    let _unanswered = setting.provider.recv().unwrap();
    assert_eq!(setting.outage(Ending::TimedOut), Some(Outage::Network));

    setting.turn();
    let _client = setting.ask(&work());
    let _unanswered = setting.provider.recv().unwrap();
    assert_eq!(setting.settled(Ending::TimedOut).ending, Ending::TimedOut);

    let mut summary = Summary { ending: Ending::TimedOut, ..Summary::default() };
    setting.proxy.gateway().unwrap().ledger().settle(&mut summary, Duration::ZERO);
    assert!(matches!(summary.ending, Ending::Void { cause: Outage::Network, .. }));
}

#[test]
fn a_bad_request_is_the_conversations_doing_once_the_model_has_answered() {
    let setting = Setting::new(no_limits());
    let bad = error(400, "", "Could not process image");
    setting.exchange(&bad);
    assert_eq!(setting.outage(Ending::Finished), Some(Outage::Infrastructure));

    setting.turn();
    setting.exchange(&bad);
    assert!(matches!(setting.settled(Ending::Finished).ending, Ending::Crashed { .. }));
}

#[test]
fn requests_under_way_count_against_the_turns_even_if_their_client_leaves() {
    let setting = Setting::new(Limits { max_turns: Some(2), ..no_limits() });
    setting.turn();
    drop(setting.ask(&work()));
    let (_, mut socket) = setting.provider.recv().unwrap();

    assert!(rest(setting.ask(&work())).starts_with("HTTP/1.1 400"));
    socket.write_all([STREAM_HEAD, OPENING, CLOSING].concat().as_bytes()).unwrap();
    drop(socket);

    let summary = setting.settled(Ending::Finished);
    assert_eq!((summary.ending, summary.turns), (Ending::TurnLimit, Some(2)));
    assert_eq!(summary.tokens.unwrap().output, 40);
}

#[test]
fn the_budget_hears_of_each_answer_and_stops_the_run() {
    struct Cap(Mutex<f64>);
    impl Account for Cap {
        fn left_after(&self, usd: f64) -> f64 {
            *self.0.lock().unwrap() = usd;
            2.0 - usd
        }
    }
    let price: Price = serde_json::from_value(json!({"input": 10_000, "output": 10_000})).unwrap();
    let account = Arc::new(Cap(Mutex::new(0.0)));
    let allowance = Some(Allowance { price, account: account.clone() });
    let setting = Setting::new(Limits { allowance, ..no_limits() });

    setting.turn();
    setting.turn();

    assert!(rest(setting.ask(&work())).starts_with("HTTP/1.1 400"));
    assert_eq!(setting.outage(Ending::Finished), Some(Outage::Budget));
    assert_eq!(*account.0.lock().unwrap(), 2.4);
}

#[test]
fn tokens_are_unknown_if_any_answer_has_none() {
    let setting = Setting::new(no_limits());
    setting.turn();
    setting.exchange(&error(200, "", r#"{"type": "message"}"#));
    let summary = setting.settled(Ending::Finished);
    assert_eq!((summary.turns, summary.tokens), (Some(2), None));
}

#[test]
fn a_listed_host_is_reached_and_another_is_refused_and_logged() {
    let (port, listed) = server();
    let (other_port, other) = server();
    let hosts = vec![format!("localhost:{port}").parse().unwrap()];
    let proxy =
        Proxy::start(&Sandbox::none(), Network { network_mode: None, hosts }, None).unwrap();
    let plain = |port| format!("GET http://127.0.0.1:{port}/a?b HTTP/1.1\r\n\r\n");
    let tunnel =
        |port| format!("CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\nGET /a?b HTTP/1.1\r\n\r\n");

    for request in [plain(port), tunnel(port)] {
        let client = send(&proxy, &request);
        let (got, mut socket) = listed.recv().unwrap();
        socket.write_all(b"hello").unwrap();
        drop(socket);
        assert!(got.starts_with("GET /a?b HTTP/1.1\r\n") && rest(client).ends_with("hello"));
    }
    for request in [plain(other_port), tunnel(other_port)] {
        let said = rest(send(&proxy, &request));
        assert!(said.starts_with("HTTP/1.1 403") && said.contains("not among the hosts"), "{said}");
    }

    let mut summary = Summary::default();
    proxy.settle(&mut summary);
    assert_eq!(summary.blocked_hosts, [format!("127.0.0.1:{other_port}")]);
    assert!(other.try_recv().is_err());
}
