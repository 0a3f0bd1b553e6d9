"""How much of a job's time is bisectbot's own, once wheels and builds are cached.

The steps and the installer (uv, behind a shim) note their own CPU time. All the rest counts as
bisectbot's, its start, its sandboxes and its report included. BENCH_BASELINE may name another
bisectbot to measure in the same way.
"""

import os
import re
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "e2e"))

import world as worlds
from world import GAIN, World


def timed(script: str, record: Path) -> str:
    return f"trap 'times >> \"{record}\"' EXIT\n{script}"


def take_total(record: Path) -> float:
    spans = re.findall(r"(\d+)m([\d.]+)s", record.read_text())
    record.write_text("")
    return sum(60 * int(minutes) + float(seconds) for minutes, seconds in spans)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(program: str, scratch: Path) -> None:
    worlds.PROGRAM = program
    world = World(scratch, per_day=48)
    config: dict[str, Any] = world.config
    del config["budget"]
    world.change(120, "Raise the gain", *GAIN)
    steps, installs = world.counts / "steps", world.counts / "installs"
    shutil.copy(shutil.which("uv") or sys.exit("uv is not on PATH"), world.counts / "real-uv")
    shim = world.counts / "uv"
    shim.write_text("#!/bin/bash\n" + timed(f'"{world.counts}/real-uv" "$@"', installs))
    shim.chmod(0o755)
    variables = {"PATH": f"{world.counts}:{os.environ['PATH']}"}
    config["test"]["setup"] = timed("python generate.py", steps)
    config["build"]["run"] = timed(config["build"]["run"], steps)
    world.finish().bisect(env=variables)
    take_total(steps)
    take_total(installs)

    config["test"]["run"] = timed("python test_app.py", steps)
    world.write_config()
    began, used = time.monotonic(), cpu_seconds()
    runs = world.bisect(env=variables).report["cost"]["test_runs"]
    wall, cpu = time.monotonic() - began, cpu_seconds() - used
    in_steps, installing = take_total(steps), take_total(installs)
    own = cpu - in_steps - installing
    print(
        f"{runs:6}  {wall:5.1f} s  {cpu:5.1f} s  {in_steps:5.1f} s  {installing:7.1f} s  "
        f"{own / runs * 1000:8.0f} ms  {program}"
    )


def main() -> None:
    print("trials     wall      CPU    steps  installer  own a trial")
    for program in filter(None, [worlds.PROGRAM, os.environ.get("BENCH_BASELINE")]):
        with tempfile.TemporaryDirectory() as scratch:
            measure(program, Path(scratch))


if __name__ == "__main__":
    main()
