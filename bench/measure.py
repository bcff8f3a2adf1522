"""Timing a command with every process that it starts."""

import ctypes
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    peak_mb: float


def measure(
    command: Sequence[str | Path],
    folder: Path,
    env: Mapping[str, str] | None = None,
    exits: Sequence[int] = (0,),
) -> Usage:
    """A sandbox orphans its first process, so we adopt orphans, or their time would go uncounted."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    began = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, env={**os.environ, **(env or {})}, stdout=subprocess.DEVNULL)
    cpu_s, peak_kb = 0.0, 0
    while True:
        try:
            pid, status, usage = os.wait4(-1, 0)
        except ChildProcessError:
            break
        cpu_s += usage.ru_utime + usage.ru_stime
        peak_kb = max(peak_kb, usage.ru_maxrss)
        if pid == child.pid:
            child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in exits:
        raise SystemExit(f"{command} exited with {child.returncode}")
    return Usage(time.perf_counter() - began, cpu_s, peak_kb / 1024)


def median(usages: Sequence[Usage]) -> Usage:
    return sorted(usages, key=lambda usage: usage.wall_s)[len(usages) // 2]


def show(label: str, usage: Usage) -> None:
    print(f"  {label:44}{usage.wall_s:9.3f} s{usage.cpu_s:9.2f} CPU s{usage.peak_mb:8.0f} MB", flush=True)


def show_ratio(label: str, ours: Usage, peer: Usage) -> None:
    wall, cpu, memory = ours.wall_s / peer.wall_s, ours.cpu_s / peer.cpu_s, ours.peak_mb / peer.peak_mb
    print(f"  {label:44}{wall:9.3f} x{cpu:9.2f} x    {memory:8.2f} x", flush=True)
