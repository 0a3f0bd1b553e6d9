"""How much sooner more slots finish: 64 commits, no clues, and a build that only sleeps.

As root, with sshd and Slurm installed, it measures those runners too.
"""

import math
import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path[:0] = [str(Path(__file__).parents[1] / name) for name in ("e2e", "services")]

from cluster import Cluster  # noqa: E402
from plain_roll import PlainRoll  # noqa: E402
from world import PROGRAM  # noqa: E402

COMMITS, CULPRIT = 64, 43
SLEEP_PER_CPU_SECOND = 20
TARGETS = {1: 1.0, 4: 0.6, 8: 0.45}


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(kind: str, slots: int, sleep: int, cluster: Any) -> tuple[float, float, int]:
    """The seconds, this machine's CPU seconds and the builds of one job."""
    with tempfile.TemporaryDirectory() as root:
        roll = PlainRoll(root, COMMITS, CULPRIT)
        config: dict[str, Any] = roll.config
        config["build"]["run"] += f"; sleep {sleep}"
        runner = getattr(cluster, f"{kind}_runner")(f"{root}/remote") if cluster else {"local": {}}
        config["runners"] = [runner | {"slots": slots}]
        config["steps"]["sandbox"] = "auto"
        start, cpu = time.monotonic(), children_cpu_seconds()
        run = roll.bisect(cluster=cluster)
        assert run.finding["culprit"]["commit"] == roll.culprit, run.stderr
        return time.monotonic() - start, children_cpu_seconds() - cpu, run.report["cost"]["builds"]


def compare(kind: str, sleep: int, cluster: Any = None) -> None:
    alone = 0.0
    for slots, target in TARGETS.items():
        seconds, _, builds = measure(kind, slots, sleep, cluster)
        alone = alone or seconds
        ratio = f"{seconds / alone:.2f} of one slot (target {target})" if slots > 1 else ""
        print(f"{kind:5} {slots} slots: {seconds:5.1f} s, {builds:2} builds  {ratio}", flush=True)


def time_repeats() -> None:
    with tempfile.TemporaryDirectory() as root:
        trials = PlainRoll(root).bisect().report["trials"]
    quickest = min(trial["seconds"] for trial in trials)
    print(f"a repeat of an empty test, in the sandbox, takes {quickest * 1000:.0f} ms")


def main() -> None:
    time_repeats()
    _, cpu, builds = measure("local", 1, 0, None)
    sleep = math.ceil(SLEEP_PER_CPU_SECOND * cpu / builds)
    print(f"a build and its tests take {cpu / builds:.2f} s of CPU, so a build sleeps {sleep} s")
    compare("local", sleep)
    if os.geteuid() == 0 and shutil.which("srun") and os.path.exists("/usr/sbin/sshd"):
        with tempfile.TemporaryDirectory() as root, Cluster(root, PROGRAM) as cluster:
            compare("ssh", sleep, cluster)
            compare("slurm", sleep, cluster)


if __name__ == "__main__":
    main()
