"""Steps in real podman containers, on each kind of runner, with kills and a failing engine."""

import os
import signal
import tempfile

import pytest

from cluster import Cluster, wait_until
from engine import PLATFORM, PYTHON, PYTHON_PATH, Engine
from plain_roll import PlainRoll, finish
from test_runners import assert_right, runner, start_and_stall
from world import GAIN, PROGRAM, World

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="this podman and Slurm need root")


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory() as root, Cluster(root, PROGRAM) as running:
        yield running


@pytest.fixture(scope="module")
def engine():
    # A short path, for the sockets.
    with tempfile.TemporaryDirectory() as root:
        podman = Engine(root)
        yield podman
        podman.close()


@pytest.fixture
def roll(tmp_path, engine):
    # A comma means something in an engine's mount options.
    roll = PlainRoll(tmp_path / "a,b", commits=2, culprit=2)
    roll.config["budget"] = {"confidence": 0.5}
    roll.config["steps"] |= engine.steps()
    yield roll
    engine.fault.unlink(missing_ok=True)


def stall_first_build(roll, cluster):
    # `timeout` leaves its process group.
    roll.config["build"]["run"] = f"touch {roll.shared}/stalled; exec timeout 600 sleep 600"
    return start_and_stall(roll, cluster)


def test_a_bisection_from_source_in_an_image_with_no_python_bash_or_git(engine, roll):
    token, key = "dummy-token-for-this-test", roll.shared / "keys/app.pem"
    key.parent.mkdir()
    key.write_text(token)
    roll.config["steps"] |= {"hidden": [str(key.parent)], "env": {"LINES": "one\ntwo"}}
    roll.config["steps"]["engine_args"] += ["--env", "GH_TOKEN"]
    look = f"env; cat /proc/*/environ {key} || true; ls /usr {roll.root}/state || true"
    roll.config["build"]["run"] += f"\n({look}) >> {roll.shared}/seen 2>&1"
    assert_right(roll, roll.bisect(env={"GH_TOKEN": token}))
    seen = (roll.shared / "seen").read_text()
    assert "EDITION=1" in seen and "LINES=one\ntwo" in seen
    assert token not in seen and "state.db" not in seen and "\nshare\n" not in seen
    assert not engine.containers()


def test_results_are_stored_under_the_images_digest(engine, roll):
    name = roll.config["steps"]["image"] = "localhost/moving:1"
    roll.commits = roll.commits[1:]
    roll.config["build"]["run"] = f'echo "$EDITION" >> {roll.shared}/builds; exit 125'
    builds = []
    for edition in ("1", None, "2"):
        if edition:
            engine.make(name, f"EDITION={edition}")
        roll.bisect()
        builds.append((roll.shared / "builds").read_text().split())
    assert set(builds[0]) == {"1"} and builds[1] == builds[0]
    assert builds[2] == builds[0] + ["2"] * len(builds[0])


def test_a_bisection_with_wheels_that_fit_only_the_images_python(tmp_path, engine):
    engine.make_python({"only_here.py": "", "flint/__init__.py": "raise SystemExit('stale')"})
    world = World(tmp_path, days=2, per_day=2, bad_day=1)
    culprit = world.change(2, "Raise the gain", *GAIN)
    world.config["steps"] |= engine.steps(PYTHON) | {"sandbox": "required"}
    world.config["test"] |= {"python": PYTHON_PATH, "setup": "python -c 'import only_here'"}
    world.config["budget"]["confidence"] = 0.5
    world.finish()
    for wheel in list(world.index.iterdir()):
        wheel.rename(wheel.with_name(wheel.name.replace("-any.", f"-{PLATFORM}.")))
    run = world.bisect()
    assert run.code == 0 and run.finding["culprit"]["commit"] == culprit.commit, run.stderr
    assert not engine.containers()


@pytest.mark.parametrize("kind", ["ssh", "slurm"])
def test_a_remote_bisection(cluster, engine, roll, kind):
    roll.commits = roll.commits[1:]
    roll.config["runners"] = [runner(cluster, kind, roll.root)]
    roll.config["test"]["run"] = f'[ "$EDITION" = 1 ] || exit 125; {roll.is_good} || kill -SEGV $$'
    run = roll.bisect(cluster=cluster)
    assert_right(roll, run)
    assert run.finding["failure"]["kind"] == "crash"


@pytest.mark.parametrize(
    "kind, victims",
    [("local", "bot"), ("local", "all"), ("ssh", "bot"), ("slurm", "bot")],
)
def test_no_container_outlives_kill_9(cluster, engine, roll, kind, victims):
    roll.config["runners"] = [runner(cluster, kind, roll.root)]
    bot = stall_first_build(roll, cluster)
    assert engine.containers()
    # The worker, the script that would remove the container, and the engine's client.
    others = [
        pid
        for pid, words in cluster.work().items()
        if victims == "all" and (words == f"{PROGRAM} worker" or "--entrypoint" in words)
    ]
    assert len(others) == (3 if victims == "all" else 0)
    cluster.signal([bot.pid, *others], signal.SIGSTOP)
    cluster.signal([bot.pid, *others], signal.SIGKILL)
    finish(bot)
    wait_until(lambda: not cluster.work(), "every process to end", seconds=60)
    assert not engine.containers()


def test_a_failure_of_the_engine_is_no_verdict(cluster, engine, roll):
    """A good commit's container is killed, and its next one does not start, with exit code 1."""
    bot = start_and_stall(roll, cluster)
    refuse = (
        f'[ "$1" != run ] || ! rm {engine.fault} || {{ echo "Error: no runtime" >&2; exit 1; }}'
    )
    engine.fault.write_text(refuse)
    cluster.run(engine.program, "kill", *engine.containers())
    run = finish(bot)
    assert_right(roll, run)
    assert "podman cannot go on running" in run.stderr and "Error: no runtime" in run.stderr
    assert not engine.containers()


def test_a_test_that_hangs_fails_and_leaves_no_container(engine, roll):
    roll.commits = roll.commits[1:]
    roll.config["test"] |= {"run": f"{roll.is_good} || exec timeout 600 sleep 600", "timeout": "2s"}
    run = roll.bisect()
    assert_right(roll, run)
    assert run.finding["failure"]["kind"] == "timeout"
    assert not engine.containers()


@pytest.mark.parametrize(
    "settings, complaint",
    [
        ({"image": "localhost/missing:1"}, "podman cannot start localhost/missing:1"),
        ({"engine": "/nowhere/podman"}, "needs /nowhere/podman, which is not installed"),
        ({"engine_args": ["--volume=/run:/machine:ro"]}, "mounts /run, which the sandbox would"),
    ],
)
def test_mistakes_are_named_before_any_step_runs(roll, settings, complaint):
    steps = roll.config["steps"]
    steps |= settings | {"engine_args": steps["engine_args"] + settings.get("engine_args", [])}
    roll.config["build"]["run"] = f"touch {roll.shared}/ran"
    run = roll.bisect()
    assert run.code in (1, 2) and complaint in run.stderr, run.stderr
    assert not (roll.shared / "ran").exists()
