"""The webhook server."""

import json
import re
import subprocess
from urllib.parse import urlencode

import pytest

from bots import SECRET, Server, failed_roll, forge_env, signed, wait_for
from world import PROGRAM, environment, git


@pytest.fixture
def server(world, github):
    github.add_issue()
    return Server(world.root, github.repo, forge_env(world, github))


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["--repo", "a/b"], {"BISECTBOT_WEBHOOK_SECRET": " "}, "no secret"),
        ([], {}, "no repository"),
        (["--repo", "a"], {}, "OWNER/NAME"),
        (["--repo", "a/b"], {"GH_TOKEN": ""}, "no token"),
        (["--repo", "a/b", "--listen", "127.0.0.1:99999"], {}, "HOST:PORT"),
        (["--repo", "a/b"], {"BISECTBOT_APP_ID": "1", "BISECTBOT_APP_KEY_FILE": __file__}, "RSA"),
    ],
)
def test_it_refuses_to_start(tmp_path, arguments, env, message):
    env = environment(**{"BISECTBOT_WEBHOOK_SECRET": SECRET, "GH_TOKEN": "dummy"} | env)
    command = [PROGRAM, "serve", "--state", tmp_path, *arguments]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_bad_requests_store_nothing(server, github):
    event = github.comment_event(1, "/bisect help")
    body = json.dumps(event).encode()
    del github.comments[event["comment"]["id"]]
    with server:

        def post(body, headers):
            return server.request("POST", "/webhook", body, headers)[0]

        assert post(body, {"X-GitHub-Event": "issue_comment"}) == 401
        assert post(body, signed(body, secret="another")) == 401
        assert post(body + b" ", signed(body)) == 401
        assert post(b"", signed(b"")) == 400
        assert post(b"[" * 100_000, signed(b"[" * 100_000)) == 400
        assert post(None, {"Content-Length": str(26 << 20)}) == 413
        with pytest.raises(ConnectionError):
            post(iter([b" " * (1 << 20)] * 40), {})
        assert server.request("GET", "/webhook")[0] == 405
        assert server.request("GET", "/queue.db")[0] == 404
        assert server.request("GET", "/metrics")[0] == 404
        other = event | {"repository": {"full_name": "other/app"}}
        assert server.deliver("issue_comment", other)[0] == 403
        assert server.deliver("issue_comment", event | {"repository": None})[0] == 403
        assert server.deliver("ping", {"zen": ""})[0] == 202
        assert "ignored" in server.deliver("workflow_dispatch", event)[1]
        assert not any(server.health.values())


def test_a_form_and_its_redelivery_are_handled_once(server, github):
    event = github.comment_event(1, "/bisect help\n\n1+1 = 100% é")
    form = urlencode({"payload": json.dumps(event)}).encode()
    headers = signed(form) | {"Content-Type": "application/x-www-form-urlencoded"}
    with server:
        assert server.request("POST", "/webhook", form, headers)[0] == 202
        assert server.deliver("issue_comment", event) == (202, "known already")
        server.wait_until_done(1)
    assert len(github.comments_on(1)) == 1


def test_one_state_folder_has_one_server(server):
    with server:
        command = [*server.command, "--listen", "127.0.0.1:0"]
        second = subprocess.run(command, env=server.env, capture_output=True, timeout=60)
    assert (second.returncode, b"another server" in second.stderr) == (1, True)


def test_it_is_unhealthy_while_its_token_is_refused(server, github):
    github.tokens.clear()
    with server:
        wait_for(lambda: server.request("GET", "/healthz")[0] == 503)
        counts = {"waiting": 0, "running": 0, "done": 0, "failed": 0}
        assert server.health == counts | {"problem": "the API refuses the token"}
        github.tokens.add(github.token)
        server.deliver("issue_comment", github.comment_event(1, "/bisect status"))
        wait_for(lambda: server.request("GET", "/healthz")[0] == 200)
    assert "No job is running" in github.comments_on(1)[0]
    lines = server.log.read_text().splitlines()
    assert any("] error: " in line for line in lines)
    for line in lines:
        assert re.match(r"\d{4}-\d\d-\d\dT[\d:]{8}Z \[(server|example/app( \S+)?)\] ", line)


def test_it_is_unhealthy_on_a_full_disk(server, world):
    (state := world.root / "server-state").mkdir()
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(8 << 20), "--tmpfs", str(state)]
    server.command = [*small_disk, "--die-with-parent", *server.command]
    with server:
        code, text = server.request("GET", "/healthz")
        server.kill()
    assert (code, json.loads(text)["problem"]) == (503, "the state folder's disk is full")


def status_of(world):
    command = [PROGRAM, "status", "--json", "-", "--state", world.root / "server-state"]
    return json.loads(subprocess.check_output(command))


@pytest.mark.slow
def test_it_catches_up_and_survives_a_restart_in_mid_build(server, world, github):
    culprit = failed_roll(world)
    with server:
        pass
    (world.counts / "hold").touch()
    github.add_run(git(world.app, "rev-parse", "HEAD"), {"test": world.log.read_text()})
    github.add_comment(1, "/bisect help")
    with server:
        wait_for((world.counts / "building").exists)
        assert len(github.comments_on(1)) == 1
        # A command gets its reaction while the only job worker is busy.
        event = github.comment_event(1, "/bisect", "stranger")
        server.deliver("issue_comment", event)
        wait_for(lambda: (event["comment"]["id"], "-1") in github.reactions)
        running = status_of(world)
    [job], [delivery] = running["jobs"], running["queue"]
    assert [step["step"] for step in job["steps"]] == ["build.run"] and delivery["running"]
    stopped = status_of(world)
    assert stopped["queue"] == [delivery | {"running": False}] and not stopped["server_runs"]
    [paused] = github.comments_on(2)
    assert paused.startswith("<!-- bisectbot paused ")
    (world.counts / "hold").unlink()
    server.command += ["--metrics-listen", "127.0.0.1:0"]
    github.quota = 4321
    with server:
        server.wait_until_done(3)
        metrics = dict(line.rsplit(" ", 1) for line in server.metrics.splitlines())
    assert metrics['bisectbot_jobs{outcome="explained"}'] == metrics["bisectbot_healthy"] == "1"
    assert metrics['bisectbot_queue_deliveries{state="done"}'] == "3"
    assert metrics['bisectbot_api_requests_remaining{repo="example/app"}'] == "4321"
    assert int(metrics['bisectbot_builds{outcome="passed"}']) == len(set(world.counted("builds")))
    assert float(metrics['bisectbot_trials_seconds{outcome="failed"}']) > 0
    blobs = (world.root / "server-state/blobs").iterdir()
    assert int(metrics["bisectbot_cache_bytes"]) == sum(blob.stat().st_size for blob in blobs)
    [answer] = github.comments_on(2)
    assert answer.startswith("<!-- bisectbot answer ") and culprit.commit[:7] in answer
