#!/usr/bin/env python3
"""Measures what the proxy adds to the first byte of a model's answer, as seen from inside the sandbox.

python3 bench/proxy.py target/release/sugarpill
"""

import json
import os
import shutil
import socketserver
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import first_byte

KEY = "made-up-key"
ANSWER = b'HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\ndata: {"type": "message_stop"}\n\n'
FILES = {
    "candidates/tidy/SKILL.md": "---\nname: tidy\ndescription: Use when answering.\n---\n\nEnd with a summary line.\n",
    "holdout/one/task/instruction.md": "Answer.\n",
    "holdout/one/task/tests/test.sh": "#!/bin/sh\ntest -e answer.txt\n",
    "holdout/one/task/solution/solve.sh": "#!/bin/sh\ntouch answer.txt\n",
    "preregistrations/load.yaml": f"""version: 2
claim: A load for the benchmark.
skill: candidates/tidy
delivery: rules
tasks: holdout/one
agent: {{kind: claude-code, models: [{first_byte.MODEL}]}}
primary: [{{metric: pass, direction: increase, minimum_effect: 15 points}}]
trials: 8
""",
}


class Provider(socketserver.StreamRequestHandler):
    """Answers as soon as it has the whole request."""

    def handle(self) -> None:
        headers = dict(line.lower().split(b": ", 1) for line in iter(self.rfile.readline, b"\r\n") if b": " in line)
        self.rfile.read(int(headers[b"content-length"]))
        self.wfile.write(ANSWER)


def through_proxy(binary: Path, folder: Path, url: str) -> list[float]:
    root, programs = folder / "collection", folder / "bin"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    programs.mkdir()
    Path(shutil.copy(first_byte.__file__, programs / "claude")).chmod(0o755)
    env = {"PATH": f"{programs}:{os.environ['PATH']}", "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
    for command in (["git", "init", "-q"], [str(binary), "init"], [str(binary), "pilot", "load", "--trials", "1"]):
        subprocess.run(command, cwd=root, env=env, stdout=subprocess.DEVNULL, check=True)
    transcript = next(root.glob("pilots/load/**/transcript.jsonl")).read_text()
    return list(json.loads(json.loads(transcript.splitlines()[-1])["reply"]))


def main() -> None:
    with socketserver.TCPServer(("127.0.0.1", 0), Provider) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        direct = first_byte.medians(url, KEY)
        proxied = through_proxy(Path(sys.argv[1]).resolve(), Path(folder), url)
    for size, before, after in zip(first_byte.SIZES_KB, direct, proxied, strict=True):
        print(f"{size:4} kB: {before:.2f} ms direct, {after:.2f} ms through the proxy, {after - before:.2f} ms added")


if __name__ == "__main__":
    main()
