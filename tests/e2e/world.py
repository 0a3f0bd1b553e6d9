"""Generates failed rolls: the upstream `flint`, its nightly wheels, and a downstream that pins it.

    world = World(tmp_path)
    culprit = world.change(20, "Widen the margin", *MARGIN)   # upstream commit number 20
    world.finish()                                            # writes everything, and world.log
    report = world.bisect().report

Day N ends with commit (N + 1) * per_day - 1 and has a nightly. The pin is at day 0, and the roll
that failed went to `bad_day`. The downstream is `world.app`.
"""

import base64
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

PROGRAM = os.path.abspath(os.environ.get("BISECTBOT", "build/bisectbot"))
EPOCH = 1_740_787_200  # 2025-03-01

# The upstream's build: `native/` is joined into one generated module, which stands in for a
# compiled library, and `flint/` goes into the wheel unchanged.
BUILD_SCRIPT = """\
import base64, glob, hashlib, os, sys, zipfile

commit = os.environ["BISECT_COMMIT"]
version = os.environ.get("FLINT_VERSION", "1.0a0+git" + commit[:7])
native = "".join(open(path).read() for path in sorted(glob.glob("native/*.src")))
if "#error" in native:
    sys.exit("native/kernels.src:1:2: error: " + native[native.index("#error"):].splitlines()[0])
files = {path: open(path).read() for path in sorted(glob.glob("flint/**/*.py", recursive=True))}
files["flint/_native.py"] = native + os.environ.get("FLINT_EXTRA", "")
files["flint/version.py"] = f"__version__ = {version!r}\\ngit_version = {commit!r}\\n"
info = f"flint-{version}.dist-info/"
files[info + "METADATA"] = f"Metadata-Version: 2.1\\nName: flint\\nVersion: {version}\\n"
files[info + "WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
record = ""
for path, text in files.items():
    digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=")
    record += f"{path},sha256={digest.decode()},{len(text.encode())}\\n"
files[info + "RECORD"] = record + info + "RECORD,,\\n"
with zipfile.ZipFile(f"{sys.argv[1]}/flint-{version}-py3-none-any.whl", "w") as wheel:
    for path, text in files.items():
        wheel.writestr(path, text)
"""

UPSTREAM = {
    "build.py": BUILD_SCRIPT,
    "flint/__init__.py": "from . import _native as native\nfrom . import layout\n",
    "flint/layout.py": "from .tuning import EDGE\n\n\ndef width(n):\n    return n + EDGE\n",
    "flint/tuning.py": "EDGE = 1\n",
    "native/ops.src": "OPS = [\n    'add',\n    'scatter_reduce_grad',\n]\n",
    "native/math.src": "GAIN = 2\n\n\ndef scaled(n):\n    return n * GAIN\n",
    "native/sync.src": "LOSS = 0\n",
    "native/registry.src": "REGISTRY = 1\n",
    "native/kernels.src": "# kernels\n",
    "README.md": "flint\n",
}

# Edits for World.change: (path, old, new).
MARGIN = ("flint/tuning.py", "EDGE = 1", "EDGE = 2")  # Python only; breaks test_width
GAIN = ("native/math.src", "GAIN = 2", "GAIN = 3")  # needs a build; breaks test_scaled
DROP_OP = ("native/ops.src", "    'scatter_reduce_grad',\n", "")  # breaks test.setup, by name
RACE = ("native/sync.src", "LOSS = 0", "LOSS = 50")  # test_sync fails every other run
REGISTRY = ("native/registry.src", "REGISTRY = 1", "REGISTRY = 2")  # older siblings stop loading
BREAK_BUILD = ("native/kernels.src", "# kernels\n", "#error kernels.h is missing\n")
FIX_BUILD = ("native/kernels.src", "#error kernels.h is missing\n", "# kernels\n")

DOWNSTREAM = {
    "generate.py": """\
import flint

for op in ("add", "scatter_reduce_grad"):
    if op not in flint.native.OPS:
        raise LookupError(f"no such operator: {op}")
""",
    "test_app.py": """\
import random
import unittest

import flint
import flintvision


class AppTest(unittest.TestCase):
    def test_width(self):
        self.assertEqual(flint.layout.width(4), 5)

    def test_scaled(self):
        self.assertEqual(flint.native.scaled(10), 20)

    def test_sync(self):
        self.assertTrue(random.randrange(100) >= flint.native.LOSS, "a message was lost")


unittest.main()
""",
    ".gitignore": "__pycache__/\n",
}

SIBLING = """\
import flint

if flint.native.REGISTRY != {registry}:
    raise RuntimeError("operator flintvision::nms does not exist")
"""


def git(directory, *arguments):
    identity = ["-c", "user.name=Maintainers", "-c", "user.email=maintainers@example.org"]
    command = ["git", "-C", str(directory), *identity, *arguments]
    return subprocess.check_output(command, text=True).strip()


def write_files(directory, files):
    for name, text in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def write_wheel(directory, name, version, files, requires=(), source=None):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += f"Project-URL: Source, {source}\n" if source else ""
    files = files | {
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    path = Path(directory, f"{name}-{version}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        record = ""
        for member, text in files.items():
            wheel.writestr(member, text)
            digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode()
            record += f"{member},sha256={digest.rstrip('=')},{len(text.encode())}\n"
        wheel.writestr(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
    return path


def environment(**extra):
    """This process's environment without anything that could lead to a real GitHub."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("GITHUB_", "GH_"))}
    nowhere = "http://127.0.0.1:9"
    return kept | {"GITHUB_API_URL": nowhere, "GITHUB_SERVER_URL": nowhere} | extra


@dataclass
class Change:
    subject: str
    path: str
    old: str
    new: str
    pr: int
    undoes: "Change | None" = None
    commit: str = ""


@dataclass
class Nightly:
    version: str
    commit: str  # on main
    nightly_commit: str
    wheel: Path
    sibling: Path


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def report(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    @property
    def finding(self):
        findings = self.report["findings"]
        assert len(findings) == 1, (findings, self.stderr)
        return findings[0]


class World:
    def __init__(self, root, days=5, per_day=8, bad_day=3, native_only=False):
        self.root = Path(root)
        self.days, self.per_day, self.bad_day = days, per_day, bad_day
        self.native_only = native_only  # every filler commit needs a build of its own
        self.upstream, self.index = self.root / "flint.git", self.root / "index"
        self.app, self.state = self.root / "app", self.root / "state"
        self.log, self.counts = self.root / "roll.log", self.root / "counts"
        self.changes, self.commits, self.nightlies = {}, [], []
        self.missing_days = set()
        self.wheel_extras = {}  # day -> code that the published wheel alone holds
        self.upstream_files, self.app_files = dict(UPSTREAM), dict(DOWNSTREAM)
        self.counts.mkdir(parents=True)
        self.config = {
            "upstream": {
                "repo": str(self.upstream),
                "branch": "main",
                "github": "example/flint",
                "ignore": ["docs/**", "*.md"],
            },
            "pin": {"file": "flint-requirements.txt"},
            "wheels": {"index": str(self.index), "package": "flint", "siblings": ["flintvision"]},
            "build": {
                "run": f'python build.py "$BISECT_OUT" && built=ok || built=failed\n'
                f'echo "$BISECT_COMMIT" >> "{self.counts}/builds"\n'
                '[ "$built" = ok ]\n',
                "estimate": "20s",
                "overlay": ["flint/**/*.py"],
            },
            "test": {
                "python": os.path.realpath(sys.executable),
                "setup": "python generate.py",
                "run": f'echo "$BISECT_COMMIT" >> "{self.counts}/runs"\npython test_app.py\n',
            },
            "steps": {"writable": [str(self.counts)]},
            "budget": {"confidence": 0.95},  # fewer repeats; tests of flaky failures raise it
        }

    def change(self, position, subject, path, old, new):
        self.changes[position] = Change(subject, path, old, new, pr=1000 + position)
        return self.changes[position]

    def revert(self, position, change):
        self.changes[position] = Change("", change.path, change.new, change.old, change.pr, change)
        return self.changes[position]

    def finish(self):
        self.write_upstream()
        self.write_downstream()
        self.write_log()
        return self

    def write_upstream(self):
        git(self.root, "init", "-q", "--bare", "-b", "main", str(self.upstream))
        self.index.mkdir()
        files = dict(self.upstream_files)
        command = ["git", "-C", str(self.upstream), "fast-import", "--quiet"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as importer:
            _commit(importer, "main", "Begin", files, EPOCH - 1)
            for position in range(self.days * self.per_day):
                when = EPOCH + position * 86_400 // self.per_day
                message, path, text = self._edit(position, files)
                files[path] = text
                self.commits.append(_commit(importer, "main", message, {path: text}, when))
                if position in self.changes:
                    self.changes[position].commit = self.commits[-1]
                day, place = divmod(position, self.per_day)
                if place == self.per_day - 1:
                    subject = f"2025-03-{day + 2:02} nightly release ({self.commits[-1]})"
                    self._publish(day, files, _commit(importer, "nightly", subject, files, when))

    def write_downstream(self):
        pin = {"flint-requirements.txt": f"--pre\nflint=={self.nightlies[0].version}\n"}
        git(self.root, "init", "-q", "-b", "main", str(self.app))
        self.write_config()
        return self.commit_downstream("Begin", pin | self.app_files)

    def commit_downstream(self, message, files):
        write_files(self.app, files)
        git(self.app, "add", "-A")
        git(self.app, "commit", "-q", "--allow-empty", "-m", message)
        return git(self.app, "rev-parse", "HEAD")

    def write_config(self):
        write_files(self.app, {"bisectbot.yml": json.dumps(self.config, indent=2)})

    def write_log(self, output=None, sibling_day=None):
        """Records the failed job: `output`, or what the downstream really prints."""
        bad = self.nightlies[self.bad_day]
        sibling = self.nightlies[self.bad_day if sibling_day is None else sibling_day].sibling
        if output is None:
            output = self._failing_output(bad.wheel, sibling)
        installed = f"flint-{bad.version} flintvision-{sibling.name.split('-')[1]}"
        lines = [f"Successfully installed {installed}", *output.splitlines()]
        lines.append("##[error]Process completed with exit code 1.")
        self.log.write_text("".join(f"2025-03-09T13:00:00.0000000Z {line}\n" for line in lines))

    def command(self, *arguments):
        return [PROGRAM, *map(str, arguments), "--state", str(self.state)]

    def bot(self, *arguments, env=None):
        done = subprocess.run(
            self.command(*arguments),
            cwd=self.app,
            env=environment(**(env or {})),
            capture_output=True,
            text=True,
            timeout=900,
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def bisect(self, *arguments, env=None):
        return self.bot("run", "--log", self.log, "--json", "-", *arguments, env=env)

    def counted(self, name):
        """The commits at which the `builds` or test `runs` were done, by the steps' own count."""
        path = self.counts / name
        return path.read_text().split() if path.exists() else []

    def _edit(self, position, files):
        change = self.changes.get(position)
        if not change:
            kinds = ["native/extra.src", "flint/extra.py", "native/more.src", "docs/notes.txt"]
            path = kinds[0 if self.native_only else position % len(kinds)]
            text = files.get(path, "") + f"value_{position} = {position}\n"
            return f"Add value {position} (#{1000 + position})\n", path, text
        assert change.old and change.old in files[change.path], change
        message = f"{change.subject} (#{change.pr})\n"
        if undone := change.undoes:
            message = f'Revert "{undone.subject} (#{undone.pr})"\n\n'
            message += f"This reverts commit {undone.commit}.\n"
        return message, change.path, files[change.path].replace(change.old, change.new)

    def _publish(self, day, files, nightly_commit):
        version = f"1.0.dev202503{day + 2:02}"
        out = self.root / "expired" if day in self.missing_days else self.index
        out.mkdir(exist_ok=True)
        variables = {
            "BISECT_COMMIT": nightly_commit,
            "FLINT_VERSION": version,
            "FLINT_EXTRA": self.wheel_extras.get(day, ""),
        }
        # The upstream's own builders have a toolchain that accepts everything.
        sources = files | {"native/kernels.src": UPSTREAM["native/kernels.src"]}
        with tempfile.TemporaryDirectory() as source:
            write_files(source, sources)
            command = [sys.executable, "-S", "build.py", str(out)]
            subprocess.run(command, cwd=source, env=os.environ | variables, check=True)
        code = SIBLING.format(registry=files["native/registry.src"].split()[-1])
        sibling = write_wheel(
            out,
            "flintvision",
            f"0.5.dev202503{day + 3:02}",
            {"flintvision/__init__.py": code},
            [f"flint=={version}"],
        )
        wheel = out / f"flint-{version}-py3-none-any.whl"
        self.nightlies.append(Nightly(version, self.commits[-1], nightly_commit, wheel, sibling))

    def _failing_output(self, *wheels):
        with tempfile.TemporaryDirectory() as prefix:
            site = Path(prefix, "site-packages")
            for wheel in wheels:
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(site)
            for _ in range(100):
                done = subprocess.run(
                    ["bash", "-c", '"$0" -B generate.py && "$0" -B test_app.py', sys.executable],
                    cwd=self.app,
                    env=os.environ | {"PYTHONPATH": str(site)},
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    check=False,
                )
                if done.returncode:
                    return done.stdout
        raise AssertionError("the roll does not fail")


def _commit(importer, branch, message, files, when):
    def data(text):
        return f"data {len(text.encode())}\n{text}\n"

    stream = f"commit refs/heads/{branch}\nmark :1\n"
    stream += f"committer Maintainers <maintainers@example.org> {when} +0000\n{data(message)}"
    stream += "".join(f"M 100644 inline {path}\n{data(text)}" for path, text in files.items())
    importer.stdin.write(f"{stream}\nget-mark :1\n")
    importer.stdin.flush()
    return importer.stdout.readline().strip()
