"""A real Gitea on loopback. The `gitea` fixture starts one for the whole session.

    repo = gitea.add_repo(world.app)    # "maintainer/app-1", pushed; the bot is its admin
    issue = gitea.add_issue(repo)
    world.bisect("--post", f"{repo}#{issue}", env=gitea.env)
    gitea.comments_on(repo, issue)

Its users are `maintainer`, `bot` and `stranger`.
"""

import contextlib
import itertools
import json
import os
import pwd
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from bots import wait_for
from tools import free_port, service, tool
from world import git

SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
"""


class Gitea:
    def __init__(self, port, tokens):
        self.url = f"http://127.0.0.1:{port}"
        self.tokens = tokens
        self.numbers = itertools.count(1)

    @property
    def env(self):
        api = f"{self.url}/api/v1"
        return {
            "GITHUB_API_URL": api,
            "GITHUB_SERVER_URL": self.url,
            "GH_TOKEN": self.tokens["bot"],
        }

    def api(self, method, path, body=None, user="maintainer"):
        headers = {
            "Authorization": f"Bearer {self.tokens[user]}",
            "Content-Type": "application/json",
        }
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        with urllib.request.urlopen(request, timeout=120) as response:
            return json.loads(response.read() or "null")

    def add_repo(self, checkout=None, private=False):
        settings = {"name": f"app-{next(self.numbers)}", "private": private}
        repo = self.api("POST", "/user/repos", settings)["full_name"]
        # Only an admin may ask Gitea what another user may do.
        self.api("PUT", f"/repos/{repo}/collaborators/bot", {"permission": "admin"})
        if checkout:
            self.push(checkout, repo)
        return repo

    def push(self, checkout, repo):
        header = f"http.extraHeader=Authorization: Bearer {self.tokens['maintainer']}"
        command = ["git", "-c", header, "push", "-q", "--all", f"{self.url}/{repo}.git"]
        subprocess.run(command, cwd=checkout, check=True)
        # Gitea takes note of a push afterwards, and until then answers 404 about its branches.
        pushed = set(git(checkout, "branch", "--format=%(refname:short)").split())
        wait_for(lambda: not self.api("GET", f"/repos/{repo}")["empty"])
        wait_for(
            lambda: pushed <= {b["name"] for b in self.api("GET", f"/repos/{repo}/branches") or []}
        )

    def add_issue(self, repo, body=""):
        issue = {"title": "The roll fails", "body": body}
        return self.api("POST", f"/repos/{repo}/issues", issue)["number"]

    def add_comment(self, repo, issue, body, user="maintainer"):
        return self.api("POST", f"/repos/{repo}/issues/{issue}/comments", {"body": body}, user)

    def add_webhook(self, repo, url, secret):
        config = {"url": url, "content_type": "json", "secret": secret}
        events = ["issue_comment", "pull_request_comment"]
        hook = {"type": "gitea", "active": True, "events": events, "config": config}
        self.api("POST", f"/repos/{repo}/hooks", hook)

    def comments_on(self, repo, issue):
        """The bodies of the bot's own comments."""
        comments = self.api("GET", f"/repos/{repo}/issues/{issue}/comments")
        return [comment["body"] for comment in comments if comment["user"]["login"] == "bot"]

    def reactions(self, repo, comment):
        reactions = self.api("GET", f"/repos/{repo}/issues/comments/{comment['id']}/reactions")
        return [reaction["content"] for reaction in reactions or []]


@contextlib.contextmanager
def running_gitea():
    # Gitea refuses to run as root, and another user cannot enter root's folders.
    account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="gitea-") as folder:
        home, port = Path(folder), free_port()
        settings = home / "app.ini"
        settings.write_text(SETTINGS.format(user=account.pw_name, port=port, home=home))
        program = shutil.copy(tool("gitea"), home / "gitea")
        environment = {"PATH": os.defpath, "HOME": folder, "USER": account.pw_name}
        options = {"cwd": home, "env": environment}
        if os.geteuid() == 0:
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (home, settings):
                os.chown(path, account.pw_uid, account.pw_gid)
        command = [program, "-c", settings, "-w", home]
        subprocess.check_output([*command, "migrate"], **options)
        tokens = {}
        for name in ("maintainer", "bot", "stranger"):
            create = ["admin", "user", "create", "--username", name, "--random-password"]
            create += ["--email", f"{name}@example.invalid", "--must-change-password=false"]
            output = subprocess.check_output([*command, *create, "--access-token"], **options)
            tokens[name] = output.decode().split("created... ")[1].split()[0]
        with service([*command, "web"], port, home / "gitea.log", **options):
            yield Gitea(port, tokens)
