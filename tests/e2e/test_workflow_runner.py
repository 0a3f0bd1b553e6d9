"""The workflow runner, against a fake GitHub whose runs end as each test says."""

import signal
import subprocess
import threading
import time

import pytest

from fake_workflows import FILE, WorkflowGitHub, failed, job
from world import GAIN, World, environment, write_files

WORKFLOW = """\
run-name: Trial ${{ inputs.name }}
on: {workflow_dispatch: {inputs: {flint: {required: true}, name: {}}}}
jobs: {test: {}}
"""
HEAD, MOVED = "a" * 40, "b" * 40
TIMEOUT = "The job has exceeded the maximum execution time of 1h0m0s"
PASSES, FAILS, UNTESTABLE = 0, 5, 3
PASSED, FAILED = job("test", "success"), failed("test", "AssertionError: 30 != 20")


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, days=4, per_day=1, bad_day=3)
    world.change(2, "Raise the gain", *GAIN)
    workflow = {"file": FILE, "inputs": {"flint": "{version}", "name": "{trial}"}, "jobs": "test*"}
    world.config["runners"] = [{"workflow": workflow}]
    del world.config["test"], world.config["build"], world.config["wheels"]["siblings"]
    world.finish().write_log("AssertionError: 30 != 20")
    # They fit no Python here, but the workflow has its own.
    for wheel in list(world.index.iterdir()):
        wheel.rename(wheel.with_name(wheel.name.replace("py3-none-any", "cp39-cp39-win_amd64")))
    return world


@pytest.fixture
def github():
    with WorkflowGitHub(WORKFLOW, HEAD, lambda run, inputs: [PASSED]) as fake:
        yield fake


def try_runs(world, github, *runs):
    """Tries one wheel, whose runs have these jobs in turn. All of them must be needed."""
    left = list(runs)
    github.execute = lambda run, inputs: left.pop(0)
    done = world.bot("try", world.nightlies[1].version, env=github.env)
    assert not left, done.stderr
    return done


@pytest.mark.parametrize(
    "jobs, code",
    [
        ([PASSED, failed("lint", "E501"), job("test (tpu)", "success")], PASSES),
        ([PASSED, job("test (tpu)", "skipped")], PASSES),
        ([FAILED, job("test (tpu)", "cancelled")], FAILS),
        ([job("test", "cancelled", annotations=[TIMEOUT])], FAILS),
        ([failed("test", "There is no wheel for this device", code=125)], UNTESTABLE),
        ([failed("build", "error: no compiler"), job("test", "skipped")], UNTESTABLE),
    ],
)
def test_the_named_jobs_decide(world, github, jobs, code):
    assert try_runs(world, github, jobs).code == code


@pytest.mark.parametrize(
    "jobs, reason",
    [
        ([PASSED, job("test (tpu)", "cancelled")], "it was cancelled"),
        ([job("test", "failure", None, steps=["success", None])], "lost its runner"),
        ([job("test", "failure", steps=["cancelled", "failure"])], "lost its runner"),
        ([job("build", "failure", steps=[None]), job("test", "skipped")], "lost its runner"),
        ([failed("test", "##[error]The runner has received a shutdown signal.")], "shutdown"),
    ],
)
def test_a_fault_is_tried_again_and_is_no_failure(world, github, jobs, reason):
    done = try_runs(world, github, jobs, [PASSED])
    assert done.code == PASSES and reason in done.stderr, done.stderr


@pytest.mark.parametrize("answer", ["old server", "lost"])
def test_a_run_is_found_by_name_if_its_dispatch_does_not_give_it(world, github, answer):
    github.names_runs = answer != "old server"
    if answer == "lost":
        github.fail("POST", "/dispatches$", 502, applied=True)
    assert try_runs(world, github, [FAILED]).code == FAILS
    assert len(github.dispatched) == 1
    assert {look.query["event"] for look in github.sent("GET", "/runs$")} == {"workflow_dispatch"}


def test_mistakes_are_named_and_not_tried_again(world, github):
    github.fail("POST", "/dispatches$", 403, message="Resource not accessible by integration")
    done = try_runs(world, github)
    assert done.code == 2 and "`actions: write`" in done.stderr
    done = try_runs(world, github, [job("Test", "success")])
    assert done.code == 2 and "the jobs that ran are 'Test'" in done.stderr
    github.workflow = WORKFLOW.replace("flint:", "torch:")
    done = try_runs(world, github)
    assert done.code == 2 and "Unexpected inputs provided: ['flint']" in done.stderr


def test_an_interrupt_cancels_the_run(world, github):
    may_end = threading.Event()
    github.execute = lambda run, inputs: may_end.wait() and [PASSED]
    command = world.command("run", "--log", world.log)
    with subprocess.Popen(command, cwd=world.app, env=environment(**github.env)) as bot:
        while not github.dispatched and bot.poll() is None:
            time.sleep(0.02)
        bot.send_signal(signal.SIGINT)
    may_end.set()
    assert github.cancelled == {run["id"] for run, _ in github.dispatched} != set()


def test_results_are_kept_for_as_long_as_the_branch_stays(world, github):
    first_bad = world.nightlies[2].version
    github.execute = lambda run, inputs: [FAILED if inputs["flint"] >= first_bad else PASSED]
    counts = []
    for github.heads["main"] in (HEAD, HEAD, MOVED):
        run = world.bisect(env=github.env)
        assert run.finding["first_bad_version"] == first_bad, run.stderr
        counts.append(len(github.dispatched))
    assert counts[0] == counts[1] and counts[2] == 2 * counts[0]


@pytest.mark.parametrize(
    "old, new, complaint",
    [
        ("Trial", "Try", "takes the configured inputs"),
        ("inputs.name", "inputs.name-2", "does not put the input 'name' in its run-name"),
        ("flint:", "torch:", "has no input 'flint'"),
        ("flint:", "torch:", "requires the input 'torch'"),
        ("{test: {}}", "{test: {concurrency: tpu}}", "line 3: trials share a concurrency group"),
    ],
)
def test_doctor_reads_the_workflow(world, github, old, new, complaint):
    github.workflow = WORKFLOW.replace(old, new)
    assert complaint in world.bot("doctor", env=github.env).stdout
    assert not github.dispatched


def test_doctor_reads_the_checkouts_copy_without_a_token(world):
    write_files(world.app, {f".github/workflows/{FILE}": WORKFLOW.replace("run-name", "name")})
    done = world.bot("doctor")
    assert done.code and "add `run-name: ${{ inputs.name }}`" in done.stdout
