"""How many environments it takes to find one package among 256 that a lock refresh moves.

The error gives no clue. The test itself records each environment, so the counts do not rest on the
report. The baseline tests both ends, and then moves one package at a time in the lock's order.
"""

import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

from world import World, git, write_wheel  # noqa: E402

PACKAGES, SEEDS, TARGET = 256, 3, 12
NAMES = [f"lib{number:03}" for number in range(PACKAGES)]
CHECK = """\
import sys

packages = [__import__(f"lib{{number:03}}") for number in range({count})]
with open("{log}", "a") as log:
    print(",".join(package.__name__ for package in packages if package.NEW), file=log)
assert not any(package.BROKEN for package in packages), "the sum is wrong"
"""


def environments(guilty: str) -> list[set[str]]:
    """The packages that had moved in each distinct environment of one job, in order."""
    with tempfile.TemporaryDirectory() as root:
        world = World(root)
        log = world.counts / "environments"
        world.index.mkdir()
        for name in NAMES:
            for version, new in (("1.0", False), ("2.0", True)):
                code = f"NEW, BROKEN = {new}, {new and name == guilty}\n"
                write_wheel(world.index, name, version, {f"{name}.py": code})
        world.config = {
            "pin": {"file": "lock.txt"},
            "test": {"requirements": ["lock.txt"], "run": "python check.py"},
            "steps": {"writable": [str(world.counts)], "readable": [str(world.index)]},
        }
        git(root, "init", "-q", "-b", "main", str(world.app))
        world.write_config()
        for version in ("1.0", "2.0"):
            pins = "".join(f"{name}=={version}\n" for name in NAMES)
            files = {"lock.txt": pins, "check.py": CHECK.format(count=PACKAGES, log=log)}
            world.commit_downstream(f"Lock {version}", files)
        index = {"PIP_FIND_LINKS": str(world.index), "PIP_NO_INDEX": "1"}
        run = world.bot("run", "--last-green", "HEAD~1", "--json", "-", env=index)
        assert run.finding["package"] == guilty, run.stderr
        return [
            set(filter(None, line.split(",")))
            for line in dict.fromkeys(log.read_text().splitlines())
        ]


def until_named(tried: list[set[str]], guilty: str) -> int:
    """How many of them it takes, with both ends, until only one package explains the results."""
    suspects = set(NAMES)
    ends = [set(), set(NAMES)]
    for count, moved in enumerate([one for one in tried if one not in ends], len(ends) + 1):
        suspects = suspects & moved if guilty in moved else suspects - moved
        if len(suspects) == 1:
            return count
    raise AssertionError(f"{len(suspects)} packages explain the results")


def main() -> None:
    print(f"Environments for one package of {PACKAGES}; the target is {TARGET} until it is named")
    print("package  until named  with the proof  one at a time")
    for seed in range(SEEDS):
        guilty = random.Random(seed).choice(NAMES)
        tried = environments(guilty)
        baseline = 2 + NAMES.index(guilty) + 1
        print(f"{guilty:7}  {until_named(tried, guilty):11}  {len(tried):14}  {baseline:13}")


if __name__ == "__main__":
    main()
