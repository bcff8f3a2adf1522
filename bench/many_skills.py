#!/usr/bin/env python3
"""Builds a repository with many skills in plugins, adopted with `init --mode new`, for timing `gate`.

Each skill has four files and 24 KB, about as in dotnet/skills. The branch `change`, which is left
checked out, edits one skill and moves another, for `sugarpill gate --base main`.
"""

import argparse
import random
import shutil
import string
from pathlib import Path

from big_collection import Collection

SKILLS_IN_A_PLUGIN = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--sugarpill", default="sugarpill", help="the binary")
    parser.add_argument("--skills", type=int, default=2000)
    args = parser.parse_args()
    sugarpill = shutil.which(args.sugarpill)
    if not sugarpill or args.folder.exists() or args.skills < 2:
        parser.error("give a new folder, a binary that exists, and 2 or more skills")

    rng = random.Random(1)
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]

    def text(kilobytes: int) -> str:
        return "".join(" ".join(rng.choices(words, k=16)) + "\n" for _ in range(8 * kilobytes))

    args.folder.mkdir(parents=True)
    collection = Collection(args.folder, str(Path(sugarpill).absolute()))
    collection.call("git", "init", "--initial-branch", "main")
    collection.call("git", "config", "gc.auto", "0")
    for number in range(args.skills):
        skill = f"plugins/plugin-{number // SKILLS_IN_A_PLUGIN}/skills/skill-{number}"
        collection.write(f"{skill}/SKILL.md", f"---\nname: skill-{number}\ndescription: Use it.\n---\n\n{text(10)}")
        collection.write(f"{skill}/references/guide.md", text(6))
        collection.write(f"{skill}/references/examples.md", text(6))
        collection.write(f"{skill}/scripts/check.sh", text(2))
    collection.call(collection.sugarpill, "init", "--mode", "new")
    collection.commit("Adopt the gate")
    collection.call("git", "switch", "--create", "change")
    collection.write("plugins/plugin-0/skills/skill-0/references/more.md", text(1))
    collection.call("git", "mv", "plugins/plugin-0/skills/skill-1", "plugins/plugin-0/skills/moved")
    collection.commit("Edit one skill, and move another")
    # A clone has its objects in one pack.
    collection.call("git", "repack", "-a", "-d", "--window=0")


if __name__ == "__main__":
    main()
