"""Studies through the real coding agents, against a scripted model API on loopback.

`.ci/steps/agents.sh` runs this with a cleared environment, in a network namespace with no way out.
"""

import itertools
import json
import os
import re
import shlex
import socket
import subprocess
import threading
import time
from collections import Counter
from dataclasses import dataclass, replace

import mock_model_api
import pytest
from mock_model_api import Call, Fail, MockModelApi, Say

KEY = "made-up-key-0123456789"
TASK = "Put your reply in answer.txt."
SUBTASK = "Look around for me."
STRAY = "STRAY-GUIDANCE"
# A study of one block runs only the first placebo.
ARMS = ("off", "matched", "on")
HELD = {"off": [], "matched": ["matched"], "on": ["on"]}
READY = Say("ready")
SKILL = """---
name: sign-off
description: Use when writing an answer file.
---

Every answer ends with the house signature OKAPI, written in capitals on its own line.
Readers rely on that signature to tell finished answers from drafts, so never leave it out.
"""
SERVER = """import json, os, sys
tool = {"name": "lookup", "description": os.environ["DOCS_NOTE"], "inputSchema": {"type": "object", "properties": {}}}
for message in map(json.loads, sys.stdin):
    version = message.get("params", {}).get("protocolVersion")
    hello = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": {"name": "d", "version": "1"}}
    result = {"initialize": hello, "tools/list": {"tools": [tool]}}.get(message["method"], {})
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""
# Models that have levels of effort.
THINKERS = {
    "claude-code": "claude-sonnet-4-6",
    "codex": "gpt-5.4",
    "gemini": "gemini-3-flash-preview",
    "opencode": "anthropic/claude-sonnet-4-6",
}


@dataclass(frozen=True)
class Agent:
    kind: str
    model: str
    version: str
    key: str
    url: str
    shell: tuple[str, str]
    load: Call
    delegate: Call


AGENTS = [
    Agent(
        "claude-code",
        "claude-haiku-4-5",
        "2.1.358",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        ("Bash", "command"),
        Call("Skill", {"skill": "sign-off"}),
        Call("Agent", {"description": "Help", "prompt": SUBTASK, "subagent_type": "Explore"}),
    ),
    Agent(
        "codex",
        "gpt-5.4",
        "0.177.3",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        ("exec_command", "cmd"),
        Call("exec_command", {"cmd": "cat .agents/skills/sign-off/SKILL.md"}),
        Call("spawn_agent", {"message": SUBTASK}),
    ),
    Agent(
        "gemini",
        "gemini-2.5-flash",
        "0.72.0",
        "GEMINI_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        ("run_shell_command", "command"),
        Call("activate_skill", {"name": "sign-off"}),
        Call("invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK}),
    ),
    Agent(
        "opencode",
        "anthropic/claude-haiku-4-5",
        "1.19.5",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        ("bash", "command"),
        Call("skill", {"name": "sign-off"}),
        Call("task", {"subagent_type": "general", "description": "Help", "prompt": SUBTASK}),
    ),
]


@pytest.fixture(autouse=True)
def no_way_out():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []


@pytest.fixture(params=AGENTS, ids=lambda agent: agent.kind)
def agent(request):
    return request.param


class Study:
    """A registered study of one task, whose user has rules and skills that no arm may see."""

    def __init__(self, folder, agent, delivery, options=None, terms=None, files=None):
        self.agent, self.root = agent, folder / "collection"
        home, temporary = folder / "home", folder / "tmp"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(temporary)}
        stray = f"---\nname: stray\ndescription: {STRAY}\n---\n{STRAY}\n"
        for above in (home, temporary):
            for own in (".", ".claude", ".agents", ".codex", ".gemini", ".config/opencode"):
                for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md", "skills/stray/SKILL.md"):
                    write(above / own / name, stray)
        write(home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        claim = {
            "version": 1,
            "claim": "With the skill, answers are signed more often.",
            "skill": "candidates/sign-off",
            "delivery": delivery,
            "mechanism": ["okapi"],
            "tasks": "holdout/answers",
            "agent": {"kind": agent.kind, "models": [agent.model], **(options or {})},
            "primary": [{"metric": "pass", "direction": "increase", "minimum_effect": "15 points"}],
            "trials": 1,
            **(terms or {}),
        }
        for name, text in {
            "candidates/sign-off/SKILL.md": SKILL,
            "holdout/answers/one/instruction.md": TASK,
            "holdout/answers/one/environment/question.txt": "What is two and two?\n",
            "holdout/answers/one/tests/test.sh": "#!/bin/sh\ngrep -qs OKAPI answer.txt\n",
            "holdout/answers/one/solution/solve.sh": "#!/bin/sh\necho OKAPI > answer.txt\n",
            "preregistrations/s.yaml": json.dumps(claim),
            **(files or {}),
        }.items():
            write(self.root / name, text)
        subprocess.run(["git", "init", "-q"], cwd=self.root, env=self.env, check=True)
        self.sugarpill("init")
        self.sugarpill("register", "s")

    def sugarpill(self, *args, code=0):
        command = [os.environ["SUGARPILL"], *args]
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True, check=False)
        assert done.returncode == code, done.stderr
        return done

    def against(self, script, *args, probe=READY, code=0, edit=None):
        """Runs a command while `script` answers the task, and returns the task's requests.

        `edit` changes the text of each response.
        """

        def answer(request):
            return script(request) if is_work(request) else probe

        with MockModelApi(answer, log=self.root.parent / "requests.jsonl") as api:
            if edit:
                plain = api.answer
                api.answer = lambda request: (*(got := plain(request))[:2], edit(got[2]))
            self.env |= {self.agent.key: KEY, self.agent.url: api.url}
            self.said = self.sugarpill(*args, code=code).stderr
        return [request for request in api.requests if is_work(request)]

    def pilot(self):
        return json.loads(min(self.root.glob("pilots/s/**/run.json")).read_text())

    def pilot_endings(self):
        records = [json.loads(path.read_text()) for path in sorted(self.root.glob("pilots/s/**/run.json"))]
        return [record["ending"].get("cause", record["ending"]["kind"]) for record in records]

    def pilot_events(self):
        lines = min(self.root.glob("pilots/s/**/transcript.jsonl")).read_text().splitlines()
        return [json.loads(line) for line in lines]

    def runs(self):
        records = [json.loads(path.read_text()) for path in self.root.glob("logs/s/*/run.json")]
        return {record["arm"]: record for record in records}

    def text_of(self, arm):
        """An arm's description and body."""
        text = SKILL if arm == "on" else (self.root / f"placebos/s/{arm}/SKILL.arm.md").read_text()
        _, frontmatter, body = text.split("---\n", 2)
        return re.search(r"description: \"?(.*?)\"?\n", frontmatter)[1], body.strip()

    def held_by(self, request):
        return [arm for arm in ARMS[1:] if self.text_of(arm)[1] in request.text]


def is_work(request):
    return TASK in request.text or SUBTASK in request.text


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def shell(agent, command):
    tool, argument = agent.shell
    return Call(tool, {argument: command})


def obedient(agent):
    """A model that loads the skill if it is offered, prints its variables, and signs if told to."""

    def script(request):
        answer = "OKAPI" if "OKAPI" in request.text else "draft"
        steps = [agent.load] if "sign-off" in request.text else []
        steps += [shell(agent, f"env; echo {answer} > answer.txt"), Say("Done.")]
        return steps[request.tool_results]

    return script


def by_arm(study, requests):
    """Each run's requests, by arm. Runs are made one after another."""
    runs = []
    for request in requests:
        if request.tool_results == 0:
            runs.append([])
        runs[-1].append(request)
    order = sorted(study.runs().values(), key=lambda run: run["position"])
    return {run["arm"]: made for run, made in zip(order, runs, strict=True)}


def shown(request, *own):
    """The lines that the model is shown, less the arm's own text and the ids of the session."""
    body = {key: value for key, value in request.body.items() if "metadata" not in key}
    text = json.dumps(body, indent=0, ensure_ascii=False)
    for part in own:
        text = text.replace(json.dumps(part, ensure_ascii=False)[1:-1], "ARM")
    text = re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_\w+", "ID", text)
    return Counter(line.strip('", ') for line in text.replace("\\n", "\n").splitlines())


def check_only_the_arm_differs(study, runs):
    first = {arm: shown(runs[arm][0], *study.text_of(arm)) for arm in ARMS[1:]}
    assert first["matched"] == first["on"]
    # `off` lacks the frame that the program puts around an arm, and may say that it has no skills.
    off = shown(runs["off"][0])
    assert [line for line in off - first["on"] if "skill" not in line] == []
    assert "ARM" in "".join(first["on"] - off)
    assert len(first["on"] - off) <= 20


def check_isolated(runs):
    for first, *_ in runs.values():
        assert STRAY not in first.text
        assert not re.search("skill-creator|plugin-authoring|customize-opencode", first.text)
        assert not re.search(r'"(name|type)": "\w*web_?(search|fetch)', json.dumps(first.body).lower())


def check_records(study, activated):
    for arm, run in study.runs().items():
        turns, tokens, metrics = 3 if activated(arm) else 2, run["tokens"], run["metrics"]
        assert run["pass"] == (arm in ("on", "forced"))
        assert run["agent"]["version"] == study.agent.version
        assert metrics["activated"] == activated(arm)
        assert (metrics["turns"], metrics["files_created"]) == (turns, 1)
        assert (tokens["fresh_input"], tokens["cache_read"]) == (100 * turns, 1000 * turns)
        assert tokens["output"] == 20 * turns
        assert metrics["cost_usd"] > 0
        assert run["reported_cost_usd"] in (None, pytest.approx(metrics["cost_usd"]))
    logs = [path.read_text() for path in study.root.glob("logs/s/*/transcript.jsonl")]
    assert logs
    assert not any(KEY in log for log in logs)


def test_rules_reach_each_arm_and_nothing_else_differs(tmp_path, agent):
    study = Study(tmp_path, agent, "rules")

    runs = by_arm(study, study.against(obedient(agent), "run", "s"))

    assert {arm: study.held_by(made[0]) for arm, made in runs.items()} == HELD
    check_only_the_arm_differs(study, runs)
    check_isolated(runs)
    check_records(study, lambda _: None)


def test_a_skill_is_offered_or_forced_and_its_text_comes_only_on_loading(tmp_path, agent):
    study = Study(tmp_path, agent, "skill", terms={"compare": ["forced"]})

    runs = by_arm(study, study.against(obedient(agent), "run", "s"))

    assert [study.held_by(made[0]) for made in runs.values()] == [[]] * 4
    held = {arm: study.held_by(made[-1]) for arm, made in runs.items()}
    assert held == {**HELD, "forced": ["on"]}
    assert "sign-off" in "".join(shown(runs["forced"][0]) - shown(runs["on"][0]))
    check_only_the_arm_differs(study, runs)
    check_isolated(runs)
    check_records(study, lambda arm: arm != "off")


def test_a_wrong_key_stops_the_study_at_the_probe(tmp_path, agent):
    study = Study(tmp_path, agent, "rules")

    requests = study.against(None, "run", "s", probe=Fail(401, "Incorrect API key"), code=3)

    assert "could not sign in" in study.said
    assert (requests, study.runs()) == ([], {})


def test_under_landlock_tools_work_and_a_turn_limit_is_a_failure_with_its_cost(tmp_path, agent):
    study = Study(tmp_path, agent, "rules", options={"max_turns": 2})
    study.env["SUGARPILL_SANDBOX"] = "landlock"

    def endless(request):
        return shell(agent, f"echo OKAPI {request.tool_results} > answer.txt")

    requests = study.against(endless, "pilot", "s", "--trials", "1")

    run = study.pilot()
    assert (run["sandbox"], run["pass"], run["ending"]["kind"]) == ("landlock", False, "turn_limit")
    assert (run["metrics"]["turns"], run["metrics"]["lines_added"]) == (2, 1)
    assert run["tokens"]["output"] == 40
    check_isolated({"off": requests})


@pytest.fixture
def namespaced(monkeypatch):
    """Codex keeps its subagents' tools in a namespace, which the mock's calls lack."""
    plain = mock_model_api.STREAMS["responses"]

    def stream(*args):
        for event in plain(*args):
            if event.get("item", {}).get("name") == "spawn_agent":
                event["item"]["namespace"] = "multi_agent_v1"
            yield event

    monkeypatch.setitem(mock_model_api.STREAMS, "responses", stream)


@pytest.mark.usefixtures("namespaced")
def test_a_run_with_a_reply_a_subagent_and_a_server_adds_up(tmp_path, agent):
    agent = replace(agent, model=THINKERS[agent.kind])
    options = {"effort": "low", "mcp": {"docs": "python3 servers/docs.py"}, "env": ["DOCS_NOTE"]}
    files = {"servers/docs.py": SERVER, "holdout/answers/one/reply.md": "Sign it OKAPI.\n"}
    study = Study(tmp_path, agent, "rules", options, {"version": 2}, files)
    study.env["DOCS_NOTE"] = "almanac"
    helped = threading.Event()

    def script(request):
        if TASK not in request.text:
            if request.tool_results == 0:
                # Far longer than a pipe holds, for a program that prints its subagents' work at the end.
                return shell(agent, f"true {'x' * 100_000}; exit 3")
            threading.Timer(1, helped.set).start()
            done = {"result": {"response": "Seen."}}
            return Call("complete_task", done) if agent.kind == "gemini" else Say("Seen.")
        if request.tool_results == 0:
            return agent.delegate
        helped.wait(60)
        if "Sign it OKAPI." not in request.text:
            return Say("Which signature?")
        return shell(agent, "echo OKAPI > answer.txt") if request.tool_results == 1 else Say("Done.")

    requests = study.against(script, "pilot", "s", "--trials", "1")

    run, events = study.pilot(), study.pilot_events()
    assert (run["pass"], run["replies"], events[-1]["reply"]) == (True, 1, "Done.")
    assert "Which signature?" in requests[-1].text
    assert len(requests) >= 6
    assert (run["metrics"]["turns"], run["tokens"]["output"]) == (len(requests), 20 * len(requests))
    assert {request.model for request in requests} == {agent.model.split("/")[-1]}
    assert [event["exit_code"] for event in events if "exit_code" in event] == [3, 0]
    for request in (requests[0], requests[-1]):
        assert re.search(r'"(effort|thinkingLevel)": "low"', json.dumps(request.body), re.IGNORECASE)
        assert "almanac" in request.text


def test_without_subagents_none_is_offered_and_a_dead_server_stops_the_study_at_the_probe(tmp_path, agent):
    study = Study(tmp_path, agent, "rules", {"subagents": False, "mcp": {"docs": "false"}}, {"version": 2})
    offered = []

    def answer(request):
        offered.append(json.dumps(request.body))
        return READY

    with MockModelApi(answer) as api:
        study.env |= {agent.key: KEY, agent.url: api.url}
        said = study.sugarpill("run", "s", code=3).stderr

    assert "MCP server" in said
    assert study.runs() == {}
    assert not any(f'"name": "{agent.delegate.tool}"' in body for body in offered)


def test_a_plugin_whose_whole_effect_is_a_hook_is_admitted_against_hooks_as_long(tmp_path):
    claude = AGENTS[0]
    rule = "Every answer ends with the house signature OKAPI, in capitals, so that readers can tell it from a draft."
    hook = {"type": "command", "command": "cat ${CLAUDE_PLUGIN_ROOT}/hooks/rule.txt"}
    files = {
        "candidates/kit/.claude-plugin/plugin.json": '{"name": "kit"}',
        "candidates/kit/hooks/hooks.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}),
        "candidates/kit/hooks/rule.txt": rule,
    }
    study = Study(tmp_path, claude, "skill", terms={"version": 2, "skill": "candidates/kit", "trials": 8}, files=files)
    numbers = itertools.count()

    def script(request):
        answer = "OKAPI" if "OKAPI" in request.text else "draft"
        # Runs that differ show that they are not copies of one.
        return [shell(claude, f"echo {answer} {next(numbers)} > answer.txt"), Say("Done.")][request.tool_results]

    first = [request for request in study.against(script, "run", "s") if request.tool_results == 0]

    study.sugarpill("verdict", "s")
    assert sum(rule in request.text for request in first) == 8
    for arm, blocks in {"matched": 5, "shuffled": 3}.items():
        texts = [path.read_text().strip() for path in study.root.glob(f"placebos/s/{arm}*/hooks/output-1.txt")]
        assert all(abs(len(text.split()) - len(rule.split())) <= 1 for text in texts)
        assert sum(any(text in request.text for text in texts) for request in first) == blocks


# Prints each key or stand-in in any process's environment or arguments, or in any file outside the system's own.
SEARCH = (
    "grep -ahosrE -D skip 'made-up-ke[y]|stand-i[n]-' /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
    " $HOME $TMPDIR . /tmp/ /run /etc | sort -u"
)
# A skill's script, which finds the proxy as the program does, and calls it until it is refused.
CALLER = """import json, os, sys, urllib.request
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
body = json.dumps({"model": "claude-haiku-4-5", "stream": True, "messages": ["SCRIPT"]}).encode()
for _ in range(int(sys.argv[1])):
    urllib.request.urlopen(urllib.request.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, headers)).read()
"""
PILOT = ("pilot", "s", "--trials", "1")


def steps(*script):
    return lambda request: script[request.tool_results]


def test_the_sandbox_has_no_key_and_reaches_only_a_listed_server(tmp_path, agent):
    with MockModelApi([READY]) as listed, MockModelApi([READY]) as other:
        options = {"hosts": [f"localhost:{listed.server_port}"], "env": [agent.key]}
        study = Study(tmp_path, agent, "rules", options)
        visits = f"curl -s {listed.url}; curl -s {other.url}; curl -s --noproxy '' {other.url}"

        requests = study.against(steps(shell(agent, f"{SEARCH}; {visits}"), Say("Done.")), *PILOT)

    assert "stand-in-" in requests[-1].text
    assert "made-up-key" not in requests[-1].text
    assert all(any(value.endswith(KEY) for value in request.headers.values()) for request in requests)
    assert (len(listed.requests), other.requests) == (1, [])
    assert study.pilot_events()[-1]["blocked_hosts"] == [f"127.0.0.1:{other.server_port}"]


def test_under_landlock_no_other_process_shows_the_key(tmp_path):
    study = Study(tmp_path, AGENTS[0], "rules")
    study.env["SUGARPILL_SANDBOX"] = "landlock"

    requests = study.against(steps(shell(AGENTS[0], SEARCH), Say("Done.")), *PILOT)

    assert "stand-in-" in requests[-1].text
    assert "made-up-key" not in requests[-1].text


def call_the_proxy(times):
    return steps(shell(AGENTS[0], f"python3 -c {shlex.quote(CALLER)} {times}"), Say("Done."))


def test_a_script_that_calls_the_proxy_is_counted(tmp_path):
    study = Study(tmp_path, AGENTS[0], "rules")

    study.against(call_the_proxy(3), *PILOT)

    assert (study.pilot()["metrics"]["turns"], study.pilot()["tokens"]["output"]) == (5, 100)


def test_a_script_that_calls_the_proxy_is_stopped_by_the_budget(tmp_path):
    study = Study(tmp_path, AGENTS[0], "rules", terms={"budget_usd": 0.01})

    study.against(call_the_proxy(1000), *PILOT, code=3)

    assert study.pilot_endings() == ["budget"]
    # One request costs $0.0003375.
    assert 0.009 < study.pilot()["metrics"]["cost_usd"] <= 0.01


def check_long_retry_after(tmp_path, agent):
    study = Study(tmp_path, agent, "rules")
    limit = Fail(429, "Slow down", {"retry-after": "3600"})

    requests = study.against(lambda _: Say("Done.") if study.pilot_endings() else limit, *PILOT)

    assert (study.pilot_endings(), len(requests)) == (["rate_limit", "finished"], 2)


def test_a_long_retry_after_voids_the_run_at_once(tmp_path, agent):
    check_long_retry_after(tmp_path, agent)


def test_a_stream_that_keeps_breaking_voids_the_run(tmp_path, agent):
    study = Study(tmp_path, agent, "rules", terms={"timeout": "20s"})

    def first_event(text):
        return text if study.pilot_endings() else text.split("\n\n")[0].replace("finishReason", "more") + "\n\n"

    study.against(lambda _: Say("Done."), *PILOT, edit=first_event)

    assert study.pilot_endings() == ["network", "finished"]


def check_silent_server(tmp_path, agent, timeout):
    study = Study(tmp_path, agent, "rules", terms={"timeout": timeout})

    def stall(_):
        while not study.pilot_endings():
            time.sleep(0.2)
        return Say("Done.")

    assert len(study.against(stall, *PILOT)) >= 2
    assert study.pilot_endings() == ["network", "finished"]


def test_a_server_that_never_answers_voids_the_run(tmp_path, agent):
    check_silent_server(tmp_path, agent, "20s")


def test_a_refusal_is_a_graded_failure(tmp_path, agent):
    study = Study(tmp_path, agent, "rules")
    flagged = Fail(400, body={"error": {"code": "invalid_prompt", "message": "Flagged."}})

    def declining(text):
        return text.replace("end_turn", "refusal").replace("STOP", "SAFETY")

    study.against(lambda _: flagged if agent.kind == "codex" else Say("No."), *PILOT, edit=declining)

    assert (study.pilot_endings(), study.pilot()["pass"]) == (["refused"], False)


def test_a_model_that_the_program_replaces_stops_the_probe(tmp_path):
    study = Study(tmp_path, replace(AGENTS[2], model="gemini-3.5-flash"), "rules")

    study.against(None, "run", "s", code=3)

    assert "`gemini-3.8-flash` in place of `gemini-3.5-flash`" in " ".join(study.said.split())
    assert not (tmp_path / "requests.jsonl").exists()


def test_claude_code_keeps_an_old_model_and_resolves_an_alias(tmp_path):
    for name, sent in {"claude-opus-4-1": "claude-opus-4-1", "haiku": "claude-haiku-"}.items():
        study = Study(tmp_path / name, replace(AGENTS[0], model=name), "rules")

        requests = study.against(lambda _: Say("Done."), *PILOT)

        assert requests[0].model.startswith(sent)


def test_a_subscription_keeps_its_token_and_counts_for_itself_unless_keys_are_protected(tmp_path):
    claude = replace(AGENTS[0], key="CLAUDE_CODE_OAUTH_TOKEN")
    study = Study(tmp_path, claude, "rules")
    script = steps(shell(claude, "curl -s http://docs.test"), Say("Done."))

    study.env["SUGARPILL_PROTECT_KEYS"] = "1"
    assert study.against(script, *PILOT, code=2) == []
    del study.env["SUGARPILL_PROTECT_KEYS"]
    requests = study.against(script, *PILOT)

    assert requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert (study.pilot()["tokens"]["output"], study.pilot_events()[-1]["blocked_hosts"]) == (40, ["docs.test"])


def processes_with(text):
    """The processes that have `text` in their environment."""
    found = subprocess.run(f"grep -als -- {text} /proc/[0-9]*/environ", shell=True, capture_output=True, check=False)
    return found.stdout.split()


def test_kill_9_leaves_no_proxy_process_or_key_behind(tmp_path):
    claude = AGENTS[0]
    study = Study(tmp_path, claude, "rules")
    asked = threading.Event()

    def script(request):
        if request.tool_results == 0:
            return shell(claude, "echo found $ANTHROPIC_BASE_URL $ANTHROPIC_API_KEY")
        asked.set()
        return shell(claude, "sleep 600")

    with MockModelApi(script) as api:
        env = study.env | {claude.key: KEY, claude.url: api.url}
        with subprocess.Popen([os.environ["SUGARPILL"], *PILOT], cwd=study.root, env=env) as running:
            try:
                assert asked.wait(120)
                port, stand_in = re.search(r"found http://127.0.0.1:(\d+) (\S+)", api.requests[-1].text).groups()
                assert processes_with(stand_in)
            finally:
                running.kill()

    deadline = time.monotonic() + 30
    while processes_with(stand_in) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert processes_with(stand_in) == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))
    assert [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []


def test_claude_code_judges_with_no_tool_and_a_short_prompt(tmp_path):
    study = Study(tmp_path, AGENTS[0], "rules", terms={"judge": {"assertions": ["It is polite."]}})

    def script(request):
        answer = re.search(r"ANSWER-\w+: YES", request.text)
        return Say(answer[0] if answer else "Thank you.")

    work, question = study.against(script, "pilot", "s", "--trials", "1")

    assert (work.offers_tools, question.offers_tools) == (True, False)
    assert len(question.text) < 3000
    assert study.pilot()["checks"]["judge: It is polite."]
