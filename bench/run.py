#!/usr/bin/env python3
"""Times sugarpill's commands on a small and a ten times larger input, each beside a baseline. Linux only."""

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from limits import limits
from measure import Usage, measure, median
from parts import BENCH, PARTS, Case, Part
from peers import harness, model, workspace

GROWTH = 10
# These have one size each, and run only when they are named.
EXTRAS = {part.__name__: part for part in (limits, harness, workspace, model)}


@dataclass(frozen=True)
class Timing:
    ours: Usage
    baseline_name: str
    baseline: Usage


def time_case(binary: Path, case: Case, repeats: int) -> Timing:
    times = range(1 if case.changes_its_input else repeats)
    ours = median([measure([binary, *case.arguments], case.folder, exits=case.exits) for _ in times])
    baseline = median([measure(case.baseline.command, case.folder, exits=(0, 1)) for _ in times])
    return Timing(ours, case.baseline.name, baseline)


def time_part(binary: Path, part: Part, size: int, repeats: int) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory() as folder:
        return {case.name: time_case(binary, case, repeats) for case in part.cases(binary, Path(folder), size)}


def print_table(part: Part, by_size: dict[int, dict[str, Timing]]) -> None:
    """Prints Markdown. The baseline is that of the largest input."""
    sizes = [f"{size:,} {part.unit}" if size else "Time, memory" for size in by_size]
    grows = len(by_size) > 1
    headings = ["Command", *sizes, *["Growth in time, CPU, memory"] * grows, "Baseline", "Against it: time, CPU"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    small, large = by_size[min(by_size)], by_size[max(by_size)]
    for name, timing in large.items():
        first, last, baseline = small[name].ours, timing.ours, timing.baseline
        usages = [timings[name].ours for timings in by_size.values()]
        cells = [f"`{name}`", *(f"{seconds(usage)}, {usage.peak_mb:.0f} MB" for usage in usages)]
        if grows:
            growth = (last.wall_s / first.wall_s, last.cpu_s / first.cpu_s, last.peak_mb / first.peak_mb)
            cells.append(", ".join(f"{factor:.1f}" for factor in growth))
        cells.append(f"{timing.baseline_name}, {seconds(baseline)}")
        cells.append(f"{last.wall_s / baseline.wall_s:.2f}, {last.cpu_s / baseline.cpu_s:.2f}")
        print(f"| {' | '.join(cells)} |", flush=True)


def seconds(usage: Usage) -> str:
    return f"{usage.wall_s:.3g} s ({usage.cpu_s:.3g} CPU)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = f"default: {', '.join(PARTS)}; also: {', '.join(EXTRAS)}"
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=names)
    parser.add_argument("--binary", type=Path, help="default: a fresh release build")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--repeats", type=int, default=3, help="of each command that changes nothing")
    parser.add_argument("--small-only", action="store_true", help="leave out the larger inputs")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS) - set(EXTRAS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if args.binary is None:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=BENCH.parent, check=True)
    binary = (args.binary or BENCH.parent / "target/release/sugarpill").resolve()
    for name in args.parts:
        if name in EXTRAS:
            print(f"\n{name}: {EXTRAS[name].__doc__}\n", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                EXTRAS[name](binary, Path(folder))
            continue
        part = PARTS[name]
        print(f"\n{name}: {part.cases.__doc__}\n", flush=True)
        small = max(part.fewest, round(part.small * args.scale))
        sizes = sorted({small} if args.small_only else {small, GROWTH * small})
        print_table(part, {size: time_part(binary, part, size, args.repeats) for size in sizes})


if __name__ == "__main__":
    main()
