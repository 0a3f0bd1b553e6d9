"""The shipped workflow and action, linted by actionlint and run by act."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from bots import failed_roll, forge_env
from fake_github import FakeGitHub
from minimal_root import make_root
from tools import tool
from world import PROGRAM, World, git, write_files

SOURCE = Path(__file__).parents[2]
WORKFLOW = (SOURCE / "config/workflows/bisectbot.yml").read_text()
ACTION = "your-org/bisectbot@main"

# act looks for its outward address, and has no switch to stop that.
LOOPBACK_ONLY = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "sh", "-c"]
LOOPBACK_ONLY += ['ip link set lo up && ip addr add 127.0.0.2/8 dev lo && exec "$@"', "sh"]

# Only GitHub takes artifacts. This keeps each in a folder, from which the fake then serves it.
UPLOAD = """\
name: Upload
description: Copies a folder
inputs:
  name: {description: ""}
  path: {description: ""}
  overwrite: {description: ""}
  retention-days: {description: ""}
  if-no-files-found: {description: ""}
outputs: {artifact-id: {description: "", value: "${{ steps.copy.outputs.id }}"}}
runs:
  using: composite
  steps:
    - id: copy
      shell: bash
      run: cp -R "${{ inputs.path }}" "$UPLOADS/${{ inputs.name }}" && echo id=1 >> "$GITHUB_OUTPUT"
"""

# Like the real one, and unlike act's, it empties its folder first.
CHECKOUT = """\
name: Checkout
description: Clones the downstream
inputs: {path: {description: "", default: .}, persist-credentials: {description: ""}}
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        mkdir -p "${{ inputs.path }}" && cd "${{ inputs.path }}" && find . -mindepth 1 -delete
        git clone -q "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
"""

TOOLCHAIN = """\
      - run: |
          mkdir -p tools/bin && ln -s /bin/true tools/bin/my-compiler
          echo "$PWD/tools/bin" >> "$GITHUB_PATH"
"""


def actionlint(root, files):
    git(root, "init", "-q")
    write_files(root, files)
    done = subprocess.run([tool("actionlint")], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint_accepts_the_workflows_and_their_use_of_the_action(tmp_path):
    shutil.copy(SOURCE / "action.yml", tmp_path)
    shutil.copytree(SOURCE / ".github", tmp_path / ".github")
    actionlint(tmp_path, {".github/workflows/bisectbot.yml": WORKFLOW.replace(ACTION, "./")})


def test_actionlint_accepts_the_actions_steps(tmp_path):
    """It reads no action.yml, so the steps are put in a workflow."""
    head, steps = (SOURCE / "action.yml").read_text().split("  using: composite\n")
    inputs = head.partition("\ninputs:\n")[2].partition("\noutputs:\n")[0].splitlines()
    names = [line.strip() for line in inputs if line.endswith(":")]
    declared = ", ".join(f"{name} {{type: string}}" for name in names)
    workflow = f"on: {{workflow_call: {{inputs: {{{declared}}}}}}}\n"
    workflow += "jobs:\n action:\n  runs-on: ubuntu-latest\n" + steps
    actionlint(tmp_path, {".github/workflows/action.yml": workflow})


def copy_action(folder):
    """The action's tree as Actions has it, with a `dev` that only notes its call."""
    for name in ("bot", "cmake", "config", "include", "tools"):
        shutil.copytree(SOURCE / name, folder / name)
    for name in ("CMakeLists.txt", "action.yml"):
        shutil.copy(SOURCE / name, folder)
    (folder / "dev").write_text('#!/bin/sh\necho "dev $*"\n')
    (folder / "dev").chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("release") / "bisectbot.tar.gz"
    subprocess.run([SOURCE / "tools/release.sh", "pack", PROGRAM, path], check=True)
    return path


def publish(github, archive, action):
    github.logs[1] = archive.read_bytes()
    command = [action / "tools/release.sh", "record", archive, f"{github.url}/blobs/1"]
    subprocess.run(command, check=True)


def set_up(action, temp, wrapper=(), **env):
    """Runs the action's first step, and returns what it printed and the program that it chose."""
    shutil.rmtree(temp, ignore_errors=True)
    temp.mkdir()
    env = {"PATH": os.environ["PATH"], "RUNNER_TEMP": temp, "GITHUB_OUTPUT": temp / "out"} | env
    command = [*wrapper, action / "tools/set_up_action.sh"]
    said = subprocess.check_output(command, env=env, stderr=subprocess.STDOUT, text=True)
    return said, Path(re.search("program=(.*)", (temp / "out").read_text())[1])


def test_only_the_archive_of_this_very_source_is_used(tmp_path, github, archive):
    action, temp = copy_action(tmp_path / "action"), tmp_path / "temp"

    def builds_because(reason):
        said, program = set_up(action, temp)
        assert reason in said and "dev build" in said, said
        assert program == action / "build/bisectbot" and not (temp / "bisectbot-release").exists()

    builds_because("not a release")
    publish(github, archive, action)
    said, program = set_up(action, temp)
    assert "dev build" not in said and program.is_relative_to(temp)
    loaded = re.findall(r"=> (\S+)", subprocess.check_output(["ldd", program], text=True))
    outside = {Path(path).name.partition(".")[0] for path in loaded if str(temp) not in path}
    assert outside <= {"libc", "libm", "libresolv", "libdl", "libpthread", "librt"}
    root = program.parents[1]
    sources = (root / "licenses/SOURCES").read_text()
    assert all(f"{library.name}: " in sources for library in (root / "lib").iterdir())
    assert "LINKING EXCEPTION" in next(root.glob("licenses/libgit2*")).read_text()

    github.logs[1] += b"\0"
    builds_because("does not have the hash")
    github.fail("GET", "/blobs/", 404)
    builds_because("could not be downloaded")
    (action / "bot/new.c").touch()
    builds_because("source has changed")


def test_the_archive_runs_the_demo_with_only_git_gcc_and_python(tmp_path, archive):
    root = tmp_path / "root"
    make_root(root, ["git", "gcc", "libc6-dev", "python3-dev", "python3-venv"])
    subprocess.run(["tar", "-C", root, "-xzf", archive], check=True)
    shutil.copy(PROGRAM, root / "unpacked")
    inside = [tool("bwrap"), "--unshare-all", "--bind", root, "/", "--chdir", "/", "--dir", "/tmp"]
    inside += ["--dev", "/dev", "--proc", "/proc"]
    options = {"env": {"PATH": "/usr/bin", "HOME": "/tmp"}, "capture_output": True, "text": True}
    # The control: the root lacks the libraries.
    assert "shared libraries" in subprocess.run([*inside, "/unpacked"], **options).stderr
    done = subprocess.run([*inside, "/bisectbot/bin/bisectbot", "demo"], **options)
    shutil.rmtree(root)
    assert done.returncode == 0 and "Culprit:" in done.stdout, done.stdout + done.stderr


def test_the_set_up_survives_a_container_without_sudo_or_apt(tmp_path):
    action, tools = copy_action(tmp_path / "action"), tmp_path / "bin"
    tools.mkdir()
    for name in ("bash", "dirname", "env", "realpath", "tee"):
        (tools / name).symlink_to(tool(name))
    switch = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
    for user in ("0", "1001"):
        container = [tool("bwrap"), "--unshare-all", "--uid", user, "--ro-bind", "/", "/"]
        container += ["--dev", "/dev", "--bind", tmp_path, tmp_path, "--tmpfs", "/proc"]
        container += ["--ro-bind", __file__, switch]
        hosted = {"PATH": tools, "RUNNER_ENVIRONMENT": "github-hosted", "BINARY": PROGRAM}
        said, program = set_up(action, tmp_path / "temp", container, **hosted)
        assert str(program) == PROGRAM and said.count("::warning::") == 2
        assert ("sudo" in said) == (user != "0")


def act(world, github, name, event, time="1h"):
    """Runs the workflow as a new run on a new machine, and serves what it uploads."""
    root = world.root
    path = ".github/workflows/bisectbot.yml"
    run = github.add_run(git(world.app, "rev-parse", "HEAD"), {}, None, path=path, event=name)
    (root / "event.json").write_text(json.dumps(event))
    command = [tool("act"), name, "-e", root / "event.json", "-P", "ubuntu-latest=-self-hosted"]
    command += ["--no-cache-server", "--action-offline-mode", "--container-daemon-socket", "-"]
    command += ["--no-skip-checkout", "-s", f"GITHUB_TOKEN={github.token}", "--var", f"TIME={time}"]
    for used in (ACTION, "actions/checkout@v4", "actions/upload-artifact@v4"):
        folder = root / used.partition("/")[2].partition("@")[0]
        command += ["--local-repository", f"{root}/forge/{used}={folder}"]
    variables = forge_env(world, github) | {"GITHUB_REPOSITORY": github.repo}
    variables |= {"GITHUB_RUN_ID": run["id"], "UPLOADS": root / "uploads"}
    del variables["GH_TOKEN"]
    for variable, value in variables.items():
        command += ["--env", f"{variable}={value}"]
    env = {"PATH": os.environ["PATH"], "HOME": str(root), "ACT_DISABLE_VERSION_CHECK": "1"}
    write_files(root, {".actrc": ""})
    done = subprocess.run(command, cwd=world.app, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    run["conclusion"] = "success"
    for upload in root.glob("uploads/*"):
        github.add_artifact(run, upload.name, upload)
        shutil.rmtree(upload)
    return done.stdout + done.stderr


def run_the_workflow(root, archive):
    world = World(root)
    workflow = WORKFLOW.replace("    steps:\n", "    steps:\n" + TOOLCHAIN)
    workflow += "          time: ${{ vars.TIME }}\n"
    world.app_files[".github/workflows/bisectbot.yml"] = workflow
    world.config["build"]["run"] = "my-compiler\n" + world.config["build"]["run"]
    culprit = failed_roll(world)
    write_files(root, {"upload-artifact/action.yml": UPLOAD, "checkout/action.yml": CHECKOUT})
    with FakeGitHub(login="github-actions[bot]") as github:
        publish(github, archive, copy_action(root / "bisectbot"))
        issue = github.add_issue()
        act(world, github, "issue_comment", github.comment_event(issue, "Nothing to do here"))
        assert not github.requests

        # There is nowhere to upload to yet.
        run = github.add_run(git(world.app, "rev-parse", "HEAD"), {"test": world.log.read_text()})
        act(world, github, "issue_comment", github.comment_event(issue, "/BISECT"), time="1ms")
        assert "Nothing was saved" in github.comments_on(issue)[0]

        (root / "uploads").mkdir()
        output = act(world, github, "workflow_run", github.run_event(run))
        assert culprit.commit[:7] in github.comments_on(issue + 1)[0]
        assert f"culprit={culprit.commit}" in output
        [logs] = [a for a in github.artifacts if a["name"].startswith("bisectbot-logs-")]
        link = f"/actions/runs/{logs['workflow_run']['id']}#artifacts)"
        assert link in github.comments_on(issue + 1)[0]
        with zipfile.ZipFile(io.BytesIO(github.logs[logs["id"]])) as files:
            assert {b"30 != 20" in files.read(name) for name in files.namelist()} == {False, True}
        builds, runs = world.counted("builds"), world.counted("runs")

        output = act(
            world, github, "issue_comment", github.comment_event(issue, "/bisect continue")
        )
        [answer] = github.comments_on(issue)
        assert culprit.commit[:7] in answer
        assert world.counted("builds") == builds, output
        assert len(world.counted("runs")) < 1.5 * len(runs), output


def test_act_runs_the_workflow_from_the_release_and_carries_the_state(tmp_path, archive):
    env = os.environ | {"PYTHONPATH": str(SOURCE / "tests/e2e")}
    command = [*LOOPBACK_ONLY, sys.executable, __file__, tmp_path, archive]
    subprocess.run(command, env=env, check=True)


if __name__ == "__main__":
    run_the_workflow(*map(Path, sys.argv[1:]))
