//! Tasks with a Dockerfile. The ignored tests need Podman, runc and a static `/bin/busybox`.

use std::fs;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use assert_cmd::assert::{Assert, OutputAssertExt};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Collection, SKILL, Says};

const SUITE: &str = "holdout/answers";
const DOCKERFILE: &str =
    "FROM localhost/base:1\nWORKDIR /root\nCOPY question.txt .\nCOPY skills /root/.claude/skills\n";
const GRADER: &str = "#!/bin/sh\ngrep -qs OKAPI /output/answer.txt; echo $((1 - ($? > 0))) > /logs/verifier/reward.txt\n";

/// Two tasks in Harbor's form, whose reference needs the skill that their image bakes in.
fn study(agent: &str) -> Collection {
    let collection = Collection::new();
    collection.write("candidates/sign-off/SKILL.md", SKILL);
    collection.write_suite(SUITE, 2);
    collection.write(format!("{SUITE}/tests/test.sh"), GRADER);
    for task in ["task-1", "task-2"] {
        collection.write(format!("{SUITE}/{task}/environment/Dockerfile"), DOCKERFILE);
        collection.write(format!("{SUITE}/{task}/environment/question.txt"), "1\n");
        collection.write(format!("{SUITE}/{task}/environment/skills/sign-off/SKILL.md"), SKILL);
        let solver = "mkdir -p /output; cp .claude/skills/sign-off/SKILL.md /output/answer.txt";
        collection.write(format!("{SUITE}/{task}/solution/solve.sh"), solver);
    }
    collection.write_claim("s", agent, "");
    collection
}

/// A Podman with a store of its own, which holds one image and can pull none.
struct Podman<'a>(&'a Collection);

impl<'a> Podman<'a> {
    fn start(collection: &'a Collection) -> Self {
        let (podman, at) =
            (Self(collection), |name| collection.outside(name).display().to_string());
        // These limits and this runtime work inside other sandboxes too.
        let settings = format!(
            "[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=1024:1024']\n[engine]\nruntime = 'runc'\n\
             cgroup_manager = 'cgroupfs'\nevents_logger = 'none'\npull_policy = 'never'\nlock_type = 'file'\ntmp_dir = '{}'\n",
            at("libpod")
        );
        let storage = format!(
            "[storage]\ndriver = 'vfs'\ngraphroot = '{}'\nrunroot = '{}'\n",
            at("store"),
            at("run")
        );
        fs::write(at("containers.conf"), settings).unwrap();
        fs::write(at("storage.conf"), storage).unwrap();
        fs::create_dir(at("tmp")).unwrap();
        let base = "mkdir -p base/bin base/etc; cp /bin/busybox base/bin; cd base
            for name in $(bin/busybox --list); do [ -e bin/$name ] || ln -s busybox bin/$name; done
            printf 'root:x:0:0::/root:/bin/sh\\nworker:x:1234:1234::/home/worker:/bin/sh\\n' > etc/passwd
            tar c . | podman import - localhost/base:1";
        let mut shell = podman.with_settings(collection.program("sh"));
        shell.args(["-ec", base]).current_dir(at("")).assert().success();
        podman
    }

    fn with_settings(&self, mut command: Command) -> Command {
        command.env("CONTAINERS_CONF", self.0.outside("containers.conf"));
        command.env("CONTAINERS_STORAGE_CONF", self.0.outside("storage.conf"));
        command.env("TMPDIR", self.0.outside("tmp"));
        command.env("SUGARPILL_ENGINE", "podman").env("SUGARPILL_PULL", "never");
        command
    }

    fn sugarpill<const N: usize>(&self, args: [&str; N]) -> Assert {
        self.with_settings(self.0.command(args)).assert()
    }

    fn list<const N: usize>(&self, args: [&str; N]) -> Vec<String> {
        let done = self.with_settings(self.0.program("podman")).args(args).assert().success();
        String::from_utf8_lossy(&done.get_output().stdout).lines().map(str::to_owned).collect()
    }

    fn leftovers(&self) -> Vec<String> {
        [self.list(["ps", "-aq"]), self.list(["images", "-aq", "--filter=label=sugarpill.owner"])]
            .concat()
    }

    /// Starts a pilot, and returns once its agent is at work.
    fn start_pilot(&self) -> Child {
        let mut pilot = self.with_settings(self.0.command(["pilot", "s"]));
        let child = pilot.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let began = Instant::now();
        while self.list(["ps", "-q"]).is_empty() {
            assert!(began.elapsed() < Duration::from_secs(120), "no container started");
            std::thread::sleep(Duration::from_millis(200));
        }
        child
    }
}

#[test]
fn a_missing_engine_is_named_before_any_work() {
    let collection = study("true");
    let mut register = collection.command(["register", "s"]);
    let done = register.env("SUGARPILL_ENGINE", "/no/such/podman").assert().code(2);
    done.says("`task-1` needs a container, and no container engine works here")
        .says("install Podman");
}

#[test]
#[ignore = "needs Podman"]
fn a_study_runs_in_its_image_without_the_baked_skill_and_leaves_nothing_behind() {
    let agent = "mkdir /output; cat > prompt; cat AGENTS.md .claude/skills/*/* > /output/answer.txt; echo $PWD $(cat question.txt)";
    let collection = study(agent);
    let podman = Podman::start(&collection);
    podman.sugarpill(["register", "s"]).success();
    podman.sugarpill(["run", "s"]).success();
    collection.commit("Log the runs");

    let runs = collection.runs("s");
    let images = podman.list(["images", "--no-trunc", "--quiet", "localhost/sugarpill"]);
    assert_eq!(
        (runs.len(), images.len()),
        (6, 2),
        "one image for the arms, and one for the reference"
    );
    for run in &runs {
        assert_eq!(run["pass"], run["arm"] == "on", "{run}");
        assert!(
            run["sandbox"] == "podman" && images.iter().any(|id| run["image"] == **id),
            "{run}"
        );
    }
    assert!(collection.read("preregistrations/s.lock").contains(r#""context": ""#));
    assert!(collection.read("logs/s/task-1.t1.off/changes.patch").contains("+Put your reply"));
    assert!(collection.read("logs/s/task-1.t1.off/transcript.jsonl").contains("/root 1"));
    podman
        .sugarpill(["verify", "s", "--regrade"])
        .says("4 graded again")
        .says("the container's other files");
    assert_eq!(podman.leftovers(), [""; 0]);
}

#[test]
#[ignore = "needs Podman"]
fn harbors_user_variables_and_network_rule_hold_and_a_failed_build_is_named() {
    let collection = study("true");
    let settings = "[agent]\nuser = 'worker'\n[environment]\nallow_internet = false\nmemory = '1G'\nenv = {MODE = 'a b'}";
    let solver = r#"set -ex; test "$(id -un) $MODE $(ls /sys/class/net)" = "worker a b lo"; echo OKAPI > answer.txt"#;
    collection.write(format!("{SUITE}/task-1/task.toml"), settings);
    collection.write(format!("{SUITE}/task-1/solution/solve.sh"), solver);
    collection.write(
        format!("{SUITE}/task-1/tests/test.sh"),
        "test $(id -u) = 0 && grep -qs OKAPI answer.txt",
    );
    collection.write(
        format!("{SUITE}/task-2/environment/Dockerfile"),
        "FROM localhost/base:1\nRUN echo no such package; exit 3",
    );
    let podman = Podman::start(&collection);

    podman
        .sugarpill(["tasks", "check", SUITE])
        .code(1)
        .says("1 of 2 tasks")
        .says("task-2/environment/Dockerfile: the build of the task's image exited")
        .says("| no such package");
    assert_eq!(podman.leftovers(), [""; 0]);
}

#[test]
#[ignore = "needs Podman"]
fn no_container_is_left_after_ctrl_c_or_after_a_kill() {
    let collection = study("grep -q question && sleep 600; true");
    let podman = Podman::start(&collection);

    let mut pilot = podman.start_pilot();
    kill(Pid::from_raw(pilot.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(pilot.wait().unwrap().code(), Some(3));
    assert_eq!(podman.leftovers(), [""; 0]);

    let mut pilot = podman.start_pilot();
    pilot.kill().and_then(|()| pilot.wait()).unwrap();
    let scratch = collection.outside(format!("tmp/sugarpill-{}", nix::unistd::geteuid()));
    let began = Instant::now();
    while fs::read_dir(&scratch).unwrap().count() > 0 {
        assert!(began.elapsed() < Duration::from_secs(120), "nothing swept the scratch folders");
        std::thread::sleep(Duration::from_millis(200));
    }
    assert_eq!(podman.leftovers(), [""; 0]);
}

/// A suite of one task with this Dockerfile, task.toml, reference and grader.
fn one_task([dockerfile, settings, solver, grader]: [&str; 4]) -> Collection {
    let collection = study("true");
    fs::remove_dir_all(collection.path(format!("{SUITE}/task-2"))).unwrap();
    let write = |name: &str, text: &str| collection.write(format!("{SUITE}/task-1/{name}"), text);
    write("environment/Dockerfile", &format!("FROM localhost/base:1\nWORKDIR /app\n{dockerfile}"));
    write("task.toml", settings);
    write("solution/solve.sh", &format!("set -ex\n{solver}"));
    write("tests/test.sh", &format!("set -ex\n{grader}"));
    collection
}

#[test]
#[ignore = "needs Podman"]
fn a_grader_with_the_network_has_its_own_ports() {
    let taken = std::net::TcpListener::bind("0.0.0.0:0").unwrap();
    let grader = format!("test -e done; httpd -p {}", taken.local_addr().unwrap().port());
    let collection = one_task(["", "", "touch done", &grader]);
    Podman::start(&collection).sugarpill(["tasks", "check", SUITE, "--repeats", "1"]).success();
}

#[test]
#[ignore = "needs Podman"]
fn a_grader_sees_the_modes_owners_folders_volumes_and_artifacts_that_harbors_would() {
    let collection = one_task([
        r#"RUN mkdir old fixed /data && touch fixed/file key && chmod 555 fixed && chmod 640 key \
             && chown 7:8 key && chown worker /data && ln -s ../bin/sh up
           ENV GIVEN=yes
           VOLUME /data
           ENTRYPOINT ["sh", "-c", "echo once >> /data/started; exec \"$@\"", "sh"]"#,
        "[agent]\nuser = 'worker'\n[environment]\nnetwork_mode = 'no-network'",
        r#"test "$(stat -c '%a %u:%g' key) $GIVEN" = "640 7:8 yes"
           rmdir old; mkdir -m 700 new; touch mine /data/row /logs/artifacts/out; chmod 600 mine"#,
        r#"test "$(echo $(stat -c '%a %u' mine new key fixed))" = "600 1234 700 1234 640 7 555 0"
           test ! -e old -a -L up -a -e /data/row -a -e /logs/artifacts/out
           test "$(cat /data/started)" = once"#,
    ]);
    let podman = Podman::start(&collection);
    podman.sugarpill(["tasks", "check", SUITE, "--repeats", "1"]).success();
    assert_eq!(podman.leftovers(), [""; 0]);
}

#[test]
#[ignore = "needs Podman"]
fn an_entrypoint_that_leaves_a_server_is_refused_by_name() {
    let entrypoint = r#"ENTRYPOINT ["sh", "-c", "httpd -p 8080; exec \"$@\"", "sh"]"#;
    let collection = one_task([entrypoint, "", "touch done", "test -e done"]);
    let podman = Podman::start(&collection);
    podman.sugarpill(["tasks", "check", SUITE]).code(1).says("ENTRYPOINT leaves `httpd` running");
}

#[test]
fn a_harbor_setting_that_cannot_be_honoured_is_refused_by_name() {
    let collection = Collection::new();
    collection.write_suite(SUITE, 1);
    collection
        .write(format!("{SUITE}/task-1/task.toml"), "[environment.healthcheck]\ncommand = 'true'");
    collection.sugarpill(["tasks", "check", SUITE]).code(1).says("`environment.healthcheck`");
}

#[test]
#[ignore = "needs Podman"]
fn an_agent_in_a_container_reaches_the_proxy_and_a_listed_port_and_no_other() {
    let serve = |word: &'static str| {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = server.local_addr().unwrap().port();
        std::thread::spawn(move || {
            server.incoming().flatten().try_for_each(|mut it| writeln!(it, "{word}"))
        });
        port
    };
    let (listed, other) = (serve("LISTED"), serve("OTHER"));
    let collection = one_task(["", "[agent]\nuser = 'worker'", "touch done", "test -e done"]);
    let line = format!(
        "for port in {listed} {other}; do sleep 1 | nc 127.0.0.1 $port; done; wget -O- http://unlisted.invalid/; true"
    );
    let agent = format!(
        "agent: {{kind: command, run: '{line}', models: [m], hosts: ['localhost:{listed}']}}"
    );
    collection.write_claim("s", "", &agent);

    Podman::start(&collection).sugarpill(["pilot", "s", "--trials", "1"]).success();

    let transcript = collection.read("pilots/s/task-1.t1.off/transcript.jsonl");
    assert!(transcript.contains("LISTED") && !transcript.contains("OTHER"), "{transcript}");
    assert!(transcript.contains(r#""blocked_hosts":["unlisted.invalid"#), "{transcript}");
}

#[test]
#[ignore = "needs Podman"]
fn an_acp_agent_is_talked_to_inside_the_image() {
    let agent = r#"read -r _; echo '{"id": 1, "result": {"protocolVersion": 1}}'
        read -r session; echo '{"id": 2, "result": {"sessionId": "s"}}'
        read -r _; case $session in *'"/root"'*) mkdir /output; echo OKAPI > /output/answer.txt;; esac
        echo '{"id": 3, "result": {"stopReason": "end_turn"}}'; sleep 600"#;
    let collection = study(agent);
    collection.edit("preregistrations/s.yaml", "kind: command", "kind: acp");
    let podman = Podman::start(&collection);

    let pilot =
        podman.sugarpill(["pilot", "s", "--tasks", "1", "--trials", "1", "--format", "json"]);

    let pilot: serde_json::Value =
        serde_json::from_slice(&pilot.success().get_output().stdout).unwrap();
    assert_eq!(pilot["tasks"][0]["passed"], 1, "{pilot}");
    assert_eq!(podman.leftovers(), [""; 0]);
}
