"""How the real programs sign in, and what their models cost, against a scripted model API on loopback.

`.ci/steps/agents.sh` runs this with a cleared environment, in a network namespace with no way out.
"""

import base64
import csv
import json
import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from mock_model_api import Call, MockModelApi, Say
from real_programs import AGENTS, KEY, PILOT, Study, no_way_out, write  # noqa: F401

CLAUDE, CODEX, GEMINI, _ = AGENTS


def table(name):
    lines = (Path(__file__).parents[2] / "src/format/pricing" / name).read_text().splitlines()
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))


def said(study):
    return " ".join(study.said.split())


@pytest.mark.parametrize("row", table("aliases.csv"), ids=lambda row: row["alias"])
def test_an_alias_takes_a_budget_at_the_price_of_the_model_that_is_asked(tmp_path, row):
    agent = next(agent for agent in AGENTS if agent.kind == row["agent"])
    study = Study(tmp_path, replace(agent, model=row["alias"]), "rules", terms={"budget_usd": 1})

    requests = study.against(lambda _: Say("Done."), *PILOT)

    assert requests[0].model == row["model"]
    assert study.pilot()["reported_cost_usd"] in (None, pytest.approx(study.pilot()["metrics"]["cost_usd"]))
    assert "estimate" not in said(study)


@pytest.mark.parametrize("agent", [CLAUDE, CODEX, GEMINI], ids=lambda agent: agent.kind)
def test_the_model_that_a_program_chooses_by_itself_has_a_price(tmp_path, agent):
    write(tmp_path / ".gemini/settings.json", '{"security": {"auth": {"selectedType": "gemini-api-key"}}}')
    with MockModelApi([Say("Done.")]) as api:
        write(tmp_path / ".codex/config.toml", f'openai_base_url = "{api.url}/v1"')
        command = {
            "claude-code": ["claude", "-p"],
            "codex": ["codex", "exec", "--skip-git-repo-check", "-"],
            "gemini": ["gemini", "--skip-trust"],
        }[agent.kind]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "CODEX_API_KEY": KEY, agent.key: KEY, agent.url: api.url}
        subprocess.run(command, input=b"Hello.", cwd=tmp_path, env=env, capture_output=True, check=True, timeout=120)

    asked = {request.model for request in api.requests if request.offers_tools}
    assert asked
    assert asked <= {row["model"] for row in table("prices.csv")}


def test_a_price_that_the_program_disputes_and_an_unused_subscription_are_pointed_out(tmp_path):
    study = Study(tmp_path, CLAUDE, "rules", terms={"prices": {CLAUDE.model: {"input": 30, "output": 90}}})
    study.env["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up-token-0123456789"

    requests = study.against(lambda _: Say("Done."), *PILOT)

    assert requests[0].headers["x-api-key"] == KEY
    assert "uses ANTHROPIC_API_KEY, and not CLAUDE_CODE_OAUTH_TOKEN" in said(study)
    assert "own estimate" in said(study)


def made_up_token():
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account-1"}
    parts = [{"alg": "none", "typ": "JWT"}, {"exp": int(time.time()) + 86400, "https://api.openai.com/auth": account}, "made up"]
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)


def test_a_chatgpt_sign_in_is_used_without_its_refresh_token(tmp_path):
    # The program itself is pointed at the mock, since sugarpill sends a sign-in to no other endpoint.
    codex = replace(CODEX, key="UNUSED", url="MOCK_URL")
    study = Study(tmp_path, codex, "rules", {"env": ["MOCK_URL"], "network_mode": "public"})
    token = made_up_token()
    stored = json.dumps({"tokens": {"id_token": token, "access_token": token, "refresh_token": "lasting-secret", "account_id": "account-1"}})
    write(tmp_path / "home/.codex/auth.json", stored)
    real = subprocess.run(["sh", "-c", "command -v codex"], capture_output=True, text=True, check=True).stdout.strip()
    addresses = "1i openai_base_url = '$MOCK_URL/v1'\\nchatgpt_base_url = '$MOCK_URL'"
    plain = "/^.features.$/a enable_request_compression = false"
    redirect = f'[ -z "$MOCK_URL" ] || sed -i -e "{addresses}" -e \'{plain}\' "$CODEX_HOME/config.toml"'
    write(tmp_path / "bin/codex", f'#!/bin/sh\n{redirect}\nexec {real} "$@"\n')
    (tmp_path / "bin/codex").chmod(0o755)
    study.env["PATH"] = f"{tmp_path / 'bin'}:{study.env['PATH']}"

    def script(request):
        return Say("Done.") if request.tool_results else Call("exec_command", {"cmd": "cat $CODEX_HOME/auth.json"})

    requests = study.against(script, *PILOT)

    assert (requests[0].headers["authorization"], requests[0].headers["chatgpt-account-id"]) == (f"Bearer {token}", "account-1")
    assert token in requests[-1].text
    assert "lasting-secret" not in requests[-1].text
    assert token not in json.dumps(study.pilot_events())
    assert (tmp_path / "home/.codex/auth.json").read_text() == stored
    assert "uses your ChatGPT sign-in" in said(study)
