"""A bisection through the workflow runner, with act running each workflow that is dispatched."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from cluster import wait_until
from fake_workflows import FILE, WorkflowGitHub, failed, job
from openapi import Contract
from test_action import LOOPBACK_ONLY, SOURCE
from tools import tool
from world import GAIN, World, environment, git, write_files

WORKFLOW = """\
name: Test
run-name: Trial ${{ inputs.name }}
on:
  workflow_dispatch:
    inputs:
      flint: {type: string}
      flint-commit: {type: string}
      name: {type: string}
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - run: 'echo "AssertionError: this job is not named" && exit 1'
  test:
    runs-on: ubuntu-latest
    strategy: {matrix: {device: [tpu]}}
    env:
      VERSION: ${{ inputs.flint }}
      BISECT_COMMIT: ${{ inputs.flint-commit }}
    steps:
      - uses: actions/checkout@v4
      - if: inputs.flint
        run: cp "$WORLD/index/flint-$VERSION"-*.whl .
      - if: inputs.flint-commit
        run: |
          git clone -q "$WORLD/flint.git" source && cd source
          git checkout -q "$BISECT_COMMIT" && python3 build.py ..
      - run: |
          python3 -m zipfile -e flint-*.whl . && touch flintvision.py
          python3 test_app.py
"""


def act(world, run, inputs):
    """Runs the workflow at the run's commit, and returns its jobs as GitHub would."""
    home = world.root / "runs" / str(run["id"])
    write_files(home, {".actrc": "", "event.json": json.dumps({"inputs": inputs})})
    git(home, "clone", "-q", str(world.app), "tree")
    git(home / "tree", "checkout", "-q", run["head_sha"])
    command = [tool("act"), "workflow_dispatch", "-e", home / "event.json", "--json"]
    command += ["-P", "ubuntu-latest=-self-hosted", "--no-cache-server", "--action-offline-mode"]
    command += ["--container-daemon-socket", "-", "-s", "GITHUB_TOKEN=dummy"]
    command += ["--env", f"WORLD={world.root}"]
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "ACT_DISABLE_VERSION_CHECK": "1"}
    done = subprocess.run(command, cwd=home / "tree", env=env, capture_output=True, text=True)
    jobs, output = [], {}
    for line in map(json.loads, done.stdout.splitlines()):
        name = line.get("jobID", "") + "".join(f" ({x})" for x in line.get("matrix", {}).values())
        if line.get("raw_output"):
            output[name] = output.get(name, "") + line["msg"]
        elif line.get("jobResult") == "failure":
            jobs.append(failed(name, output.get(name, "")))
        elif line.get("jobResult"):
            jobs.append(job(name, line["jobResult"], output.get(name, "")))
    assert len(jobs) == 2, done.stdout + done.stderr
    return jobs


def bisect_with_kills(root):
    world = World(root, days=3, per_day=3, bad_day=2, native_only=True)
    culprit = world.change(4, "Raise the gain", *GAIN)
    inputs = {"flint": "{version}", "flint-commit": "{commit}", "name": "{trial}"}
    workflow = {"file": FILE, "inputs": inputs, "jobs": ["test (tpu*"]}
    world.config["runners"] = [{"workflow": workflow, "slots": 2}]
    del world.config["test"], world.config["build"], world.config["wheels"]["siblings"]
    world.app_files[f".github/workflows/{FILE}"] = WORKFLOW
    world.finish()
    may_end = threading.Event()

    def execute(run, inputs):
        jobs = act(world, run, inputs)
        may_end.wait()
        return jobs

    with WorkflowGitHub(WORKFLOW, git(world.app, "rev-parse", "HEAD"), execute) as github:
        contract = Contract()
        github.complete = contract.complete
        assert world.bot("doctor", env=github.env).code == 0

        def kill_when(condition):
            command = world.command("run", "--log", world.log)
            with subprocess.Popen(command, cwd=world.app, env=environment(**github.env)) as bot:
                try:
                    wait_until(lambda: condition() or bot.poll() is not None, "the bot")
                    assert bot.poll() is None
                    may_end.clear()
                finally:
                    bot.kill()

        def looks():
            return len(github.sent("GET", "/runs$"))

        # Killed before its first runs are listed, and again as it waits for them.
        github.listing.clear()
        kill_when(lambda: github.dispatched)
        earlier = looks()
        kill_when(lambda: looks() > earlier + 4)
        github.listing.set()
        assert not github.cancelled
        # Killed in the middle of the search, with runs that then end while it is away.
        may_end.set()
        kill_when(lambda: any("flint-commit" in inputs for _, inputs in github.dispatched))
        may_end.set()
        github.wait_for_runs()
        run = world.bisect(env=github.env)
        github.wait_for_runs()

    assert run.code == 0 and run.finding["culprit"]["commit"] == culprit.commit, run.stderr
    # GitHub's description knows every field of every request and answer, but for our inputs.
    assert all(".inputs." in name for name in contract.unknown), contract.unknown
    assert run.finding["method"] == "parent"
    assert any("flint" in inputs for _, inputs in github.dispatched)
    assert not any(
        "flint" in inputs and "flint-commit" in inputs for _, inputs in github.dispatched
    )
    # A trial that was cancelled as no longer needed may be needed again.
    names = [
        inputs["name"] for run, inputs in github.dispatched if run["id"] not in github.cancelled
    ]
    assert len(names) == len(set(names))


def test_a_bisection_is_right_and_dispatches_nothing_twice_despite_kill_9(tmp_path):
    env = os.environ | {"PYTHONPATH": str(SOURCE / "tests/e2e")}
    subprocess.run([*LOOPBACK_ONLY, sys.executable, __file__, tmp_path], env=env, check=True)


if __name__ == "__main__":
    bisect_with_kills(Path(sys.argv[1]))
