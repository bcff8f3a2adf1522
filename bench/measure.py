"""Timing a command with every process that it starts."""

import ctypes
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Benchmark"), ("EMAIL", "benchmark@example.com"))
}


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    peak_mb: float
    exit: int
    complaint: str


def measure(
    command: Sequence[str | Path],
    folder: Path,
    env: Mapping[str, str] | None = None,
    exits: Sequence[int] | None = (0,),
) -> Usage:
    """Runs a command, which must end in one of `exits` unless that is None."""
    # A sandbox orphans its first process, so we adopt orphans, or their time would go uncounted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile() as peak:
        began = time.perf_counter()
        # A child of ours would start with our own peak memory, so GNU time stands between.
        child = subprocess.Popen(
            ["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak.name}", *command],
            cwd=folder,
            env={**os.environ, **IDENTITY, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        cpu_s = 0.0
        while True:
            try:
                pid, status, usage = os.wait4(-1, 0)
            except ChildProcessError:
                break
            cpu_s += usage.ru_utime + usage.ru_stime
            if pid == child.pid:
                child.returncode = os.waitstatus_to_exitcode(status)
        wall_s = time.perf_counter() - began
        errors.seek(0)
        said = errors.read().decode(errors="replace")
        if exits is not None and child.returncode not in exits:
            raise SystemExit(f"{command} exited with {child.returncode}:\n{said[-2000:]}")
        complaint = said.split("error: ", 1)[-1].partition("\n")[0]
        return Usage(wall_s, cpu_s, int(peak.read()) / 1024, child.returncode, complaint)


def median(usages: Sequence[Usage]) -> Usage:
    return sorted(usages, key=lambda usage: usage.wall_s)[len(usages) // 2]


def show(label: str, usage: Usage) -> None:
    print(f"  {label:44}{usage.wall_s:9.3f} s{usage.cpu_s:9.2f} CPU s{usage.peak_mb:8.0f} MB", flush=True)


def show_ratio(label: str, ours: Usage, peer: Usage) -> None:
    wall, cpu, memory = ours.wall_s / peer.wall_s, ours.cpu_s / peer.cpu_s, ours.peak_mb / peer.peak_mb
    print(f"  {label:44}{wall:9.3f} x{cpu:9.2f} x    {memory:8.2f} x", flush=True)
