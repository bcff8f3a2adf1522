"""Studies through Copilot CLI and Qwen Code, which speak ACP, against a scripted model API on loopback.

`.ci/steps/agents.sh` runs this with a cleared environment, in a network namespace with no way out.
"""

import json
import re
from dataclasses import replace

import pytest
from mock_model_api import Call, Fail, Say
from real_programs import (  # noqa: F401
    AGENTS,
    KEY,
    PILOT,
    SEARCH,
    SKILL,
    Agent,
    Study,
    by_arm,
    check_isolated,
    check_long_retry_after,
    check_silent_server,
    no_way_out,
)

LOAD = Call("skill", {"skill": "sign-off"})
OPENAI = ("OPENAI_API_KEY", "OPENAI_BASE_URL")
COPILOT = Agent("copilot", "gpt-5.4", "1.0.102", *OPENAI, ("bash", "command"), LOAD, None)
QWEN = Agent("qwen", "gpt-4.1", "0.24.4", *OPENAI, ("run_shell_command", "command"), LOAD, None)


@pytest.fixture(params=[COPILOT, QWEN], ids=lambda agent: agent.kind)
def agent(request):
    return request.param


def shell(agent, command):
    return Call(agent.shell[0], {"command": command, "description": "Work"})


def test_a_study_reaches_a_verdict_with_its_tokens_and_loads_and_no_key_inside(tmp_path, agent):
    study = Study(tmp_path, agent, "skill")

    def script(request):
        answer = "OKAPI" if "OKAPI" in request.text else "draft"
        steps = [agent.load] if "sign-off" in request.text else []
        steps += [shell(agent, f"{SEARCH}; echo {answer} > answer.txt; exit 3"), Say("Done.")]
        return steps[request.tool_results]

    requests = study.against(script, "run", "s")

    runs = by_arm(study, requests)
    assert {"off", "on"} < set(runs)
    check_isolated(runs)
    for arm, run in study.runs().items():
        turns, tokens, last = 2 if arm == "off" else 3, run["tokens"], runs[arm][-1]
        assert (run["pass"], run["metrics"]["activated"]) == (arm == "on", arm != "off")
        assert (run["metrics"]["turns"], run["metrics"]["files_created"]) == (turns, 1)
        assert (tokens["fresh_input"], tokens["cache_read"], tokens["output"]) == (100 * turns, 1000 * turns, 20 * turns)
        assert (run["agent"]["version"], run["agent"]["served_model"]) == (agent.version, agent.model)
        assert "stand-in-" in last.text
        assert "made-up-key" not in last.text
        assert last.headers["authorization"] == f"Bearer {KEY}"
    for path in study.root.glob("logs/s/*/transcript.jsonl"):
        events = [json.loads(line) for line in path.read_text().splitlines()]
        assert [event["exit_code"] for event in events if "exit_code" in event] == [3]
        assert [event["type"] for event in events if "message" in event["type"]] == ["message"]
        assert events[-1]["reply"] == "Done."
    # One block cannot admit a skill.
    assert json.loads(study.sugarpill("verdict", "s", "--format", "json", code=1).stdout)["verdict"] == "reject"


def test_rules_arrive_and_a_question_is_answered_in_the_same_session(tmp_path, agent):
    files = {"holdout/answers/one/environment/AGENTS.md": "HOUSE-RULE\n", "holdout/answers/one/reply.md": "Sign it OKAPI."}
    study = Study(tmp_path, agent, "rules", terms={"version": 3}, files=files)

    def script(request):
        if "Sign it OKAPI." not in request.text:
            return Say("Which signature?")
        return [shell(agent, "echo OKAPI > answer.txt"), Say("Done.")][request.tool_results]

    requests = study.against(script, *PILOT)

    run = study.pilot()
    assert (run["pass"], run["replies"], run["tokens"]["output"]) == (True, 1, 60)
    assert all(text in requests[-1].text for text in ("HOUSE-RULE", "Which signature?"))


def test_a_long_retry_after_voids_the_run_at_once(tmp_path, agent):
    check_long_retry_after(tmp_path, agent)


def test_a_stream_that_keeps_breaking_voids_the_run(tmp_path, agent):
    study = Study(tmp_path, agent, "rules", terms={"timeout": "25s"})

    def first_event(text):
        is_whole = study.pilot_endings() or "ready" in text
        return text if is_whole else text.split("\n\n")[0] + "\n\n"

    study.against(lambda _: Say("Done."), *PILOT, edit=first_event)

    assert study.pilot_endings() == ["network", "finished"]


def test_a_server_that_never_answers_voids_the_run(tmp_path, agent):
    check_silent_server(tmp_path, agent, "25s")


def test_a_refusal_is_a_graded_failure(tmp_path, agent):
    study = Study(tmp_path, agent, "rules")
    flagged = Fail(400, body={"error": {"code": "invalid_prompt", "message": "Flagged."}})

    study.against(lambda _: flagged, *PILOT)

    assert (study.pilot_endings(), study.pilot()["pass"]) == (["refused"], False)


def test_copilot_by_its_own_line_uses_anthropic_and_keeps_to_its_turns_under_landlock(tmp_path):
    agent = replace(COPILOT, kind="acp", model="claude-haiku-4-5", key="ANTHROPIC_API_KEY", url="ANTHROPIC_BASE_URL")
    study = Study(tmp_path, agent, "rules", {"run": "copilot --acp", "max_turns": 2})
    study.env["SUGARPILL_SANDBOX"] = "landlock"

    requests = study.against(lambda request: shell(agent, f"echo {request.tool_results} > answer.txt"), *PILOT)

    assert (study.pilot_endings(), study.pilot()["metrics"]["lines_added"]) == (["turn_limit"], 1)
    assert [request.dialect for request in requests] == ["anthropic"] * 2


def test_a_program_that_has_no_name_here_is_led_to_the_proxy(tmp_path):
    agent = replace(AGENTS[3], kind="acp", model="gpt-5.4", key=OPENAI[0], url=OPENAI[1])
    line = """OPENCODE_CONFIG_CONTENT='{"model": "openai/{env:SUGARPILL_MODEL}"}' opencode acp"""
    study = Study(tmp_path, agent, "rules", {"run": line})

    study.against(lambda request: [shell(agent, "echo OKAPI > answer.txt"), Say("Done.")][request.tool_results], *PILOT)

    assert (study.pilot()["pass"], study.pilot()["agent"]["served_model"]) == (True, "gpt-5.4")


@pytest.mark.parametrize("agent", [AGENTS[0], AGENTS[1], COPILOT, QWEN], ids=lambda agent: agent.kind)
def test_a_skill_that_only_a_user_can_call_is_called_in_each_arm_that_has_it(tmp_path, agent):
    files = {
        "candidates/sign-off/SKILL.md": SKILL.replace("description:", "disable-model-invocation: true\ndescription:"),
        "candidates/sign-off/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
    }
    study = Study(tmp_path, agent, "skill", files=files)

    runs = by_arm(study, study.against(lambda _: Say("Done."), "run", "s"))

    assert not re.search("sign-off", runs["off"][0].text)
    for arm, run in study.runs().items():
        assert run["metrics"]["activated"] == (arm != "off")
    placebo = next(study.root.glob("placebos/s/matched/SKILL*")).read_text()
    for arm, text in {"on": SKILL, "matched": placebo}.items():
        assert text.split("---\n", 2)[2].strip() in runs[arm][0].text
