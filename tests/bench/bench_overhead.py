"""How much of a job's time is bisectbot's own, once wheels and builds are cached.

The steps and the installer (uv, behind a shim) note when they begin and end. All the rest of the
job's wall time counts as bisectbot's, its start and its report included.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "e2e"))

from world import GAIN, World

TEST_SECONDS = (0, 2, 5)


def timed(script: str, record: Path) -> str:
    return f"began=$EPOCHREALTIME\ntrap 'echo $began $EPOCHREALTIME >> \"{record}\"' EXIT\n{script}"


def take_total(record: Path) -> float:
    spans = [line.split() for line in record.read_text().splitlines()]
    record.write_text("")
    return sum(float(ended) - float(began) for began, ended in spans)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        world = World(Path(scratch), per_day=48)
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
        world.finish().bisect(env=variables)
        take_total(steps)
        take_total(installs)

        print("test adds  trials  builds  job      steps    installer  own      own a trial  share")
        for seconds in TEST_SECONDS:
            config["test"]["run"] = timed(f"sleep {seconds}; python test_app.py", steps)
            world.write_config()
            began = time.monotonic()
            cost = world.bisect(env=variables).report["cost"]
            job = time.monotonic() - began
            in_steps, installing = take_total(steps), take_total(installs)
            own = job - in_steps - installing
            print(
                f"{seconds:7} s  {cost['test_runs']:6}  {cost['builds']:6}  {job:5.1f} s  "
                f"{in_steps:5.1f} s  {installing:7.1f} s  {own:5.1f} s  "
                f"{own / cost['test_runs'] * 1000:8.0f} ms  {own / job:5.1%}"
            )


if __name__ == "__main__":
    main()
