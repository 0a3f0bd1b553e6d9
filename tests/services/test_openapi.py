"""Every call that the bot makes, and every answer of the fake, against GitHub's description."""

import json
import shutil
import urllib.error
import urllib.request

import pytest

from bots import Action, become_app, failed_roll
from fake_github import ROUTES, timestamp
from openapi import prism
from world import git


def test_requests_and_answers_match_githubs_description(world, github):
    culprit = failed_roll(world)
    head = git(world.app, "rev-parse", "HEAD")
    # Prism would follow a log's redirect itself, so here every log has expired.
    logs = {"docs": None, "test": None}
    action, no_time = Action(world, github), ("--time", "1ms")
    with prism(github, world.root) as (contract, url, prism_log):
        action.env["GITHUB_API_URL"] = url
        issue = github.add_issue()
        for command in ("help", "continue"):
            action.say(issue, f"/bisect {command}")

        # As an App, with paging, a rate limit and a token that expires.
        become_app(action.env, github, world.root)
        github.page_size = 1
        github.fail("GET", "/installation$", 429, headers={"Retry-After": "1"})
        github.fail("POST", "/issues$", 401)
        github.add_run(head, logs, "success")
        run = github.add_run(head, logs)
        for _ in range(2):
            action.end_run(run, *no_time, code=3)
        action.say(issue + 1, "/bisect continue", *no_time, code=3)
        assert len(github.comments_on(issue + 1)) == 1
        action.end_run(github.add_run(head, logs, "success"))
        assert github.issues[issue + 1]["state"] == "closed"

        pull = github.add_pull("main", head)
        action.say(pull, f"/bisect {run['html_url']}/attempts/1", *no_time, code=3)

        # A roll that hung, and a saved state that has expired since it was listed.
        hung = github.add_run(head, logs, "cancelled")
        for job in github.jobs[hung["id"]]:
            job |= {"runner_name": "one", "started_at": timestamp(), "completed_at": timestamp()}
            github.annotations[job["id"]] = ["It has exceeded the maximum execution time of 1h"]
        bot = github.add_run(head, {}, path="bisectbot.yml", event="workflow_run")
        github.logs[github.add_artifact(bot, "state", world.counts)["id"]] = None
        shutil.rmtree(world.state)
        action.env["GITHUB_RUN_ID"] = str(bot["id"])
        action.end_run(hung, "--state-artifact", "state", *no_time, code=3)
        assert world.bot("catch-up", github.repo, env=action.env).code == 0

        remote = world.root / "origin" / f"{github.repo}.git"
        git(world.root, "clone", "-q", "--bare", str(world.app), str(remote))
        git(world.app, "remote", "add", "origin", str(remote))
        world.bot("doctor", env=action.env)
        for _ in range(2):
            done = world.bot("roll", "--pr", "--to", world.nightlies[1].version, env=action.env)
            assert done.code == 0, done.stderr
            git(world.app, "checkout", "-q", "--", ".")

        mention = {"event": "cross-referenced", "source": {"issue": github.issues[pull]}}
        git(world.app, "remote", "set-url", "origin", f"{github.url}/{github.repo}.git")
        github.repo, github.timelines[culprit.pr] = "example/flint", [mention]
        github.tokens.add(github.token)
        env = github.env | {"GITHUB_API_URL": url}
        done = world.bot("trace", culprit.pr, "--json", "-", env=env)
        assert [companion["pr"] for companion in done.report["companions"]] == [pull]

        assert not contract.unknown
        # The description lists few of the errors that an operation can give.
        violations = [line for line in prism_log.read_text().splitlines() if "Violation" in line]
        assert all("returned status code" in line for line in violations), violations
        assert "✖" not in prism_log.read_text()
        own = [route for route in ROUTES if route[3].__module__ == "fake_github"]
        routes = {(method, path) for method, path, _, _ in own if "/blobs/" not in path}
        assert routes - contract.used == set()

        # The control: Prism does refuse what the description forbids.
        reaction = f"{url}/repos/{github.repo}/issues/comments/1/reactions"
        body = json.dumps({"content": "shrug"}).encode()
        request = urllib.request.Request(reaction, body, {"Content-Type": "application/json"})
        with pytest.raises(urllib.error.HTTPError, match="422"):
            urllib.request.urlopen(request)
