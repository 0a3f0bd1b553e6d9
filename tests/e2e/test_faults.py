"""No fault of the machine may change a verdict or lose finished work.

BISECTBOT_KILLS sets how many times the job is killed, and BISECTBOT_SEED when.
"""

import contextlib
import fcntl
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fake_github import FakeGitHub
from world import GAIN, MARGIN, World, environment, git


@pytest.fixture
def broken(tmp_path):
    world = World(tmp_path, days=3, per_day=3, bad_day=2)
    world.culprit = world.change(7, "Raise the gain", *GAIN)
    del world.config["test"]["setup"]
    return world


def start(world, *arguments, env=None):
    return subprocess.Popen(
        world.command("run", "--log", world.log, *arguments),
        cwd=world.app,
        env=environment(**(env or {})),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def assert_found(world, run):
    assert run.code == 0, run.stderr
    assert run.finding["culprit"]["commit"] == world.culprit.commit


def stored_builds(world):
    query = "SELECT part FROM results WHERE step = 'build.run'"
    if not (world.state / "builds").exists():
        return set()
    with contextlib.closing(sqlite3.connect(world.state / "state.db")) as database:
        return {row[0] for row in database.execute(query)}


@pytest.mark.slow
def test_kill_9_at_random_moments(broken):
    world = broken.finish()
    rng = random.Random(int(os.environ.get("BISECTBOT_SEED", "1")))
    kills = int(os.environ.get("BISECTBOT_KILLS", "8"))
    began = time.monotonic()
    assert_found(world, world.bisect())
    whole = time.monotonic() - began
    with FakeGitHub() as github:
        while kills:
            shutil.rmtree(world.state)
            issue = github.add_issue()
            post = ("--post", f"{github.repo}#{issue}")
            finished = False
            while not finished:
                stored, counted = stored_builds(world), len(world.counted("builds"))
                with start(world, *post, env=github.env) as process:
                    try:
                        process.communicate(timeout=rng.uniform(0, whole / 2) if kills else None)
                        finished = True
                    except subprocess.TimeoutExpired:
                        process.kill()
                        kills -= 1
                assert not stored & set(world.counted("builds")[counted:])
            assert process.returncode == 0
            (comment,) = github.comments_on(issue)
            assert f"commit/{world.culprit.commit}" in comment
            assert_found(world, world.bisect())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_no_process(broken, number):
    lock = broken.counts / "lock"
    broken.config["build"]["run"] = f'flock "{lock}" sh -c \'touch "{lock}ed"; sleep 600\' & wait'
    with start(broken.finish()) as process:
        while not Path(f"{lock}ed").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
        printed = process.communicate()[0]
    subprocess.run(["flock", "-w", "60", lock, "true"], check=True)
    if number == signal.SIGINT:
        assert process.returncode == 3
        assert broken.culprit.commit[:7] in printed
        assert "interrupted" in printed


@pytest.mark.slow
def test_two_jobs_on_one_state_folder(broken):
    other = broken.change(4, "Retune", *MARGIN)
    world = broken.finish()
    later = ("--test", "test_scaled", "--json", "-")
    with start(world, *later) as first, start(world, *later) as twin:
        earlier = world.bisect("--test", "test_width")
        printed = [process.communicate()[0] for process in (first, twin)]
    assert earlier.finding["culprit"]["commit"] == other.commit
    assert (first.returncode, twin.returncode) == (0, 0)
    assert all(f'"commit": "{world.culprit.commit}"' in text for text in printed)


def overwrite(path, data):
    path.chmod(0o644)
    path.write_bytes(data)


@pytest.mark.slow
def test_damaged_state_changes_no_verdict(broken):
    world = broken.finish()
    assert_found(world, world.bisect())
    done = world.counted("builds"), world.counted("runs")

    overwrite(world.state / "state.db", b"rubbish" * 1000)
    run = world.bisect()
    assert_found(world, run)
    assert "restored" in run.stderr
    assert world.counted("builds") == done[0]
    done = world.counted("builds"), world.counted("runs")

    for path in (world.state / "mirrors").glob("*/objects/*/*"):
        if path.is_file():
            overwrite(path, b"rubbish")
    assert_found(world, world.bisect())
    assert (world.counted("builds"), world.counted("runs")) == done

    good_wheel = world.nightlies[0].wheel.read_bytes()
    for number, blob in enumerate(sorted((world.state / "blobs").iterdir())):
        overwrite(blob, good_wheel if number % 2 else blob.read_bytes()[:10])
    assert_found(world, world.bisect())


@pytest.mark.slow
def test_a_force_pushed_upstream_and_a_shallow_downstream(broken):
    world = broken.finish()
    world.commit_downstream("Notes", {"NOTES": ""})
    whole = world.app.rename(world.root / "whole")
    git(world.root, "clone", "-q", "--depth=1", f"file://{whole}", str(world.app))
    assert_found(world, world.bisect())
    tip = git(world.upstream, "commit-tree", "-p", "main~3", "-m", "Rewritten", "main^{tree}")
    git(world.upstream, "update-ref", "refs/heads/main", tip)
    assert_found(world, world.bisect())


@pytest.mark.slow
def test_a_full_disk_in_a_step_is_retried_and_never_stored(broken):
    full = broken.counts / "full"
    error = "OSError: [Errno 28] No space left on device"
    broken.config["build"]["run"] = (
        f'if [ -e "{full}" ]; then echo "{error}"; exit 1; fi\n' + broken.config["build"]["run"]
    )
    full.touch()
    run = broken.finish().bisect()
    assert run.code == 1
    assert "No space left" in run.stderr
    assert not stored_builds(broken)
    full.unlink()
    assert_found(broken, broken.bisect())


FILL_AND_FREE = """
mount -t tmpfs -o size=64m tmpfs "$STATE"
for free in 0 100 400 900 1600; do
    rm -f "$STATE/ballast"
    available=$(df -k --output=avail "$STATE" | tail -n 1)
    fallocate -l "$((available - free))K" "$STATE/ballast"
    "$@" >"$STATE.$free.json" 2>"$STATE.$free.err" && echo 0 || echo $?
done
rm "$STATE/ballast"
"$@" >"$STATE.last.json"
"""


@pytest.mark.slow
def test_a_state_folder_on_a_full_disk(broken):
    unshare = ["unshare", "-m"] if os.geteuid() == 0 else ["unshare", "-Urm"]
    if subprocess.run([*unshare, "true"], check=False, capture_output=True).returncode:
        pytest.skip("there are no mount namespaces here")
    world = broken.finish()
    world.state.mkdir()
    command = world.command("run", "--log", world.log, "--json", "-")
    codes = subprocess.check_output(
        [*unshare, "bash", "-ec", FILL_AND_FREE, "bash", *command],
        cwd=world.app,
        env=environment(STATE=str(world.state)),
        text=True,
    ).split()
    assert codes[0] == "1"
    assert set(codes) <= {"0", "1"}
    named = f'"culprit": {{ "commit": "{world.culprit.commit}"'
    reports = [" ".join(path.read_text().split()) for path in world.root.glob("state.*.json")]
    assert all(named in report for report in reports if report)
    assert any(reports)


@pytest.mark.slow
def test_unruly_steps(broken):
    lock = broken.counts / "lock"
    broken.config["test"]["setup"] = (
        f'cat; setsid flock -s "{lock}" sleep 600 &\nhead -c 30000000 /dev/zero | tr "\\0" x; echo'
    )
    world = broken.finish()
    assert_found(world, world.bisect("--good", world.commits[6], "--bad", world.commits[7]))
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)


@pytest.mark.slow
def test_nothing_stale_is_reused(broken):
    world = broken.finish()

    def more_work(*flags):
        world.write_config()
        before = len(world.counted("builds")), len(world.counted("runs"))
        ends = ("--good", world.commits[6], "--bad", world.commits[7])
        assert_found(world, world.bisect(*ends, *flags))
        return len(world.counted("builds")) > before[0], len(world.counted("runs")) > before[1]

    assert more_work() == (True, True)
    world.config["budget"] |= {"builds": 9}
    assert more_work() == (False, False)
    assert more_work("--fresh") == (False, True)
    world.config["test"]["run"] += "true\n"
    assert more_work() == (False, True)
    (world.app / "untracked.txt").write_text("new")
    assert more_work() == (False, True)
    world.config["build"]["run"] = "export FLINT_EXTRA='#'\n" + world.config["build"]["run"]
    assert more_work() == (True, True)
    world.config["steps"]["env"] = {"MODE": "other"}
    assert more_work() == (True, True)
    other = "/usr/bin/python3"
    if os.path.realpath(other) != os.path.realpath(sys.executable):
        world.config["test"]["python"] = other
        assert more_work() == (True, True)


def test_passes_that_another_job_stored_do_not_blame_the_next_commit(world):
    """After the first job the machine changes, so that every commit fails."""
    world.change(21, "Retune", *MARGIN)
    drift = world.counts / "drift"
    world.config["test"]["setup"] = f'[ ! -e "{drift}" ] || python -c "raise OSError(22)"'
    del world.config["wheels"], world.config["pin"]
    world.config["build"].pop("overlay")
    world.app_files["flintvision.py"] = ""
    world.finish()
    good = ("--good", world.commits[19], "--json", "-")
    assert world.bot("run", "--bad", world.commits[20], *good).code == 4
    drift.touch()
    run = world.bot("run", "--good", world.commits[20], "--bad", world.commits[21], "--json", "-")
    assert "did not show this failure in an earlier job" in run.finding["evidence"]
    assert (run.finding["cause"], run.finding["culprit"]) == ("environment", None)


@pytest.mark.slow
def test_a_test_that_never_reaches_its_server_stops_nothing(broken):
    offline = (
        "    def test_hub(self):\n"
        "        raise OSError('Max retries exceeded with url: /model')\n\n    def test_sync"
    )
    world = broken.finish()
    tests = world.app / "test_app.py"
    tests.write_text(tests.read_text().replace("    def test_sync", offline))
    assert_found(world, world.bisect())
