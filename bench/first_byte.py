#!/usr/bin/env python3
"""Times the first byte of a model's answer. `bench/proxy.py` installs this file as an agent's program."""

import json
import os
import socket
import statistics
import sys
import time
from urllib.parse import urlsplit

MODEL = "claude-haiku-4-5"
REQUESTS = 300
SIZES_KB = (2, 100)


def first_byte_ms(url: str, key: str, size_kb: int) -> float:
    """From connecting until the answer's first event has arrived."""
    messages = [{"role": "user", "content": "word " * 200}] * size_kb
    body = json.dumps({"model": MODEL, "stream": True, "messages": messages})
    request = f"POST /v1/messages HTTP/1.1\r\nx-api-key: {key}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
    address = urlsplit(url)
    began = time.perf_counter()
    with socket.create_connection((address.hostname, address.port or 80)) as stream, stream.makefile("rb") as lines:
        stream.sendall(request)
        next(line for line in lines if line.startswith(b"data:"))
        taken = time.perf_counter() - began
        lines.read()
    return taken * 1000


def medians(url: str, key: str) -> list[float]:
    return [statistics.median(first_byte_ms(url, key, size) for _ in range(REQUESTS)) for size in SIZES_KB]


if __name__ == "__main__":
    if "--version" in sys.argv:
        print("0.0")
    else:
        text = json.dumps(medians(os.environ["ANTHROPIC_BASE_URL"], os.environ["ANTHROPIC_API_KEY"]))
        print(json.dumps({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}))
        print(json.dumps({"type": "result", "subtype": "success"}))
