"""Where Actions behaves unlike a plain machine: time limits, cancellations and saved state."""

import shutil
import subprocess
import time

import pytest

from bots import Action, ended, failed_roll, hold_at_build
from fake_github import timestamp
from world import PROGRAM, environment, git

ROLL = """\
jobs:
  test: {timeout-minutes: 60}
  gpu: {name: "GPU ${{ matrix.cuda }}", timeout-minutes: 30}
  plain: {runs-on: ubuntu-latest}
  computed: {timeout-minutes: "${{ inputs.limit }}"}
  inner: {uses: ./.github/workflows/inner.yml}
  outside: {uses: other/repo/.github/workflows/job.yml@main}
"""
TIMED_OUT = "The job has exceeded the maximum execution time of 1h0m0s"
BOT = ".github/workflows/bisectbot.yml"
STATE = ("--state-artifact", "bisectbot-state")


@pytest.fixture
def action(world, github):
    github.login = "github-actions[bot]"
    world.app_files[".github/workflows/roll.yml"] = ROLL
    world.app_files[".github/workflows/inner.yml"] = "jobs: {build: {timeout-minutes: 20}}"
    world.app_files[BOT] = "jobs: {bisect: {runs-on: self-hosted}, long: {timeout-minutes: 1440}}"
    return Action(world, github)


def head(world):
    return git(world.app, "rev-parse", "HEAD")


def add_cancelled(world, github, name, minutes, annotation=None, **fields):
    run = github.add_run(head(world), {name: ""}, "cancelled")
    [job] = github.jobs[run["id"]]
    job |= {"started_at": timestamp(1000), "completed_at": timestamp(1000 + minutes * 60)}
    job |= {"runner_name": "runner 1"} | fields
    github.annotations[job["id"]] = [*filter(None, [annotation]), "The operation was canceled."]
    return run


def start_run(action, **fields):
    """A new run of the bot's workflow, on a new machine."""
    shutil.rmtree(action.world.state, ignore_errors=True)
    fields = {"path": BOT, "event": "issue_comment", "status": "in_progress"} | fields
    run = action.github.add_run(fields.pop("commit", head(action.world)), {}, None, **fields)
    action.env["GITHUB_RUN_ID"] = str(run["id"])
    return run


def upload_state(action, run):
    assert action.world.bot("pack-state", env=action.env).code == 0
    run.update(status="completed", conclusion="success")
    return action.github.add_artifact(run, STATE[1], action.world.state)


def test_a_hung_roll_is_told_from_other_cancellations(world, github, action):
    failed_roll(world)

    def starts_job(*arguments, **fields):
        event = github.run_event(add_cancelled(world, github, *arguments, **fields))
        process = action.start("workflow_run", event, "--time", "1ms")
        process.communicate()
        return {"stopped": True, "no_job": False}[action.outputs["status"]]

    assert starts_job("test", 5, TIMED_OUT)
    assert not starts_job("test", 60.4, "The run was canceled by @maintainer.")
    assert not starts_job(
        "test", 60.4, TIMED_OUT.replace("of 1h", "while awaiting a runner for 24h")
    )

    github.may_read_checks = False
    for name, minutes, hung in [
        ("test (3.12, cpu)", 60.4, True),
        ("GPU 12.6", 31, True),
        ("plain", 360.2, True),
        ("inner / build", 20.5, True),
        ("test", 59, False),
        ("test", 90, False),
        ("computed", 360.2, False),
        ("outside / build", 360.2, False),
        ("renamed", 60.4, False),
    ]:
        assert starts_job(name, minutes) == hung, (name, minutes)
    assert not starts_job("test", 60.4, runner_name="")
    assert "`checks: read`" in action.summary.read_text()


def test_a_command_takes_the_latest_roll_that_hung(world, github, action):
    failed_roll(world)
    hung = add_cancelled(world, github, "test", 60, TIMED_OUT)
    add_cancelled(world, github, "test", 3)
    action.say(github.add_issue(), "/bisect", "--time", "1ms", code=3)
    assert f"for [run {hung['id']}]" in github.comments_on(1)[0]
    assert github.sent("GET", f"/jobs/{github.jobs[hung['id']][0]['id']}/logs")


@pytest.mark.parametrize(
    ("job", "runner", "stops"),
    [
        ("bisect", "self-hosted", True),
        ("long", "github-hosted", True),
        ("long", "self-hosted", False),
    ],
)
def test_it_stops_before_actions_ends_its_job(world, github, action, job, runner, stops):
    world.config["test"]["run"] = "true"
    failed_roll(world)
    own = {"id": 1, "name": job, "conclusion": None, "runner_name": "runner 1"}
    github.jobs[start_run(action)["id"]] = [own | {"started_at": timestamp(time.time() - 350 * 60)}]
    action.env |= {"RUNNER_NAME": "runner 1", "RUNNER_ENVIRONMENT": runner}
    command = f"/bisect {world.commits[7]}..{world.commits[15]}"
    action.say(github.add_issue(), command, "--time", "20h", code=3 if stops else 4)
    assert ("`timeout-minutes`" in github.comments_on(1)[0]) == stops


def test_a_stopped_job_goes_on_from_its_own_workflows_artifact(world, github, action):
    secret = action.env["INDEX_TOKEN"] = "dummy-secret-of-a-step"
    world.config["steps"]["pass_env"] = ["INDEX_TOKEN"]
    culprit = failed_roll(world)
    github.add_run(head(world), {"test": world.log.read_text()})
    issue, first = github.add_issue(), start_run(action)
    event = github.comment_event(issue, "/bisect")
    bot = hold_at_build(world, lambda: action.start("issue_comment", event, *STATE))
    action.say(issue, "/bisect status")
    assert "is running" in github.comments_on(issue)[-1]
    bot.terminate()
    ended(bot, code=3)
    (world.counts / "hold").unlink()
    assert "trials are kept" in github.comments_on(issue)[0]
    (leak := world.state / "blobs" / ("0" * 64)).write_text("x" * 65_530 + secret)
    own = upload_state(action, first)
    assert not leak.exists() and not (world.state / "mirrors").exists()
    wheel = world.nightlies[3].wheel.read_bytes()
    assert all(blob.read_bytes() != wheel for blob in (world.state / "blobs").iterdir())

    # A job on another issue has saved a later state, which lacks these trials.
    github.add_artifact(start_run(action), STATE[1], world.app)
    finished = world.counted("runs")
    start_run(action)
    done = action.say(issue, "/bisect continue", "--json", "-", *STATE)
    assert done.finding["culprit"]["commit"] == culprit.commit
    assert [r.path for r in github.sent("GET", "/zip$")] == [
        f"/repos/{github.repo}/actions/artifacts/{own['id']}/zip"
    ]
    assert finished and len(world.counted("runs")) == done.report["cost"]["test_runs"]


def test_no_other_artifact_is_accepted_and_the_comment_says_what_is_lost(world, github, action):
    failed_roll(world)
    aside = git(world.app, "commit-tree", "-p", "HEAD", "-m", "Aside", "HEAD^{tree}")
    git(world.app, "update-ref", "refs/tags/main", aside)
    (planted := world.root / "planted").mkdir()
    (planted / "state.db").touch()
    for fields in [
        {"fork": True},
        {"event": "pull_request"},
        {"head_branch": "feature", "event": "workflow_dispatch"},
        {"commit": aside, "event": "workflow_dispatch"},
        {"path": ".github/workflows/docs.yml"},
    ]:
        github.add_artifact(start_run(action, **fields), STATE[1], planted)
    github.add_artifact(start_run(action), STATE[1], planted)["expired"] = True
    issue, run = github.add_issue(), start_run(action)
    command = f"/bisect {world.commits[7]}..{world.commits[31]}"
    action.say(issue, command, "--time", "1ms", *STATE, code=3)

    # The upload fails.
    arguments = [PROGRAM, "report-unsaved", action.outputs["comment-url"], str(run["id"])]
    subprocess.run(arguments, env=environment(**action.env), check=True)
    [comment] = github.comments_on(issue)
    assert "Nothing was saved" in comment and "are kept" not in comment

    # No later run would accept what a side branch saves.
    run.update(status="completed", conclusion="failure")
    start_run(action, head_branch="feature", event="workflow_dispatch")
    action.say(issue, "/bisect continue", "--time", "1ms", *STATE, code=3)
    [comment] = github.comments_on(issue)
    assert "Nothing was saved" in comment and "previous run's trials were not saved" in comment
    assert not github.sent("GET", "/zip$")
