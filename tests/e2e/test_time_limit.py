"""A job on Actions that runs out of time, and the run that takes it up on another machine."""

import pytest

from bots import Action, failed_roll
from test_github_actions import STATE, head, start_run, upload_state


@pytest.mark.slow
def test_a_job_that_stops_on_time_goes_on_from_its_finished_trials(world, github):
    github.login = "github-actions[bot]"
    action, culprit = Action(world, github), failed_roll(world)
    github.add_run(head(world), {"test": world.log.read_text()})
    # The first build never ends. A slow machine gets more time to reach it.
    (world.counts / "hold").touch()
    for seconds in (5, 15, 45, 135, 405):
        (world.counts / "runs").unlink(missing_ok=True)
        issue, run = github.add_issue(), start_run(action)
        action.say(issue, "/bisect", "--time", f"{seconds}s", *STATE, code=3)
        if (world.counts / "building").exists():
            break
    (world.counts / "hold").unlink()
    finished = world.counted("runs")
    assert finished and "trials are kept" in github.comments_on(issue)[0]
    upload_state(action, run)

    start_run(action)
    done = action.say(issue, "/bisect continue", "--json", "-", *STATE)
    assert done.finding["culprit"]["commit"] == culprit.commit
    assert len(finished) < len(world.counted("runs")) == done.report["cost"]["test_runs"]
