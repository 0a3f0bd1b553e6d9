"""Runs the bot as Actions would, and as a server."""

import base64
import contextlib
import hashlib
import hmac
import http.client
import json
import re
import subprocess
import time
import uuid

from world import GAIN, PROGRAM, Run, environment

SECRET = "dummy-webhook-secret"


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def failed_roll(world):
    """A roll whose culprit takes a build to find. Builds wait while `counts/hold` exists."""
    world.config["github"] = {"workflows": ["roll.yml"]} | world.config.get("github", {})
    world.config["budget"] = {"confidence": 0.9}  # fewer repeats; the search has its own tests
    hold = f'touch "{world.counts}/building"\n'
    hold += f'while [ -e "{world.counts}/hold" ]; do sleep 0.1; done\n'
    world.config["build"]["run"] = hold + world.config["build"]["run"]
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.finish()
    return culprit


def hold_at_build(world, start):
    (world.counts / "hold").touch()
    (world.counts / "building").unlink(missing_ok=True)
    process = start()
    wait_for(lambda: (world.counts / "building").exists() or process.poll() is not None)
    assert process.poll() is None, process.communicate()
    return process


def forge_env(world, github):
    """The fake's API, and a folder that stands for its git server."""
    link = world.root / "forge" / github.repo
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(world.app)
    return github.env | {"GITHUB_SERVER_URL": str(world.root / "forge")}


def become_app(env, github, folder):
    """Gives the bot an App's key, and has the fake check its signatures with OpenSSL."""
    key, signature = folder / "app.pem", folder / "signature"
    subprocess.run(["openssl", "genrsa", "-traditional", "-out", key, "2048"], check=True)

    def accepts(jwt):
        header, claims, signed = (base64.urlsafe_b64decode(f"{p}==") for p in jwt.split("."))
        signature.write_bytes(signed)
        verify = ["openssl", "dgst", "-sha256", "-prverify", key, "-signature", signature]
        text = jwt.rpartition(".")[0].encode()
        verified = subprocess.run(verify, input=text, capture_output=True)
        claims, now = json.loads(claims), time.time()
        return (
            verified.returncode == 0
            and json.loads(header)["alg"] == "RS256"
            and claims["iss"] == "1234"
            and claims["iat"] < now < claims["exp"] <= now + 600
        )

    github.accepts_jwt, github.login = accepts, "bisectbot[bot]"
    github.tokens.clear()
    env |= {"GH_TOKEN": "", "BISECTBOT_APP_ID": "1234", "BISECTBOT_APP_KEY_FILE": str(key)}
    return key


class Action:
    """`bisectbot github`, with the environment that Actions gives it."""

    def __init__(self, world, github):
        self.world, self.github = world, github
        self.summary, self.output = world.root / "summary.md", world.root / "output"
        self.env = forge_env(world, github) | {
            "GITHUB_REPOSITORY": github.repo,
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "GITHUB_OUTPUT": str(self.output),
        }

    def start(self, name, payload, *arguments):
        path = self.world.root / f"event-{uuid.uuid4()}.json"
        path.write_text(json.dumps(payload))
        self.output.unlink(missing_ok=True)
        return subprocess.Popen(
            self.world.command("github", *arguments),
            cwd=self.world.app if self.world.app.exists() else self.world.root,
            env=environment(**self.env, GITHUB_EVENT_NAME=name, GITHUB_EVENT_PATH=str(path)),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def handle(self, name, payload, *arguments, code=0):
        return ended(self.start(name, payload, *arguments), code)

    def say(self, issue, body, *arguments, author="maintainer", code=0):
        event = self.github.comment_event(issue, body, author)
        return self.handle("issue_comment", event, *arguments, code=code)

    def end_run(self, run, *arguments, code=0):
        return self.handle("workflow_run", self.github.run_event(run), *arguments, code=code)

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in self.output.read_text().splitlines())


def ended(process, code=0):
    try:
        stdout, stderr = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == code, stdout + stderr
    return Run(code, stdout, stderr)


def signed(body, name="issue_comment", secret=SECRET):
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {
        "X-GitHub-Event": name,
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": f"sha256={signature}",
        "Content-Type": "application/json",
    }


class Server:
    """`bisectbot serve` on a free loopback port. It keeps its port when started again."""

    def __init__(self, root, repo, env):
        self.command = [PROGRAM, "serve", "--repo", repo, "--state", str(root / "server-state")]
        self.env = environment(**env, BISECTBOT_WEBHOOK_SECRET=SECRET)
        self.log, self.port = root / "server.log", 0

    def __enter__(self):
        with self.log.open("w") as log:
            command = [*self.command, "--listen", f"127.0.0.1:{self.port}"]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)

        def listening():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"listening on http://127.0.0.1:(\d+)/webhook", self.log.read_text())

        self.port = int(wait_for(listening)[1])
        return self

    def __exit__(self, *exception):
        if self.process.poll() is None:
            self.process.terminate()
            self.process.wait()
        print(self.log.read_text()[-5000:])
        assert self.process.returncode in (0, -9)
        # A worker's exit code is not the server's.
        assert not re.search("Sanitizer|runtime error", self.log.read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def request(self, method, path, body=None, headers=None, port=None):
        connection = http.client.HTTPConnection("127.0.0.1", port or self.port, timeout=120)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode().strip()

    def deliver(self, name, payload):
        body = json.dumps(payload).encode()
        return self.request("POST", "/webhook", body, signed(body, name))

    @property
    def health(self):
        return json.loads(self.request("GET", "/healthz")[1])

    @property
    def metrics(self):
        """For a server that was given --metrics-listen."""
        port = re.search(r"listening on http://127.0.0.1:(\d+)/metrics", self.log.read_text())[1]
        return self.request("GET", "/metrics", port=int(port))[1] + "\n"

    def wait_until_done(self, count):
        def settled():
            health = self.health
            assert not health["failed"], self.log.read_text()
            return health == {"waiting": 0, "running": 0, "done": count, "failed": 0}

        wait_for(settled, seconds=900)
