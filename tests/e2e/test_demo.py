"""The demo, and the commands that look at a finished job."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from world import PROGRAM, environment, git


def bot(directory, *arguments, **variables):
    command = [PROGRAM, *arguments]
    env = environment(**variables)
    return subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True)


def test_the_demo_tells_the_whole_story_and_can_be_printed_again(tmp_path):
    done = bot(tmp_path, "demo", "--keep", "kept", "--json", "a.json", "--markdown", "a.md")
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "a.json").read_text())
    (finding,) = report["findings"]
    changes = git(tmp_path / "kept/kiln.git", "rev-list", "main", "--", "csrc/rounding.c").split()
    relanded, reverted, landed, _ = changes
    assert finding["culprit"]["commit"] == reverted
    assert finding["reverts"][0]["commit"] == landed
    assert (finding["fixed_by"]["commit"], finding["fixed_by"]["tested"]) == (relanded, True)
    assert finding["companions"][0]["pr"] == 212
    assert done.stdout.startswith("The roll to kiln 0.9.dev20250306 broke on an upstream revert\n")
    manual = (Path(__file__).resolve().parents[2] / "docs/reports.md").read_text()
    fields = set(re.findall(r'"(\w+)":', json.dumps(report)))
    assert fields - set(re.findall(r"`(\w+)`", manual)) == set()

    state = ["--state", "kept/state"]
    _, row, result = bot(tmp_path, "jobs", *state).stdout.splitlines()
    assert row.startswith(report["job"])
    assert result.endswith(f"upstream revert: {reverted[:7]}")
    again = bot(tmp_path, "report", report["job"][:4].upper(), *state, "--markdown", "b.md")
    assert again.stdout == done.stdout
    assert (tmp_path / "b.md").read_text() == (tmp_path / "a.md").read_text()
    assert json.loads(bot(tmp_path, "report", *state, "--json", "-").stdout) == report

    # As a kill and a damaged row would leave it.
    with closing(sqlite3.connect(tmp_path / "kept/state/state.db")) as db, db:
        db.execute("UPDATE jobs SET status = 'running', report = '{'")
    listed = bot(tmp_path, "jobs", *state, "--json", "-")
    assert json.loads(listed.stdout)["jobs"][0]["status"] == "stopped"
    assert "warning: cannot read job" in listed.stderr
    assert bot(tmp_path, "report", *state).returncode == 1


@pytest.mark.parametrize("programs", [[], ["python3"]])
def test_a_missing_tool_is_named_and_nothing_is_left(tmp_path, programs):
    for name in programs:
        real = subprocess.check_output([name, "-c", "import sys; print(sys.executable)"], text=True)
        (tmp_path / name).symlink_to(os.path.realpath(real.strip()))
    done = bot(tmp_path, "demo", PATH=str(tmp_path), TMPDIR=str(tmp_path))
    assert done.returncode == 1
    assert ("no git" if programs else "'python3'") in done.stderr
    assert "apt-get install" in done.stderr
    assert os.listdir(tmp_path) == programs


def test_the_demo_overwrites_nothing(tmp_path):
    shutil.copy(__file__, tmp_path)
    done = bot(tmp_path, "demo", "--keep", ".")
    assert done.returncode == 2
    assert "is not empty" in done.stderr
