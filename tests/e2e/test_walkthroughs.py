"""Types each walk-through of the manual into one shell, and looks for the output that it shows.

A `yaml` block that starts with a comment is saved under that name. A command must exit with 0,
unless its comment says otherwise. Output is compared by its words, since a page shows only a part.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from world import PROGRAM, environment

DOCS = Path(__file__).resolve().parents[2] / "docs"


@dataclass
class Step:
    command: str
    shown: list[str]

    @property
    def code(self):
        said = re.search(r"# exits with (\d+)$", self.command)
        return int(said[1]) if said else 0


def steps_of(page):
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S):
        if language == "yaml" and (name := re.match(r"# (\S+)\n", block)):
            yield Step(f"cat > {name[1]} <<'END'\n{block}END", [])
        elif language == "console":
            for part in re.split(r"^\$ ", block, flags=re.M)[1:]:
                command, *shown = part.splitlines()
                yield Step(command, [line for line in shown if line.strip(" …")])


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("name", ["nightly-pin.md", "lock-refresh.md", "source-build.md"])
@pytest.mark.slow
def test_a_walk_through_goes_as_the_manual_says(tmp_path, name):
    steps = list(steps_of((DOCS / name).read_text()))
    assert sum(len(step.shown) for step in steps) >= 3
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bisectbot").symlink_to(PROGRAM)
    env = environment(
        PATH=f"{tmp_path}/bin:{os.environ['PATH']}",
        XDG_STATE_HOME=str(tmp_path / "state"),
        PIP_NO_INDEX="1",
    )
    script = "exec 2>&1\n" + "".join(f'{step.command}\necho "@exit $?"\n' for step in steps)
    said = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, env=env, text=True)
    results = re.findall(r"(.*?)^@exit (\d+)\n", said, re.M | re.S)
    for step, (output, code) in zip(steps, results, strict=True):
        assert int(code) == step.code, f"$ {step.command}\n{output}"
        for line in step.shown:
            assert words(line) in words(output), f"$ {step.command}\n{output}"
