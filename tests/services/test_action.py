"""The shipped workflow and action, linted by actionlint and run by act."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from bots import failed_roll, forge_env
from fake_github import FakeGitHub
from tools import tool
from world import PROGRAM, World, git, write_files

SOURCE = Path(__file__).parents[2]
WORKFLOW = (SOURCE / "config/workflows/bisectbot.yml").read_text()
ACTION = "your-org/bisectbot@main"

# act looks for its outward address, and has no switch to stop that.
LOOPBACK_ONLY = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "sh", "-c"]
LOOPBACK_ONLY += ['ip link set lo up && ip addr add 127.0.0.2/8 dev lo && exec "$@"', "sh"]

# Actions' cache exists only on GitHub.
NO_CACHE = """\
name: No cache
description: Does nothing
inputs: {path: {description: ""}, key: {description: ""}, restore-keys: {description: ""}}
runs: {using: composite, steps: [{run: "true", shell: bash}]}
"""


def actionlint(root, files):
    git(root, "init", "-q")
    write_files(root, files)
    done = subprocess.run([tool("actionlint")], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint_accepts_the_workflow_and_its_use_of_the_action(tmp_path):
    shutil.copy(SOURCE / "action.yml", tmp_path)
    actionlint(tmp_path, {".github/workflows/bisectbot.yml": WORKFLOW.replace(ACTION, "./")})


def test_actionlint_accepts_the_actions_steps(tmp_path):
    """It reads no action.yml, so the steps, the cache's among them, are put in a workflow."""
    head, steps = (SOURCE / "action.yml").read_text().split("  using: composite\n")
    inputs = head.partition("\ninputs:\n")[2].partition("\noutputs:\n")[0].splitlines()
    names = [line.strip() for line in inputs if line.endswith(":")]
    declared = ", ".join(f"{name} {{type: string}}" for name in names)
    workflow = f"on: {{workflow_call: {{inputs: {{{declared}}}}}}}\n"
    workflow += "jobs:\n action:\n  runs-on: ubuntu-latest\n" + steps
    actionlint(tmp_path, {".github/workflows/action.yml": workflow})


def act(world, github, name, event):
    root = world.root
    (root / "event.json").write_text(json.dumps(event))
    command = [tool("act"), name, "-e", root / "event.json", "-P", "ubuntu-latest=-self-hosted"]
    command += ["--no-cache-server", "--action-offline-mode", "--container-daemon-socket", "-"]
    command += ["--local-repository", f"{root}/forge/{ACTION}={root / 'action'}"]
    command += ["--local-repository", f"{root}/forge/actions/cache@v4={root / 'cache'}"]
    command += ["-s", f"GITHUB_TOKEN={github.token}", "--var", f"BISECTBOT_BINARY={PROGRAM}"]
    for variable, value in (forge_env(world, github) | {"GITHUB_REPOSITORY": github.repo}).items():
        if variable != "GH_TOKEN":
            command += ["--env", f"{variable}={value}"]
    env = {"PATH": os.environ["PATH"], "HOME": str(root), "ACT_DISABLE_VERSION_CHECK": "1"}
    write_files(root, {".actrc": ""})
    done = subprocess.run(command, cwd=world.app, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def run_both_events(root):
    world = World(root)
    world.app_files[".github/workflows/bisectbot.yml"] = WORKFLOW
    culprit = failed_roll(world)
    write_files(root, {f"cache/{part}/action.yml": NO_CACHE for part in ("restore", "save")})
    write_files(root, {"action/action.yml": (SOURCE / "action.yml").read_text()})
    with FakeGitHub(login="github-actions[bot]") as github:
        issue = github.add_issue()
        act(world, github, "issue_comment", github.comment_event(issue, "Nothing to do here"))
        assert not github.requests

        run = github.add_run(git(world.app, "rev-parse", "HEAD"), {"test": world.log.read_text()})
        for name, event, place in [
            ("issue_comment", github.comment_event(issue, "/BISECT"), issue),
            ("workflow_run", github.run_event(run), issue + 1),
        ]:
            output = act(world, github, name, event)
            [answer] = github.comments_on(place)
            assert culprit.commit[:7] in answer
            assert f"culprit={culprit.commit}" in output and "Save the state" in output


def test_act_runs_the_workflow_for_both_events(tmp_path):
    env = os.environ | {"PYTHONPATH": str(SOURCE / "tests/e2e")}
    subprocess.run([*LOOPBACK_ONLY, sys.executable, __file__, tmp_path], env=env, check=True)


if __name__ == "__main__":
    run_both_events(Path(sys.argv[1]))
