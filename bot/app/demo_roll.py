"""Writes the demo's failed roll into the current folder, and describes it.

The upstream, kiln, has a C extension and a wheel for each night. The downstream follows one of its
pull requests, which is then reverted, and later lands again. A second project, studio, has no
upstream: it locks three packages, and a release of one of them removes a function that it calls.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

DAYS, PER_DAY = 7, 16
LANDED, REVERTED, RELANDED = 9, 57, 86  # places in the upstream's history
PINNED_DAY, FAILED_DAY = 0, 4
UPSTREAM_PR, DOWNSTREAM_PR = 4000 + LANDED, 212
START = 1_740_787_200  # 2025-03-01
HALF_UP, HALF_EVEN = "floor(value + 0.5)", "nearbyint(value)"

BUILD = """\
import base64, glob, hashlib, os, subprocess, sys, sysconfig, tempfile, zipfile

commit = os.environ["BISECT_COMMIT"]
version = os.environ.get("KILN_VERSION", "0.9a0+git" + commit[:7])
files = {path: open(path, "rb").read() for path in sorted(glob.glob("kiln/*.py"))}
with tempfile.TemporaryDirectory() as scratch:
    flags = ["-shared", "-fPIC", "-I" + sysconfig.get_path("include"), "-o", scratch + "/core.so"]
    subprocess.run(["cc", *flags, *sorted(glob.glob("csrc/*.c")), "-lm"], check=True)
    files["kiln/_core.abi3.so"] = open(scratch + "/core.so", "rb").read()
files["kiln/version.py"] = f"__version__ = {version!r}\\ngit_version = {commit!r}\\n".encode()
tag = "cp38-abi3-" + sysconfig.get_platform().replace("-", "_")
info = f"kiln-{version}.dist-info/"
files[info + "METADATA"] = f"Metadata-Version: 2.1\\nName: kiln\\nVersion: {version}\\n".encode()
files[info + "WHEEL"] = f"Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\nTag: {tag}\\n".encode()
with zipfile.ZipFile(f"{sys.argv[1]}/kiln-{version}-{tag}.whl", "w") as wheel:
    record = ""
    for path, data in files.items():
        wheel.writestr(path, data)
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(data)}\\n"
    wheel.writestr(info + "RECORD", record + info + "RECORD,,\\n")
"""

MODULE = """\
#define Py_LIMITED_API 0x03080000
#include <Python.h>

long nearest_level(double value);

static PyObject *quantize(PyObject *module, PyObject *number)
{
    double value = PyFloat_AsDouble(number);
    return PyErr_Occurred() ? NULL : PyLong_FromLong(nearest_level(value));
}

static PyMethodDef methods[] = {{"quantize", quantize, METH_O, NULL}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core", NULL, -1, methods};

PyMODINIT_FUNC PyInit__core(void)
{
    return PyModule_Create(&definition);
}
"""

ROUNDING = """\
#include <math.h>

long nearest_level(double value)
{
    return (long)%s;
}
"""

BACKEND = """\
import math


def quantize(value):
    return %s
"""

TESTS = """\
import unittest

import kiln

import npu


class AgreementTest(unittest.TestCase):
    def test_ordinary_value(self):
        self.assertEqual(kiln.quantize(2.25), npu.quantize(2.25))

    def test_tie(self):
        self.assertEqual(kiln.quantize(2.5), npu.quantize(2.5))


if __name__ == "__main__":
    unittest.main()
"""

CONFIG = """\
upstream:
  repo: ../kiln.git
  ignore: ["docs/**"]
pin:
  file: requirements.txt
  pull_request_file: .kiln_pin
wheels:
  index: ../wheels
  package: kiln
build:
  run: python build.py "$BISECT_OUT"
  estimate: 30s
  overlay: ["kiln/*.py"]
test:
  python: %s
  run: python test_npu.py
"""

# The other commits: a subject, a file, and the line that they add to it.
ROUTINE = [
    ("Tune the {name} tile", "csrc/tiles.c", "int {name}_tile_{n} = {n};"),
    ("Add a decomposition for {name}", "kiln/decompose.py", "{name}_rule_{n} = {n}"),
    ("Register a {name} kernel", "csrc/kernels.c", "int {name}_kernel_{n} = {n};"),
    ("Document {name}", "docs/operators.txt", "{name}: note {n}"),
]
OPERATORS = ["matmul", "softmax", "conv", "gather", "scatter", "pool", "norm", "topk", "cumsum"]

# The releases of studio's packages, and the function that each one has.
RELEASES = {
    "clay": {"1.0": "shape", "1.1": "shape"},
    "glaze": {"1.0": "mix", "1.1": "mix", "1.2": "mix", "2.0": "blend", "2.1": "blend"},
    "slip": {"1.0": "pour", "2.0": "pour"},
}

STUDIO_CONFIG = """\
pin:
  file: requirements.txt
test:
  python: %s
  requirements: [requirements.txt]
  run: python test_studio.py
"""

STUDIO_TEST = """\
import clay, glaze, slip

clay.shape()
glaze.mix()
slip.pour()
"""


def git(repo: str, *arguments: str, stdin: str = "") -> str:
    """Runs git with none of the user's settings, such as hooks or signing."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    command = ["git", "-C", repo, *arguments]
    return subprocess.check_output(command, input=stdin, env=env, text=True).strip()


def commit(repo: str, ref: str, message: str, files: dict[str, str], when: int, on: str) -> str:
    """Commits on top of `on`, if that is not empty. An empty text deletes its file."""
    stream = f"commit {ref}\nmark :1\ncommitter Demo <demo@example.org> {when} +0000\n"
    stream += f"data {len(message)}\n{message}\n" + (f"from {on}\n" if on else "")
    for path, text in files.items():
        stream += f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" if text else f"D {path}\n"
    return git(repo, "fast-import", "--quiet", "--force", stdin=stream + "\nget-mark :1\n")


def version(day: int) -> str:
    return f"0.9.dev202503{day + 2:02}"


def change(place: int, files: dict[str, str], history: list[str]) -> tuple[str, str, str]:
    """The message of an upstream commit, the file that it changes, and that file's new text."""
    subject = f"Round ties to even (#{UPSTREAM_PR})"
    if place in (LANDED, RELANDED):
        return subject, "csrc/rounding.c", ROUNDING % HALF_EVEN
    if place == REVERTED:
        message = f'Revert "{subject}"\n\nThis reverts commit {history[LANDED]}.\n'
        return message, "csrc/rounding.c", ROUNDING % HALF_UP
    title, path, line = ROUTINE[place % len(ROUTINE)]
    name = OPERATORS[place % len(OPERATORS)]
    text = files.get(path, "") + line.format(name=name, n=place) + "\n"
    return f"{title.format(name=name)} (#{4000 + place})", path, text


def publish(files: dict[str, str], day: int, nightly_commit: str) -> None:
    env = dict(os.environ, BISECT_COMMIT=nightly_commit, KILN_VERSION=version(day))
    with tempfile.TemporaryDirectory(dir=".") as tree:
        for path, text in files.items():
            Path(tree, path).parent.mkdir(exist_ok=True)
            Path(tree, path).write_text(text)
        command = [sys.executable, "-I", "build.py", os.path.abspath("wheels")]
        subprocess.run(command, cwd=tree, env=env, check=True)


def write_upstream() -> None:
    files = {
        "build.py": BUILD,
        "csrc/module.c": MODULE,
        "csrc/rounding.c": ROUNDING % HALF_UP,
        "kiln/__init__.py": "from ._core import quantize\n",
    }
    os.mkdir("wheels")
    git(".", "init", "-q", "--bare", "-b", "main", "kiln.git")
    tip, nightly = commit("kiln.git", "refs/heads/main", "Begin", files, START, ""), ""
    history: list[str] = []
    for place in range(DAYS * PER_DAY):
        when = START + place * 86_400 // PER_DAY
        message, path, text = change(place, files, history)
        files[path] = text
        tip = commit("kiln.git", "refs/heads/main", message, {path: text}, when, tip)
        history.append(tip)
        day, hour = divmod(place, PER_DAY)
        if hour == PER_DAY - 1:
            # As with PyTorch, a wheel names a commit of another branch, whose subject names main's.
            message = f"2025-03-{day + 2:02} nightly release ({tip})"
            nightly = commit("kiln.git", "refs/heads/nightly", message, files, when, nightly)
            publish(files, day, nightly)


def write_downstream() -> None:
    files = {
        "bisectbot.yml": CONFIG % json.dumps(os.path.realpath(sys.executable)),
        "npu.py": BACKEND % "math.floor(value + 0.5)",
        "test_npu.py": TESTS,
    }
    git(".", "init", "-q", "-b", "main", "npu")
    base = commit("npu", "refs/heads/main", "Begin", files, START, "")
    # Only the pull request's own branch ever says which upstream change it needs.
    files = {"npu.py": BACKEND % "round(value)"}
    ref, when = f"refs/pull/{DOWNSTREAM_PR}/head", START + 86_400
    pinned = commit("npu", ref, "Try it", {**files, ".kiln_pin": f"#{UPSTREAM_PR}\n"}, when, base)
    commit("npu", ref, "Drop the pin", {".kiln_pin": ""}, when + 60, pinned)
    files["requirements.txt"] = f"--pre\nkiln=={version(PINNED_DAY)}\n"
    message = f"Match the new rounding (#{DOWNSTREAM_PR})"
    commit("npu", "refs/heads/main", message, files, when + 120, base)
    git("npu", "reset", "-q", "--hard")


def write_release(name: str, release: str, function: str) -> None:
    info = f"{name}-{release}.dist-info/"
    files = {
        f"{name}.py": f"def {function}():\n    pass\n",
        info + "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}\n",
        info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[info + "RECORD"] = "".join(f"{path},,\n" for path in [*files, info + "RECORD"])
    with zipfile.ZipFile(f"wheels/{name}-{release}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def write_studio() -> None:
    for name, releases in RELEASES.items():
        for release, function in releases.items():
            write_release(name, release, function)
    files = {
        "bisectbot.yml": STUDIO_CONFIG % json.dumps(os.path.realpath(sys.executable)),
        "requirements.txt": "".join(f"{name}==1.0\n" for name in RELEASES),
        "test_studio.py": STUDIO_TEST,
    }
    git(".", "init", "-q", "-b", "main", "studio")
    commit("studio", "refs/heads/main", "Begin", files, START, "")
    git("studio", "reset", "-q", "--hard")


def write_log() -> None:
    """Runs the downstream's tests against the nightly that fails, as its CI would have."""
    with tempfile.TemporaryDirectory(dir=".") as site, open("roll.log", "w") as log:
        with zipfile.ZipFile(next(Path("wheels").glob(f"kiln-{version(FAILED_DAY)}-*"))) as wheel:
            wheel.extractall(site)
        print(f"Successfully installed kiln-{version(FAILED_DAY)}", file=log, flush=True)
        env = dict(os.environ, PYTHONPATH=os.path.abspath(site))
        command = [sys.executable, "-B", "test_npu.py"]
        subprocess.run(command, cwd="npu", env=env, stdout=log, stderr=log, check=False)


def main() -> None:
    for program in ("git", "cc"):
        if not shutil.which(program):
            sys.exit(f"there is no {program} on PATH")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit(f"{sys.executable} has no Python.h")
    write_upstream()
    write_downstream()
    write_log()
    write_studio()
    print(f"kiln, the upstream, has a C extension, {DAYS * PER_DAY} commits and {DAYS} nightlies")
    print(f"npu, the downstream, pins kiln {version(PINNED_DAY)}")
    print(f"its roll to {version(FAILED_DAY)} failed, and left a log")


main()
