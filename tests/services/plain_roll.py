"""A failed roll with no wheels, no clues and trials that take milliseconds: an upstream whose one
file counts its commits, and a test that fails from a certain count on."""

import json
import subprocess
from pathlib import Path

from world import PROGRAM, Run, environment, git


class PlainRoll:
    def __init__(self, root, commits=16, culprit=11):
        self.root = Path(root)
        self.app, self.shared = self.root / "app", self.root / "shared"
        self.app.mkdir(parents=True)
        self.shared.mkdir()
        upstream = self.root / "upstream"
        git(self.root, "init", "-q", "-b", "main", str(upstream))
        for count in range(commits + 1):
            (upstream / "count").write_text(f"{count}\n")
            git(upstream, "add", "count")
            git(upstream, "commit", "-qm", "Count on")
        self.commits = git(upstream, "rev-list", "--reverse", "main").split()
        self.culprit = self.commits[culprit]
        self.is_good = f'[ "$(cat "$BISECT_ARTIFACTS/product")" -lt {culprit} ]'
        self.config = {
            "upstream": {"repo": str(upstream)},
            "build": {"run": 'cp count "$BISECT_OUT/product"'},
            "test": {"run": f"{self.is_good} || {{ echo 'AssertionError: too many'; exit 1; }}"},
            "steps": {"writable": [str(self.shared)], "sandbox": "required"},
        }

    def start(self, *arguments, cluster=None, env=None):
        (self.app / "bisectbot.yml").write_text(json.dumps(self.config, indent=2))
        command = [PROGRAM, "run", "--good", self.commits[0], "--bad", self.commits[-1]]
        command += ["--state", str(self.root / "state"), "--json", "-", *arguments]
        return subprocess.Popen(
            cluster.inside(*command, cwd=self.app) if cluster else command,
            cwd=self.app,
            env=environment(**(cluster.variables if cluster else {}) | (env or {})),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def bisect(self, *arguments, **settings):
        return finish(self.start(*arguments, **settings))


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=600)
    finally:
        process.kill()
    return Run(process.returncode, stdout, stderr)
