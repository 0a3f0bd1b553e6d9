"""A roll without wheels, whose trials are quick."""

import json
import subprocess

from world import PROGRAM, Run, environment, git, write_files


class Roll:
    """An upstream of plain files, and a downstream whose test is a few lines of shell."""

    def __init__(self, root):
        self.root, self.upstream, self.notes = root, root / "lib", root / "notes"
        self.commits = []
        for folder in (self.notes, root / "app", root / "home"):
            folder.mkdir()
        git(root, "init", "-q", "-b", "main", "lib")

    def commit(self, files):
        write_files(self.upstream, files)
        git(self.upstream, "add", "-A")
        git(self.upstream, "commit", "-q", "--allow-empty", "-m", f"Step {len(self.commits)}")
        self.commits.append(git(self.upstream, "rev-parse", "HEAD"))

    def grow(self, last, changes, start=None):
        changes = {0: {"value": "good"} | (start or {})} | changes
        while (position := len(self.commits)) <= last:
            self.commit(changes.get(position, {"filler": str(position)}))

    def bisect(self, run, good=0, bad=-1, upstream=None, flags=(), **sections):
        config = {
            "upstream": {"repo": str(self.upstream)} | (upstream or {}),
            "test": {"run": run},
            "steps": {"writable": [str(self.notes)]},
            "budget": {"confidence": 0.95},
        }
        write_files(self.root / "app", {"bisectbot.yml": json.dumps(config | sections)})
        ends = [self.commits[end] if isinstance(end, int) else end for end in (good, bad)]
        return self.bot("run", "--good", ends[0], "--bad", ends[1], "--json", "-", *flags)

    def bot(self, *arguments):
        done = subprocess.run(
            [PROGRAM, *arguments, "--state", str(self.root / "state")],
            cwd=self.root / "app",
            env=environment(HOME=str(self.root / "home")),
            capture_output=True,
            text=True,
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def blamed(self, run):
        return [self.commits.index(f["culprit"]["commit"]) for f in run.report["findings"]]
