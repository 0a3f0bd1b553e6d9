"""`bisectbot github`: from an event to a comment, with the real engine."""

import functools
import re
import shutil
import signal
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bots import Action, ended, failed_roll, hold_at_build, wait_for
from world import GAIN, git, write_wheel

PIN = "flint-requirements.txt"


@pytest.fixture
def action(world, github):
    github.login = "github-actions[bot]"
    return Action(world, github)


def head(world):
    return git(world.app, "rev-parse", "HEAD")


def add_failure(world, github, commit=None, **fields):
    return github.add_run(commit or head(world), {"test": world.log.read_text()}, **fields)


def kinds(github, issue):
    return [body.split()[2] for body in github.comments_on(issue)]


def branch(world, name, files):
    git(world.app, "checkout", "-q", "-b", name)
    commit = world.commit_downstream("Roll", files)
    git(world.app, "checkout", "-q", "main")
    return commit


def bad_pin(world):
    return {PIN: f"--pre\nflint=={world.nightlies[world.bad_day].version}\n"}


def test_the_life_of_a_failed_roll(world, github, action):
    culprit = failed_roll(world)
    first = add_failure(world, github)
    bot = hold_at_build(world, lambda: action.start("workflow_run", github.run_event(first)))
    assert kinds(github, 1) == ["progress"]
    assert "AssertionError: 30 != 20" in github.comments_on(1)[0]
    [progress] = github.comments
    (world.counts / "hold").unlink()
    ended(bot)

    # The answer is a new comment, so that it is mailed.
    [answer] = github.comments.values()
    assert answer["id"] != progress and culprit.commit[:7] in answer["body"]
    assert action.outputs["culprit"] == culprit.commit
    assert action.outputs["comment-url"] == answer["html_url"]
    assert culprit.commit[:7] in action.summary.read_text()
    assert not any(request.token for request in github.sent("GET", "^/blobs/"))

    # The next night fails the same way: no build, and no new comment.
    builds, posts = world.counted("builds"), len(github.sent("POST"))
    world.bad_day = 4
    world.write_log()
    second = add_failure(world, github)
    action.end_run(second)
    assert world.counted("builds") == builds and len(github.sent("POST")) == posts
    assert world.nightlies[4].version in answer["body"] and str(second["id"]) in answer["body"]

    # Asked by hand, the same job still leaves one comment, and it is a new one.
    action.say(1, "/bisect")
    assert kinds(github, 1) == ["answer"] and answer["id"] not in github.comments

    shutil.rmtree(world.state)
    for run in (first, second):
        assert "handled already" in action.end_run(run).stdout

    # A late delivery of an older green run says nothing about the failure.
    action.end_run(first | {"id": first["id"] - 1, "conclusion": "success"})
    assert kinds(github, 1) == ["answer"]
    green = add_failure(world, github, conclusion="success")
    for run in (green, green, add_failure(world, github, conclusion="success")):
        action.end_run(run)
    assert kinds(github, 1) == ["answer", "green"]
    assert [issue["state"] for issue in github.issues.values()] == ["closed"]

    action.end_run(add_failure(world, github), "--time", "1ms", code=3)
    assert kinds(github, 1) == ["answer", "green", "paused"]
    assert [issue["state"] for issue in github.issues.values()] == ["open"]


def test_events_that_arrive_in_mid_job(world, github, action):
    culprit = failed_roll(world)
    runner = github.add_run(head(world), {}, None, status="in_progress", path="bisectbot.yml")
    failure = github.run_event(add_failure(world, github))
    action.env["GITHUB_RUN_ID"] = str(runner["id"])
    bot = hold_at_build(world, lambda: action.start("workflow_run", failure))
    try:
        action.env["GITHUB_RUN_ID"] = "1"
        assert "already running" in action.say(1, "/bisect").stdout
        action.end_run(add_failure(world, github, conclusion="success"))
    finally:
        (world.counts / "hold").unlink()
        ended(bot)
    assert kinds(github, 1) == ["reply", "green", "answer"]
    answer = github.comments_on(1)[-1]
    assert "has passed since" in answer and culprit.commit[:7] in answer

    # The late answer does not count as a new failure.
    action.end_run(add_failure(world, github, conclusion="success"))
    assert kinds(github, 1) == ["reply", "green", "answer"]
    assert github.issues[1]["state"] == "closed"


def test_two_workflows_share_one_issue_and_early_errors_reach_it(world, github, action):
    world.config["github"] = {"workflows": ["roll.yml", "other.yml"]}
    failed_roll(world)
    add_issue = github.add_issue

    def add_after_a_rival(**fields):
        add_issue(**fields)
        return add_issue(**fields)

    def states():
        return [issue["state"] for issue in github.issues.values()]

    github.add_issue = add_after_a_rival
    roll = {"head_branch": "nightly"}
    other = roll | {"path": ".github/workflows/other.yml"}
    action.end_run(add_failure(world, github, "1" * 40, **roll), code=2)
    github.fail("GET", "/jobs$", 403)
    action.end_run(add_failure(world, github, **other), code=1)
    gone, refused = github.comments_on(1)
    assert "no longer has" in gone and "list the jobs" in refused
    action.end_run(add_failure(world, github, conclusion="success", **roll))
    assert states() == ["open", "closed"]
    action.end_run(add_failure(world, github, conclusion="success", **other))
    assert states() == ["closed", "closed"]


@pytest.mark.slow
def test_a_log_from_an_address_and_a_verdict_that_is_taken_back(world, github, action):
    world.config["github"] = {"log_hosts": [github.url.removeprefix("http://")]}
    mended = world.counts / "mended"
    world.config["test"]["run"] = f'[ ! -e "{mended}" ] || exit 0\n' + world.config["test"]["run"]
    culprit = failed_roll(world)
    github.logs[1] = world.log.read_text()
    issue, command = github.add_issue(), f"/bisect log={github.url}/blobs/1"
    action.say(issue, command)
    assert culprit.commit[:7] in github.comments_on(issue)[-1]
    assert [request.token for request in github.sent("GET", "^/blobs/")] == [""]

    # The verdict cannot be repeated, and the job that finds this out is stopped on the way.
    mended.touch()
    action.say(issue, "/bisect wrong", "--time", "1ms", code=3)
    [paused] = github.comments_on(issue)
    assert "taken back" in paused
    action.say(issue, "/bisect wrong")
    assert "taken back already" in github.comments_on(issue)[-1]
    action.say(issue, "/bisect continue", code=3)
    assert kinds(github, issue) == ["reply", "answer"] and "culprit" not in action.outputs
    answer = github.comments_on(issue)[-1]
    assert "replaces the verdict" in answer and "`/bisect fresh`" in answer


def test_the_advice_can_be_followed_in_a_comment(world, github, action):
    world.change(2, "Raise the gain", *GAIN)
    cure = world.change(35, "Correct the gain", GAIN[0], "GAIN = 3", "GAIN = 1 + 1")
    world.write_upstream()
    tests = world.app_files["test_app.py"]
    world.app_files["test_app.py"] = re.sub(r"    def test_scaled.*\n.*\n", "", tests)
    green = world.write_downstream()
    world.commit_downstream("Test the gain", {"test_app.py": tests})
    issue = github.add_issue()
    action.say(issue, f"/bisect bad={world.nightlies[1].version} last-green={green[:8]}")
    assert "`/bisect find=fix`" in github.comments_on(issue)[-1]
    action.say(issue, "/bisect find=fix")
    assert f"commit/{cure.commit}" in github.comments_on(issue)[-1]


def test_runs_that_do_not_count(world, github, action):
    world.config["github"] = {"jobs": ["linux*"]}
    failed_roll(world)
    commit = branch(world, "feature", {"notes.txt": "no pin moves"})
    pull = github.add_pull("feature", commit)
    for why, fields in [
        ("a fork's", {"fork": True}),
        ("an outside event", {"event": "pull_request_target"}),
        ("neither failed nor passed", {"conclusion": "skipped"}),
        ("github.workflows", {"path": ".github/workflows/docs.yml"}),
        ("the roll passed", {"conclusion": "success"}),
        ("changes no pin", {"pull": pull, "head_branch": "feature"}),
    ]:
        assert why in action.end_run(github.add_run(commit, {"linux": ""}, **fields)).stdout
    feature = branch(world, "big", {"app.py": "", "requirements.txt": "six"})
    actions = branch(world, "dependabot/github_actions/checkout-5", {".github/workflows/x.yml": ""})
    for name, commit, event in [
        ("big", feature, "pull_request"),
        ("dependabot/github_actions/checkout-5", actions, "push"),
    ]:
        github.add_pull(name, commit)
        run = github.add_run(commit, {"linux": ""}, head_branch=name, event=event)
        assert "no update of packages" in action.end_run(run).stdout
    assert "github.jobs" in action.end_run(github.add_run(commit, {"macos": ""})).stdout
    assert not github.sent("POST") and not world.counted("runs")


def test_the_failed_job_chooses_the_variant(world, github, action):
    world.config["test"]["run"] = f'echo "$DEVICE" >> "{world.counts}/devices"\n'
    world.config["steps"]["env"] = {"DEVICE": "cpu"}
    cuda = {"env": {"DEVICE": "cuda"}, "pass_env": ["GH_TOKEN"]}
    world.config["variants"] = [{"name": "cuda", "jobs": ["*cu126*"], "steps": cuda}]
    failed_roll(world)
    log = f"Successfully installed flint-{world.nightlies[1].version}\n"
    for jobs, device in [(["all green", "test (cu126)"], "cuda"), (["test (cpu)"], "cpu")]:
        run = github.add_run(head(world), dict.fromkeys(jobs, log))
        done = action.end_run(run, code=4)
        assert set(world.counted("devices")) == {device}
        assert ("GH_TOKEN is the bot's own" in done.stderr) == (device == "cuda")
        (world.counts / "devices").unlink()
    assert not github.sent("GET", f"/jobs/{next(iter(github.logs))}/logs")
    action.say(1, "/bisect variant=rocm", code=2)
    assert "cuda" in github.comments_on(1)[-1]


@pytest.mark.parametrize("branch_name", ["dependabot/pip/all-1a2b", "renovate/all-minor"])
def test_an_update_of_packages_is_answered_on_its_pull_request(world, github, action, branch_name):
    world.index.mkdir()
    for name in ("awl", "bolt"):
        for minor in range(3):
            code = "raise ImportError('bolt is gone')" if name == "bolt" and minor else ""
            write_wheel(world.index, name, f"1.{minor}", {f"{name}.py": code})
    action.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(world.index)}
    secret = action.env["INDEX_TOKEN"] = "dummy-secret-of-a-step"
    output = ("--json", "-", "--logs", world.root / "logs")
    test = {"requirements": ["requirements.txt"], "run": "env; python -c 'import awl, bolt'"}
    world.config = {
        "pin": {"file": "requirements.txt"},
        "test": test | {"python": world.config["test"]["python"]},
        "steps": {"pass_env": ["INDEX_TOKEN"]},
        "budget": {"confidence": 0.9},
        "github": {"workflows": ["roll.yml"], "issue": github.add_issue()},
    }
    git(world.root, "init", "-q", "-b", "main", str(world.app))
    world.write_config()
    world.commit_downstream("Begin", {"requirements.txt": "awl==1.0\nbolt==1.0\n"})
    commit = branch(world, branch_name, {"requirements.txt": "awl==1.2\nbolt==1.2\n"})
    pull = github.add_pull(branch_name, commit)
    if branch_name.startswith("dependabot"):
        logs = {"test": "ImportError: bolt is gone\n"}
        done = action.end_run(
            github.add_run(commit, logs, pull=pull, head_branch=branch_name), *output
        )
    else:
        done = action.say(pull, "/bisect", *output)
    assert (done.finding["package"], done.finding["first_bad_version"]) == ("bolt", "1.1")
    [answer] = github.comments_on(pull)
    assert re.search(r"^\|.*awl.*1\.0.*1\.2", answer, re.M) and "`bolt<=1.0`" in answer
    assert not github.comments_on(1)
    saved = "".join(log.read_text() for log in (world.root / "logs").iterdir())
    assert "INDEX_TOKEN=" in saved and secret not in saved


def test_a_pull_request_gives_its_code_but_not_its_configuration(world, github, action):
    world.config["test"]["run"] = "test -e fix.txt\n" + world.config["test"]["run"]
    culprit = failed_roll(world)
    files = bad_pin(world) | {"fix.txt": "", "bisectbot.yml": "upstream: {repo: /nowhere}"}
    commit = branch(world, "roll", files)
    world.commit_downstream("Roll further", {PIN: f"flint=={world.nightlies[4].version}\n"})
    pull = github.add_pull("roll", commit)
    git(world.app, "checkout", "-q", "roll")
    run = github.add_run(commit, {"test": None}, pull=pull, head_branch="roll")
    report = action.end_run(run, "--json", "-").report
    assert report["good"]["version"] == world.nightlies[0].version
    assert report["bad"]["version"] == world.nightlies[3].version
    [answer] = github.comments_on(pull)
    assert culprit.commit[:7] in answer and "logs have expired" in answer


def test_with_no_pin_the_last_green_log_gives_the_good_end(world, github, action):
    del world.config["pin"]
    world.config["github"] = {"issue": github.add_issue()}
    culprit = failed_roll(world)
    action.end_run(add_failure(world, github), code=2)
    action.end_run(add_failure(world, github), code=2)
    [refusal] = github.comments_on(1)
    assert "/bisect good=REF" in refusal

    def add_green(day, **fields):
        log = f"Successfully installed flint-{world.nightlies[day].version}\n"
        return github.add_run(head(world), {"test": log}, "success", **fields)

    github.page_size = 2
    add_green(0), add_green(1), add_green(0, fork=True)
    failure = add_failure(world, github)
    add_green(4)
    assert "has passed since" in action.end_run(failure).stdout
    done = action.say(1, f"/bisect run={failure['id']}", "--json", "-")
    assert done.report["good"]["version"] == world.nightlies[1].version
    assert done.finding["culprit"]["commit"] == culprit.commit
    action.end_run(add_green(4))
    assert kinds(github, 1)[-1] == "green" and github.issues[1]["state"] == "open"


@pytest.mark.slow
def test_a_job_is_cancelled_killed_and_continued(world, github, action):
    culprit = failed_roll(world)
    linked = add_failure(world, github)
    github.add_run(head(world), {"test": "a later failure, which the issue is not about"})
    issue = github.add_issue(f"It failed: {linked['html_url']}")
    no_roll = add_failure(world, github, path=".github/workflows/docs.yml")
    github.add_comment(issue, f"So did {no_roll['html_url']}", "stranger")
    action.say(issue, "/bisect continue")
    assert "no unfinished job" in github.comments_on(issue)[0]

    command = github.comment_event(issue, "/bisect")
    bot = hold_at_build(world, lambda: action.start("issue_comment", command))
    assert (command["comment"]["id"], "eyes") in github.reactions
    github.add_comment(issue, "/bisect cancel", "stranger")
    wait_for(lambda: github.sent("GET", "stranger/permission"))
    assert kinds(github, issue) == ["reply", "progress"]
    action.say(issue, "/bisect cancel")
    ended(bot, code=3)
    assert kinds(github, issue) == ["reply", "cancelled"]
    assert "handled already" in action.handle("issue_comment", command).stdout

    again = github.comment_event(issue, "/bisect continue")
    for number, code, left in [(signal.SIGTERM, 3, "paused"), (signal.SIGKILL, -9, "progress")]:
        bot = hold_at_build(world, lambda: action.start("issue_comment", again))
        bot.send_signal(number)
        ended(bot, code)
        assert kinds(github, issue) == ["reply", left]

    # The answer is posted, but the progress comment outlives its process.
    (world.counts / "hold").unlink()
    github.fail("DELETE", "comments", 403)
    action.handle("issue_comment", again, code=1)
    action.handle("issue_comment", again)
    assert kinds(github, issue) == ["reply", "answer"]
    assert culprit.commit[:7] in github.comments_on(issue)[1]
    assert linked["html_url"].rpartition("/")[2] in github.comments_on(issue)[1]


def test_commands_that_are_refused(world, github, action):
    del world.config["wheels"]["index"]
    world.config["github"] = {"log_hosts": [github.url.removeprefix("http://")]}
    failed_roll(world)
    issue = github.add_issue()
    other_index = {PIN: f"-f {world.root}/elsewhere\n" + bad_pin(world)[PIN]}
    github.fail("GET", "/moved", 302, headers={"Location": "http://127.0.0.1:9/log"})
    for place, command, why in [
        (github.add_pull("main", head(world), fork=True), "", "from a fork"),
        (issue, f"run={add_failure(world, github, fork=True)['id']}", "a fork's"),
        (issue, f"{github.url}/other/app/actions/runs/1", "has no run 1"),
        (issue, f"last-green={branch(world, 'aside', {'x': ''})}", "not in the history"),
        (issue, "log=http://127.0.0.1:9/log", "github.log_hosts"),
        (issue, f"log={github.url}/missing", "answered 404"),
        (github.add_pull("b", branch(world, "b", other_index)), "", "another package index"),
    ]:
        action.say(place, f"/bisect {command}", code=2)
        assert why in github.comments_on(place)[-1]
    assert "redirect" in action.say(issue, f"/bisect log={github.url}/moved", code=1).stderr
    assert not world.counted("runs")


def test_a_commit_that_only_an_upstream_pull_request_holds_is_refused(world, github, action):
    failed_roll(world)
    tree = git(world.upstream, "rev-parse", "main^{tree}")
    commit = git(world.upstream, "commit-tree", tree, "-p", "main", "-m", "Anyone's code")
    git(world.upstream, "update-ref", "refs/pull/9/head", commit)
    action.say(github.add_issue(), f"/bisect {world.commits[0]}..{commit}", code=2)
    assert "cannot start" in github.comments_on(1)[0]
    assert not world.counted("runs") and not world.counted("builds")


def test_a_dispatch_tries_its_own_branch_and_posts_nothing(world, github, action):
    culprit = failed_roll(world)
    config = (world.app / "bisectbot.yml").read_text()
    git(world.app, "rm", "-q", "bisectbot.yml")
    world.commit_downstream("Go without", {})
    branch(world, "try", {"bisectbot.yml": config})
    inputs = {"command": f"good={world.commits[19]}", "bad": world.commits[20], "issue": ""}
    event = {"ref": "refs/heads/try", "inputs": inputs}
    action.handle("workflow_dispatch", event)
    assert action.outputs["culprit"] == culprit.commit
    assert not github.sent("POST")
    stderr = action.handle("workflow_dispatch", event | {"ref": "refs/heads/main"}, code=2).stderr
    assert "has no bisectbot.yml" in stderr


def test_submodule_addresses_come_from_the_default_branch(world, github, action):
    library = world.root / "library"
    git(world.root, "init", "-q", "-b", "main", str(library))
    (library / "data.txt").write_text("from the library")
    git(library, "add", "-A"), git(library, "commit", "-q", "-m", "Begin")
    world.config["test"]["run"] = f'cp library/data.txt "{world.counts}/seen"\n'
    failed_roll(world)
    git(world.app, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library))
    world.commit_downstream("Add the library", {})
    modules = re.sub("url = .*", "url = /nowhere", (world.app / ".gitmodules").read_text())
    commit = branch(world, "roll", bad_pin(world) | {".gitmodules": modules})
    action.say(github.add_pull("roll", commit), "/bisect", code=4)
    assert (world.counts / "seen").read_text() == "from the library"


@pytest.fixture
def git_server(world):
    """Serves `served/`, where /old has been renamed to /library, and notes who gets a token."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if "Authorization" in self.headers:
                server.given_token.add(self.path.split("/")[1])
            if not self.path.startswith("/old/"):
                return super().do_GET()
            self.send_response(301)
            self.send_header("Location", self.path.replace("/old/", "/library/"))
            return self.end_headers()

    handler = functools.partial(Handler, directory=world.root / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.given_token, server.url = set(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_renamed_submodule_is_bumped_to_one_with_its_own(world, github, action, git_server):
    def publish(name, folder):
        git(world.root, "clone", "-q", "--bare", str(folder), f"served/{name}")
        git(world.root / "served" / name, "update-server-info")

    def link(folder, path, address, commit):
        entry = f'[submodule "{path}"]\npath = {path}\nurl = {git_server.url}/{address}\n'
        (folder / ".gitmodules").write_text(entry)
        git(folder, "add", ".gitmodules")
        git(folder, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        git(folder, "commit", "-q", "-m", f"Move {path}")
        return git(folder, "rev-parse", "HEAD")

    error = "AssertionError: the inner library is here"
    check = f"if [ -e library/inner/data.txt ]; then echo '{error}'; exit 1; fi\n"
    world.config["test"]["run"] = check
    failed_roll(world)
    library = world.root / "library"
    git(world.root, "init", "-q", "-b", "main", str(library))
    (library / "data.txt").write_text("from the library")
    git(library, "add", "-A"), git(library, "commit", "-q", "-m", "Begin")
    first = git(library, "rev-parse", "HEAD")
    publish("inner", library)
    second = link(library, "inner", "inner", first)
    publish("library", library)
    github.add_run(link(world.app, "library", "old", first), {"test": ""}, "success")
    git(world.app, "checkout", "-q", "-b", "roll")
    bump = link(world.app, "library", "old", second)
    publish(github.repo, world.app)
    action.env["GITHUB_SERVER_URL"] = git_server.url
    log = f"Successfully installed flint-{world.nightlies[3].version}\n{error}\n"
    action.end_run(github.add_run(bump, {"test": log}, head_branch="roll"))
    assert action.outputs["culprit"] == bump
    assert git_server.given_token == {"example", "old"}
