//! What an agent reaches, and what it never holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;
use serde_json::{Value, json};

use super::trial::{Logged, collection, in_sandbox, pilot};

/// A server on loopback, with its port and how often it was visited.
fn server() -> (u16, Arc<AtomicUsize>) {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let port = server.server_addr().to_ip().unwrap().port();
    let visits = Arc::new(AtomicUsize::new(0));
    let counted = visits.clone();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            counted.fetch_add(1, Relaxed);
            let _ = request.respond(tiny_http::Response::from_string("hello"));
        }
    });
    (port, visits)
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_is_reached_only_if_the_claim_or_the_task_opens_it() {
    let (port, visits) = server();
    let line = format!("curl -s 127.0.0.1:{port}; true");
    let agent = |keys: &str| {
        let run = format!("test -e question.txt || exit 0; {line}");
        format!("agent: {{kind: command, run: '{run}', models: [m], {keys}}}")
    };
    for sandbox in ["bubblewrap", "landlock"] {
        let collection = collection();
        let reply = |terms: &str| in_sandbox(&collection, sandbox, &line, terms).reply();
        assert_eq!(reply(""), "");
        assert_eq!(visits.load(Relaxed), 0);

        assert_eq!(reply(&agent(&format!("hosts: \"localhost:{port}\""))), "hello");
        assert_eq!(reply(&agent("network_mode: public")), "hello");
        let config = format!("[agent]\nallowed_hosts = ['localhost:{port}']\n");
        collection.write("holdout/answers/task-1/task.toml", &config);
        assert_eq!(reply(""), "hello");
        assert_eq!(visits.swap(0, Relaxed), 3);
    }
}

#[test]
fn a_refused_host_is_logged_and_the_pilot_names_it() {
    let collection = collection();

    let piloted = pilot(&collection, "curl -s http://docs.test/page", "").assert().success();

    piloted.stderr(contains("docs.test")).stderr(contains("`agent.hosts`"));
    let logged = Logged::pilot(&collection);
    assert!(logged.reply().contains("docs.test is not among the hosts"));
    assert!(logged.file("transcript.jsonl").contains(r#""blocked_hosts":["docs.test"]"#));
}

#[test]
fn hosts_are_in_the_lock_and_an_address_is_refused_with_the_fix() {
    let collection = collection();
    collection.write("holdout/answers/task-1/task.toml", "[agent]\nhosts = ['docs.test']\n");
    let agent =
        |host: &str| format!("agent: {{kind: command, run: cat, models: m, hosts: '{host}'}}");

    collection.write_claim("s", "", &agent("https://api.test/v1"));
    collection.sugarpill(["register", "s"]).code(2).stderr(contains("write `api.test`"));
    collection.write_claim("s", "", &agent("API.test"));
    collection.sugarpill(["register", "s"]).success();

    let lock: Value = serde_json::from_str(&collection.read("preregistrations/s.lock")).unwrap();
    assert_eq!(lock["terms"]["agent"]["hosts"], json!(["api.test"]));
    assert_eq!(lock["suite"]["tasks"][0]["hosts"], json!(["docs.test"]));
}

#[test]
fn protected_keys_refuse_a_secret_that_the_agent_would_hold() {
    let collection = collection();
    let mut command =
        pilot(&collection, "", "agent: {kind: command, run: env, models: m, env: MY_KEY}");

    command.env("MY_KEY", "made-up-key").env("SUGARPILL_PROTECT_KEYS", "1");

    command.assert().code(2).stderr(contains("with `MY_KEY` the skill could read a credential"));
}
