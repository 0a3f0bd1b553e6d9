"""The bot against a real forge: its webhooks, its permissions, its git server and its comments."""

import shutil
import subprocess

from bots import SECRET, Server, failed_roll, wait_for
from tools import tool
from world import git


def test_a_maintainers_command_finds_the_culprit_and_a_strangers_does_not(world, gitea):
    culprit = failed_roll(world)
    repo = gitea.add_repo(world.app)
    issue = gitea.add_issue(repo)
    with Server(world.root, repo, gitea.env) as server:
        gitea.add_webhook(repo, f"http://127.0.0.1:{server.port}/webhook", SECRET)
        refused = gitea.add_comment(repo, issue, "/bisect", "stranger")
        server.wait_until_done(1)
        assert gitea.reactions(repo, refused) == ["-1"]
        assert not gitea.comments_on(repo, issue) and not world.counted("runs")

        (world.counts / "hold").touch()
        command = gitea.add_comment(repo, issue, "/bisect\r\nPlease have a look.")
        wait_for((world.counts / "building").exists)
        assert gitea.reactions(repo, command) == ["eyes"]
        [progress] = gitea.comments_on(repo, issue)
        assert progress.startswith("<!-- bisectbot progress ")
        (world.counts / "hold").unlink()
        server.wait_until_done(2)
        assert f"comment-{command['id']}, for which no delivery came" not in server.log.read_text()
    [answer] = gitea.comments_on(repo, issue)
    assert answer.startswith("<!-- bisectbot answer ")
    assert culprit.commit[:7] in answer and "Raise the gain" in answer


def test_a_private_pull_request_is_bisected_and_no_token_is_stored(world, gitea):
    culprit = failed_roll(world)
    repo = gitea.add_repo(world.app, private=True)
    git(world.app, "checkout", "-q", "-b", "roll")
    pin = f"--pre\nflint=={world.nightlies[world.bad_day].version}\n"
    world.commit_downstream("Roll", {"flint-requirements.txt": pin})
    gitea.push(world.app, repo)
    draft = {"title": "Roll", "head": "roll", "base": "main"}
    pull = gitea.api("POST", f"/repos/{repo}/pulls", draft)["number"]
    server = Server(world.root, repo, gitea.env)
    server.command += ["--metrics-listen", "127.0.0.1:0"]
    with server:
        gitea.add_webhook(repo, f"http://127.0.0.1:{server.port}/webhook", SECRET)
        gitea.add_comment(repo, pull, "/bisect")
        server.wait_until_done(1)
        metrics = server.metrics
    assert 'bisectbot_builds{outcome="passed"}' in metrics
    subprocess.run([tool("promtool"), "check", "metrics"], input=metrics, text=True, check=True)
    [answer] = gitea.comments_on(repo, pull)
    assert culprit.commit[:7] in answer
    stored = [path for path in (world.root / "server-state").rglob("*") if path.is_file()]
    assert not [path for path in stored if gitea.tokens["bot"].encode() in path.read_bytes()]


def test_the_commands_of_a_maintainer_who_doubts_a_verdict(world, gitea):
    """Tests wait while `counts/gate` exists and holds fewer than the number of runs so far."""
    gate, runs = world.counts / "gate", world.counts / "runs"
    world.config["test"]["run"] = (
        f'while [ -e "{gate}" ] && [ "$(wc -l < "{runs}")" -ge "$(cat "{gate}")" ]; do\n'
        f'  touch "{world.counts}/waiting"; sleep 0.1\n'
        "done\n" + world.config["test"]["run"]
    )
    culprit = failed_roll(world)
    repo = gitea.add_repo(world.app)
    issue = gitea.add_issue(repo)
    server, said = Server(world.root, repo, gitea.env), []
    ends = f"{world.commits[18]}..{world.commits[21]}"

    def say(command, wait=True):
        said.append(gitea.add_comment(repo, issue, f"/bisect {command}"))
        if wait:
            server.wait_until_done(len(said))

    def notes(kind):
        bodies = gitea.comments_on(repo, issue)
        return [body for body in bodies if body.startswith(f"<!-- bisectbot {kind} ")]

    def hold_after(count, start):
        (world.counts / "waiting").unlink(missing_ok=True)
        gate.write_text(str(len(world.counted("runs")) + count))
        start()
        wait_for((world.counts / "waiting").exists)

    with server:
        gitea.add_webhook(repo, f"http://127.0.0.1:{server.port}/webhook", SECRET)
        say("wrong")
        assert "No job has left a verdict" in notes("reply")[-1]
        say(ends)
        [answer] = notes("answer")
        assert culprit.commit[:7] in answer
        runs_of_a_job = len(world.counted("runs"))

        hold_after(0, lambda: say("wrong", wait=False))
        assert not notes("answer") and "taken back" in notes("progress")[0]
        say("status", wait=False)
        wait_for(lambda: "is running" in notes("reply")[-1])
        gate.unlink()
        server.wait_until_done(len(said))
        [answer] = notes("answer")
        assert "The verdict stands" in answer and culprit.commit[:7] in answer
        assert {culprit.commit, world.commits[19]} <= set(world.counted("runs")[runs_of_a_job:])

        # The job is interrupted twice: by the server's death, and by a maintainer.
        before = len(world.counted("runs"))
        hold_after(2, lambda: say("fresh", wait=False))
        server.kill()
    with server:
        hold_after(1, lambda: None)
        say("cancel")
        assert notes("cancelled")
        gate.unlink()
        say("continue")
    [answer] = notes("answer")
    assert culprit.commit[:7] in answer and not notes("cancelled") + notes("progress")
    # The report rests on every run since `fresh`, and on no other.
    world.state = world.root / "server-state"
    cost = world.bot("report", "--json", "-").report["cost"]
    assert len(world.counted("runs")) - before == cost["test_runs"]


def test_a_rerun_with_no_state_edits_the_posted_comment(world, gitea):
    culprit = failed_roll(world)
    repo = gitea.add_repo()
    issue = gitea.add_issue(repo)
    ends = ["--good", world.commits[19], "--bad", world.commits[20]]
    for _ in range(2):
        done = world.bisect(*ends, "--post", f"{repo}#{issue}", env=gitea.env)
        assert done.code == 0, done.stderr
        [comment] = gitea.comments_on(repo, issue)
        assert culprit.commit[:7] in comment and done.report["job"] in comment
        shutil.rmtree(world.state)
