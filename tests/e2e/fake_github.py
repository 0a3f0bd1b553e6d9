"""A stand-in for GitHub's REST API on loopback, for what no forge that runs here has.

    with FakeGitHub() as github:
        issue = github.add_issue()
        world.bisect("--post", f"{github.repo}#{issue}", env=github.env)
        assert len(github.comments_on(issue)) == 1

It states only the fields that matter. tests/services/test_openapi.py holds it, and the requests
that it gets, to GitHub's own description.
"""

import io
import itertools
import json
import re
import threading
import time
import zipfile
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

ROUTES = []
REPO = "/repos/{owner}/{repo}"


def route(method, template):
    pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template)
    pattern = re.sub(r"(_id|_number)>\[\^/\]\+", r"\1>\\d+", pattern)
    pattern = pattern.replace(r"workflow_id>\d+", "workflow_id>[^/]+")

    def register(handler):
        ROUTES.append((method, template, re.compile(pattern), handler))
        return handler

    return register


def timestamp(seconds=None):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object
    at: float = field(default_factory=time.time)

    @property
    def token(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ")


@dataclass
class Fault:
    method: str
    pattern: str
    status: int | None  # None drops the connection
    headers: dict
    message: str
    times: int
    applied: bool  # the request takes effect all the same


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Tests kill their clients."""


class FakeGitHub:
    def __init__(self, repo="example/app", login="bisect-user"):
        """A `login` that ends in [bot] makes the token an installation's."""
        self.repo, self.login = repo, login
        self.token = "dummy-token-for-the-fake"
        self.tokens = {self.token}
        self.permissions = {"maintainer": "write", "stranger": "read"}
        self.issues, self.comments, self.pulls, self.timelines = {}, {}, {}, {}
        self.runs, self.jobs, self.logs = {}, {}, {}
        self.artifacts, self.annotations = [], {}
        self.may_read_checks, self.quota = True, None
        self.reactions, self.requests, self.faults = [], [], []
        self.page_size = 100
        self.accepts_jwt = lambda jwt: False
        self.complete = lambda request, template, status, body: body
        self.ids = itertools.count(5_000_000_001)  # past 32 bits, as GitHub's are
        self.lock = threading.RLock()
        self.server = Server(("127.0.0.1", 0), Handler)
        self.server.github = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.repository = {"id": 1, "full_name": repo, "default_branch": "main"}

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.server.shutdown()
        self.server.server_close()

    @property
    def env(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_SERVER_URL": self.url, "GH_TOKEN": self.token}

    def fail(self, method, pattern, status, *, headers=None, message="", times=1, applied=False):
        """Spoils the next answers to requests whose path matches."""
        self.faults.append(Fault(method, pattern, status, headers or {}, message, times, applied))

    def add_issue(self, body="", author="maintainer", title="The roll fails"):
        number = len(self.issues) + 1
        self.issues[number] = {
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "user": user(author),
            "html_url": f"{self.url}/{self.repo}/issues/{number}",
            "repository_url": f"{self.url}/repos/{self.repo}",
        }
        return number

    def add_pull(self, branch, commit="0" * 40, base="main", fork=False, title="Roll", body=""):
        number = self.add_issue(body, title=title)
        self.issues[number]["pull_request"] = {"merged_at": None}
        self.pulls[number] = {
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "user": user("maintainer"),
            "html_url": f"{self.url}/{self.repo}/pull/{number}",
            "head": {"ref": branch, "sha": commit, "repo": {"id": 2 if fork else 1}},
            "base": {"ref": base, "repo": {"id": 1}},
        }
        return number

    def add_comment(self, issue, body, author="maintainer"):
        with self.lock:
            number = next(self.ids)
            self.comments[number] = {
                "id": number,
                "body": body,
                "user": user(author),
                "html_url": f"{self.url}/{self.repo}/issues/{issue}#issuecomment-{number}",
                "issue_url": f"{self.url}/repos/{self.repo}/issues/{issue}",
                "created_at": timestamp(),
                "updated_at": timestamp(),
            }
            return self.comments[number]

    def add_run(self, commit, logs, conclusion="failure", fork=False, pull=None, **fields):
        """`logs` maps each job's name to its log, or to None if that has expired."""
        number = next(self.ids)
        pulls = [{"number": pull, "base": {"repo": {"id": 1}}}] if pull else []
        self.runs[number] = {
            "id": number,
            "run_attempt": 1,
            "workflow_id": 7,
            "name": "Roll",
            "path": ".github/workflows/roll.yml",
            "event": "pull_request" if pull else "schedule",
            "status": "completed",
            "conclusion": conclusion,
            "head_sha": commit,
            "head_branch": "main",
            "html_url": f"{self.url}/{self.repo}/actions/runs/{number}",
            "created_at": timestamp(),
            "updated_at": timestamp(),
            "pull_requests": pulls,
            "repository": {"id": 1, "full_name": self.repo},
            "head_repository": {"id": 2 if fork else 1},
        } | fields
        self.jobs[number] = []
        for name, log in logs.items():
            job = {"id": next(self.ids), "name": name, "conclusion": conclusion}
            self.jobs[number].append(job)
            self.logs[job["id"]] = log
        return self.runs[number]

    def add_artifact(self, run, name, folder):
        """Does what actions/upload-artifact does."""
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as members:
            for path in folder.rglob("*"):
                if path.is_file():
                    members.writestr(str(path.relative_to(folder)), path.read_bytes())
        source = {"repository_id": 1, "head_repository_id": run["head_repository"]["id"]}
        artifact = {"id": next(self.ids), "name": name, "expired": False}
        self.artifacts.append(artifact | {"workflow_run": source | {"id": run["id"]}})
        self.logs[artifact["id"]] = archive.getvalue()
        return self.artifacts[-1]

    def comment_event(self, issue, body, author="maintainer"):
        comment = dict(self.add_comment(issue, body, author))
        event = {"action": "created", "issue": self.issues[issue], "comment": comment}
        return event | {"repository": self.repository, "sender": user(author)}

    def run_event(self, run):
        return {"action": "completed", "workflow_run": run, "repository": self.repository}

    def comments_on(self, issue):
        """The bodies of the bot's own comments."""
        with self.lock:
            own = [c for c in self.comments.values() if c["user"]["login"] == self.login]
            return [c["body"] for c in own if c["issue_url"].endswith(f"/{issue}")]

    def sent(self, method, pattern=""):
        return [r for r in self.requests if r.method == method and re.search(pattern, r.path)]

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            for fault in self.faults:
                matches = fault.method == request.method and re.search(fault.pattern, request.path)
                if matches and fault.times:
                    fault.times -= 1
                    if fault.applied:
                        self.dispatch(request)
                    return fault.status, {"message": fault.message}, fault.headers
            return self.dispatch(request)

    def dispatch(self, request):
        for method, template, pattern, handler in ROUTES:
            match = pattern.fullmatch(request.path)
            if method != request.method or not match:
                continue
            names = {k: int(v) if v.isdigit() else unquote(v) for k, v in match.groupdict().items()}
            if "owner" in names and f"{names.pop('owner')}/{names.pop('repo')}" != self.repo:
                break
            if not self.admits(request):
                return 401, {"message": "Bad credentials"}, {}
            try:
                status, body, *headers = handler(self, request, **names)
            except KeyError:
                break
            return status, self.complete(request, template, status, body), dict(*headers)
        return 404, {"message": "Not Found"}, {}

    def admits(self, request):
        if "/installation" in request.path:
            return self.accepts_jwt(request.token)
        return request.path.startswith("/blobs/") or request.token in self.tokens

    def page(self, request, items, key=None):
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        number = int(request.query.get("page", 1))
        headers = {}
        if number * size < len(items):
            query = urlencode(request.query | {"page": number + 1})
            headers["Link"] = f'<{self.url}{request.path}?{query}>; rel="next"'
        chosen = items[(number - 1) * size : number * size]
        return 200, {"total_count": len(items), key: chosen} if key else chosen, headers

    @route("GET", "/user")
    def get_user(self, request):
        if self.login.endswith("[bot]"):
            return 403, {"message": "Resource not accessible by integration"}
        return 200, user(self.login)

    @route("GET", REPO + "/installation")
    def get_installation(self, request):
        return 200, {"id": 42, "app_slug": self.login.removesuffix("[bot]")}

    @route("POST", "/app/installations/{installation_id}/access_tokens")
    def create_token(self, request, installation_id):
        token = f"dummy-installation-token-{next(self.ids)}"
        self.tokens.add(token)
        return 201, {"token": token, "expires_at": timestamp(time.time() + 3600)}

    @route("GET", REPO)
    def get_repo(self, request):
        rights = {"admin": False, "pull": True, "push": True}
        return 200, self.repository | {"has_issues": True, "permissions": rights}

    @route("GET", REPO + "/collaborators/{username}/permission")
    def get_permission(self, request, username):
        return 200, {"permission": self.permissions[username]}

    @route("GET", REPO + "/issues")
    def list_issues(self, request):
        state, creator = request.query.get("state", "open"), request.query.get("creator")
        issues = [i for i in self.issues.values() if state in ("all", i["state"])]
        return self.page(request, [i for i in issues if creator in (None, i["user"]["login"])])

    @route("POST", REPO + "/issues")
    def create_issue(self, request):
        return 201, self.issues[self.add_issue(author=self.login, **request.body)]

    @route("GET", REPO + "/issues/{issue_number}")
    def get_issue(self, request, issue_number):
        return 200, self.issues[issue_number]

    @route("PATCH", REPO + "/issues/{issue_number}")
    def edit_issue(self, request, issue_number):
        self.issues[issue_number].update(request.body)
        return 200, self.issues[issue_number]

    @route("GET", REPO + "/issues/{issue_number}/timeline")
    def get_timeline(self, request, issue_number):
        return self.page(request, self.timelines.get(issue_number, []))

    @route("GET", REPO + "/issues/comments")
    @route("GET", REPO + "/issues/{issue_number}/comments")
    def list_comments(self, request, issue_number=None):
        ending = f"/{self.issues[issue_number]['number']}" if issue_number else ""
        since = request.query.get("since", "")
        comments = [c for c in self.comments.values() if c["issue_url"].endswith(ending)]
        return self.page(request, [c for c in comments if c["updated_at"] >= since])

    @route("POST", REPO + "/issues/{issue_number}/comments")
    def create_comment(self, request, issue_number):
        if len(request.body["body"].encode()) > 65_536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}
        number = self.issues[issue_number]["number"]
        return 201, self.add_comment(number, request.body["body"], self.login)

    @route("PATCH", REPO + "/issues/comments/{comment_id}")
    def edit_comment(self, request, comment_id):
        self.comments[comment_id].update(request.body, updated_at=timestamp())
        return 200, self.comments[comment_id]

    @route("DELETE", REPO + "/issues/comments/{comment_id}")
    def delete_comment(self, request, comment_id):
        del self.comments[comment_id]
        return 204, None

    @route("POST", REPO + "/issues/comments/{comment_id}/reactions")
    def react(self, request, comment_id):
        reaction = (comment_id, request.body["content"])
        if reaction in self.reactions:
            return 200, request.body
        self.reactions.append(reaction)
        return 201, request.body

    @route("GET", REPO + "/pulls")
    def list_pulls(self, request):
        branch = request.query.get("head", "").partition(":")[2]
        pulls = [p for p in self.pulls.values() if p["state"] == "open"]
        return self.page(request, [p for p in pulls if branch in ("", p["head"]["ref"])])

    @route("POST", REPO + "/pulls")
    def create_pull(self, request):
        fields = dict(request.body)
        return 201, self.pulls[self.add_pull(fields.pop("head"), **fields)]

    @route("GET", REPO + "/pulls/{pull_number}")
    def get_pull(self, request, pull_number):
        return 200, self.pulls[pull_number]

    @route("PATCH", REPO + "/pulls/{pull_number}")
    def edit_pull(self, request, pull_number):
        self.pulls[pull_number].update(request.body)
        return 200, self.pulls[pull_number]

    @route("GET", REPO + "/actions/runs")
    @route("GET", REPO + "/actions/workflows/{workflow_id}/runs")
    def list_runs(self, request, workflow_id=None):
        def wanted(run):
            query, created = request.query, request.query.get("created", ">=")
            early, late = sorted((created[2:], run["created_at"]), reverse=created[0] == "<")
            return (
                workflow_id in (None, run["path"].rpartition("/")[2])
                and query.get("status") in (None, run["status"], run["conclusion"])
                and query.get("branch") in (None, run["head_branch"])
                and query.get("head_sha") in (None, run["head_sha"])
                and (early, late) == (created[2:], run["created_at"])
            )

        return self.page(request, list(filter(wanted, self.runs.values())), "workflow_runs")

    @route("GET", REPO + "/actions/runs/{run_id}")
    @route("GET", REPO + "/actions/runs/{run_id}/attempts/{attempt_number}")
    def get_run(self, request, run_id, attempt_number=None):
        return 200, self.runs[run_id]

    @route("GET", REPO + "/actions/runs/{run_id}/attempts/{attempt_number}/jobs")
    def list_jobs(self, request, run_id, attempt_number):
        return self.page(request, self.jobs[run_id], "jobs")

    @route("GET", REPO + "/actions/jobs/{job_id}/logs")
    def get_log(self, request, job_id):
        if self.logs[job_id] is None:
            return 410, {"message": "Gone"}
        return 302, None, {"Location": f"{self.url}/blobs/{job_id}"}

    @route("GET", REPO + "/check-runs/{check_run_id}/annotations")
    def list_annotations(self, request, check_run_id):
        if not self.may_read_checks:
            return 403, {"message": "Resource not accessible by integration"}
        return self.page(request, [{"message": m} for m in self.annotations.get(check_run_id, [])])

    @route("GET", REPO + "/actions/artifacts")
    def list_artifacts(self, request):
        named = [a for a in self.artifacts if request.query.get("name") in (None, a["name"])]
        return self.page(request, named, "artifacts")

    @route("GET", REPO + "/actions/artifacts/{artifact_id}/{archive_format}")
    def get_artifact(self, request, artifact_id, archive_format):
        return self.get_log(request, artifact_id)

    @route("GET", "/blobs/{job_id}")
    def get_blob(self, request, job_id):
        """Like the storage that really holds the logs, it refuses a token."""
        if request.token:
            return 403, "AuthenticationFailed"
        return 200, self.logs[job_id]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        url = urlsplit(self.path)
        length = int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(length)) if length else None
        sent_headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), sent_headers, body)
        with self.server.github.lock:
            status, answer, headers = self.server.github.answer(request)
            is_json = isinstance(answer, dict | list)
            data = json.dumps(answer) if is_json else answer or ""
            data = data if isinstance(data, bytes) else data.encode()
            if self.server.github.quota is not None:
                headers = {"X-RateLimit-Remaining": self.server.github.quota} | headers
        if status is None:
            self.close_connection = True
            return
        self.send_response(status)
        if data:
            self.send_header("Content-Type", "application/json" if is_json else "text/plain")
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *arguments):
        pass
