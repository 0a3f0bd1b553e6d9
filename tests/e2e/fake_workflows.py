"""The fake GitHub, with a workflow that can be dispatched.

    with WorkflowGitHub(WORKFLOW, head, lambda run, inputs: [job("test", "success")]) as github:

`execute` is called for each run, on a thread of its own, and returns the run's jobs.
"""

import base64
import re
import threading
import time

import yaml

from fake_github import REPO, FakeGitHub, route, timestamp

FILE = "test.yml"


def job(name, conclusion, log="", steps=None, annotations=()):
    """`steps` are the conclusions of the steps after "Set up job"."""
    steps = [conclusion] if steps is None else steps
    return {"name": name, "conclusion": conclusion}, log, steps, annotations


def failed(name, text, code=1):
    lines = [*text.splitlines(), f"##[error]Process completed with exit code {code}."]
    return job(name, "failure", "".join(f"{timestamp()[:-1]}.0000000Z {x}\n" for x in lines))


class WorkflowGitHub(FakeGitHub):
    def __init__(self, workflow, head, execute):
        super().__init__()
        self.workflow, self.heads, self.execute = workflow, {"main": head}, execute
        self.names_runs = True  # Enterprise Server 3.19 does not
        self.listing = threading.Event()  # while it is clear, new runs cannot be found
        self.listing.set()
        self.dispatched, self.cancelled, self.threads = [], set(), []

    @property
    def env(self):
        return super().env | {"GITHUB_REPOSITORY": self.repo}

    def wait_for_runs(self):
        for thread in self.threads:
            thread.join()

    def carry_out(self, run, inputs):
        self.listing.wait()
        with self.lock:
            self.runs[run["id"]] = run
        jobs = self.execute(run, inputs)
        with self.lock:
            if run["id"] in self.cancelled:
                jobs = [job(fields["name"], "cancelled") for fields, *_ in jobs]
            for fields, log, steps, annotations in jobs:
                number = next(self.ids)
                listed = [{"name": "Set up job", "conclusion": "success"}]
                listed += [{"name": "Run", "conclusion": conclusion} for conclusion in steps]
                self.jobs[run["id"]].append(fields | {"id": number, "steps": listed})
                self.logs[number], self.annotations[number] = log, annotations
            ended = {fields["conclusion"] for fields, *_ in jobs} | {"success"}
            run["conclusion"] = next(c for c in ("failure", "cancelled", "success") if c in ended)
            run |= {"status": "completed", "updated_at": timestamp(time.time())}

    @route("POST", REPO + "/actions/workflows/{workflow_id}/dispatches")
    def dispatch_workflow(self, request, workflow_id):
        body, workflow = request.body, yaml.load(self.workflow, yaml.BaseLoader)
        inputs, declared = body["inputs"], workflow["on"]["workflow_dispatch"]["inputs"]
        if workflow_id != FILE:
            return 404, {"message": "Not Found"}
        if "return_run_details" in body and not self.names_runs:
            return 422, {"message": 'Invalid request. "return_run_details" is not a permitted key.'}
        if unexpected := [name for name in inputs if name not in declared]:
            return 422, {"message": f"Unexpected inputs provided: {unexpected}"}
        template = workflow.get("run-name", "Test")
        title = re.sub(r"\$\{\{ inputs\.(\w+) }}", lambda m: inputs.get(m[1], ""), template)
        fields = {"event": "workflow_dispatch", "status": "queued", "display_title": title}
        fields |= {"path": f".github/workflows/{FILE}", "head_branch": body["ref"]}
        run = self.add_run(self.heads[body["ref"]], {}, None, **fields)
        if not self.listing.is_set():
            del self.runs[run["id"]]
        self.dispatched.append((run, inputs))
        self.threads.append(
            threading.Thread(target=self.carry_out, args=(run, inputs), daemon=True)
        )
        self.threads[-1].start()
        if body.get("return_run_details"):
            return 200, {"workflow_run_id": run["id"], "html_url": run["html_url"]}
        return 204, None

    @route("POST", REPO + "/actions/runs/{run_id}/cancel")
    def cancel_run(self, request, run_id):
        if self.runs[run_id]["status"] == "completed":
            return 409, {"message": "Cannot cancel a workflow run that is completed."}
        self.cancelled.add(run_id)
        return 202, {}

    @route("GET", REPO + "/commits/{ref}")
    def get_commit(self, request, ref):
        if ref not in self.heads:
            return 422, {"message": f"No commit found for SHA: {ref}"}
        return 200, {"sha": self.heads[ref]}

    @route("GET", REPO + "/contents/{path}")
    def get_contents(self, request, path):
        text = {f".github/workflows/{FILE}": self.workflow}[path]
        content = base64.encodebytes(text.encode()).decode()
        return 200, {"type": "file", "encoding": "base64", "content": content}
