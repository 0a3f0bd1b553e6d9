"""Keeps one virtual environment holding exactly the wheels and requirements that a plan names.

The worker runs this in the sandbox with the test's interpreter, Python 3.8 or later:

    environment.py sync|adopt|verify FOLDER [NAME=VALUE]...

A plan has any number of wheel=SHA256:PATH, require=ENTRY and index=ADDRESS, and may have
package=NAME, key=TEXT (another key means a new environment), tree=COMMIT (the downstream) and
inherit=yes (show the interpreter's own packages too). sync and adopt print a mark of what
test.prepare has installed.
"""

from __future__ import annotations

import contextlib
import csv
import hashlib
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections import defaultdict
from pathlib import Path
from typing import Any, Dict, Iterable, List

# Exit codes, which python.c knows too.
BAD_CANDIDATE, BAD_REQUIREMENTS, FAULT, NOT_CANDIDATE, NO_PIP = 10, 11, 12, 13, 14
MAX_ROUNDS = 30
MAX_INCLUDE_DEPTH = 20
FAULTS = re.compile(
    r"Could not fetch URL \S+ (?!404 )|HTTP error (403|408|429|5\d\d)|Max retries exceeded"
    r"|Read timed out|Connection (reset|refused|broken|aborted)|IncompleteRead"
    r"|Failed to (fetch|download)(?! and build)|error sending request|403 Forbidden"
    r"|No space left on device|Disk quota exceeded|Cannot allocate memory|MemoryError"
)
INDEX_OPTION = re.compile(
    r"-[if]|--(index-url|extra-index-url|find-links|no-index|pre|trusted-host|no-binary|only-binary)\b"
)
# What `python -m venv` would install, borrowed from the interpreter since that takes seconds.
BORROWED = ["pip"] + (["setuptools"] if sys.version_info < (3, 12) else [])
SHIPPED_WITH = {"setuptools": ["pkg_resources", "_distutils_hack"]}

PROBE = f"""
import sys
from importlib.util import find_spec
from os.path import realpath
for name in sys.argv[2:]:
    origin = getattr(find_spec(name), "origin", None)
    if origin and not realpath(origin).startswith(realpath(sys.argv[1]) + "/"):
        print(name, "imports from", origin)
        sys.exit({NOT_CANDIDATE})
"""

Listing = Dict[str, List[int]]


class Stop(Exception):
    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.code = code


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def project_of(file_name: str) -> str:
    """The project of a wheel or of a .dist-info folder."""
    return canonical(file_name.split("-")[0])


def required_project(line: str) -> str:
    """The project that a line of requirements names, or '' for an option or a plain path."""
    named = re.search(r"#egg=([\w.-]+)", line) or re.match(r"(\w[\w.-]*)\s*($|[\[(<>=!~;@ ])", line)
    location = re.split(r"[\s;#]", line)[0]
    if location.endswith(".whl"):
        return project_of(location.rsplit("/", 1)[-1])
    return canonical(named[1]) if named else ""


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def digest(path: Path) -> str:
    summary = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(1 << 20), b""):
            summary.update(chunk)
    return summary.hexdigest()


def read_requirements(entries: Iterable[str], folder: Path, depth: int = 0) -> list[str]:
    """One line for each requirement or option, with the files that they include read in."""
    lines = []
    for entry in entries:
        included = re.fullmatch(r"(?:-r|--requirement)[\s=]*(?!https?:)(\S.*)", entry)
        constraints = re.fullmatch(r"(?:-c|--constraint)[\s=]*(?!https?:)(\S.*)", entry)
        is_file = not depth and entry.endswith((".txt", ".in", ".lock"))
        if constraints:
            lines.append(f"-c {shlex.quote(str(folder / constraints[1]))}")
        elif included or is_file:
            path = folder / (included[1] if included else entry)
            if depth > MAX_INCLUDE_DEPTH or not path.is_file():
                raise Stop(BAD_REQUIREMENTS, f"cannot read {path.name}")
            data = path.read_bytes()
            wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
            text = data.decode("utf-16" if wide else "utf-8-sig", "replace")
            text = re.sub(r"\\\r?\n", " ", re.sub(r"(?m)(^|[ \t])#.*", "", text))
            inner = filter(None, map(str.strip, text.splitlines()))
            lines += read_requirements(inner, path.parent, depth + 1)
        else:
            lines.append(entry)
    return lines


class Environment:
    """The folder holds `venv`, the `borrowed` packages, and `state.json` while all is well."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.root = folder / "venv"
        self.python = str(self.root / "bin" / "python")
        version = f"python{sys.version_info[0]}.{sys.version_info[1]}"
        threading = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
        self.site = self.root / "lib" / f"{version}{threading}" / "site-packages"
        self.state: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError):
            self.state = json.loads((folder / "state.json").read_text())

    def save(self) -> None:
        self.state["listing"] = self.listing()
        (self.folder / "state.json").write_text(json.dumps(self.state))

    def create(self, key: str, inherit: bool) -> None:
        import site
        import venv

        for entry in self.folder.iterdir():
            remove(entry)
        venv.EnvBuilder(symlinks=True).create(self.root)
        borrowed = self.folder / "borrowed"
        borrowed.mkdir()
        for name in BORROWED:
            self.borrow(name, borrowed)
        if not (borrowed / "pip").exists():
            raise Stop(NO_PIP, f"{sys.executable} has neither pip nor ensurepip")
        # Outside the environment's prefix, pip never tries to remove them.
        inherited = site.getsitepackages() if inherit else []
        lines = [
            f"import site; site.addsitedir({ascii(path)})\n" for path in [*inherited, str(borrowed)]
        ]
        (self.site / "zz-borrowed.pth").write_text("".join(lines))
        for name in ("pip", "pip3", f"pip3.{sys.version_info[1]}"):
            script = self.root / "bin" / name
            script.write_text(f'#!/bin/sh\nexec {shlex.quote(self.python)} -m pip "$@"\n')
            script.chmod(0o755)
        self.state = {"key": key, "mark": "", "wheels": {}, "kept": [], "needs": []}

    @staticmethod
    def borrow(name: str, borrowed: Path) -> None:
        found = importlib.util.find_spec(name)
        if found and found.origin:
            home = Path(found.origin).parent.parent
            for pattern in [name, f"{name}-*-info", *SHIPPED_WITH.get(name, [])]:
                for path in home.glob(pattern):
                    (borrowed / path.name).symlink_to(path)
            return
        import zipfile

        bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
        for home in (bundled, Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled)):
            for wheel in home.glob(f"{name}-*.whl"):
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(borrowed)
                return

    def listing(self) -> Listing:
        """Changes when anything is installed or removed, but not when a module is imported."""
        found = {}
        for folder in (self.site, self.root / "bin"):
            for entry in os.scandir(folder) if folder.is_dir() else []:
                info = entry.stat(follow_symlinks=False)
                is_package = entry.is_dir() and not entry.name.endswith("-info")
                if entry.name != "__pycache__":
                    found[entry.path] = [] if is_package else [info.st_ino, info.st_ctime_ns]
        return found

    def installed(self) -> dict[str, Path]:
        return {project_of(info.name): info for info in self.site.glob("*.dist-info")}

    def files_of(self, info: Path) -> list[Path]:
        if not (info / "RECORD").exists():
            return []
        with open(info / "RECORD", newline="", encoding="utf-8") as record:
            paths = [os.path.normpath(self.site / row[0]) for row in csv.reader(record) if row]
        return [Path(path) for path in paths if path.startswith(f"{self.root}/")]

    def uninstall(self, info: Path) -> None:
        """Takes the byte code too: it is matched to its source only by size and second."""
        files = self.files_of(info)
        for path in [*files, info]:
            remove(path)
        folders = {
            parent for path in {file.parent for file in files} for parent in (path, *path.parents)
        }
        for folder in sorted(folders, reverse=True):
            if folder == self.site or self.site in folder.parents:
                remove(folder / "__pycache__")
            if self.site in folder.parents and folder.is_dir() and not os.listdir(folder):
                folder.rmdir()

    def undo_steps(self) -> bool:
        """Removes what steps installed. False if they replaced something, which cannot be undone."""
        before: Listing = self.state["listing"]
        now = self.listing()
        if any(now.get(path) != mark for path, mark in before.items()):
            return False
        added = [Path(path) for path in now if path not in before]
        for info in added:
            if info.suffix == ".dist-info":
                self.uninstall(info)
        for path in added:
            remove(path)
        return before == self.listing()

    def uv_index_options(self) -> list[str]:
        """uv does not read pip's configuration."""
        said = subprocess.run(
            [self.python, "-m", "pip", "config", "list"], capture_output=True, text=True
        ).stdout
        settings: dict[str, str] = {}
        for section in ("global", "install", ":env:"):
            settings.update(re.findall(rf"(?m)^{section}\.([\w-]+)='(.*)'$", said))
        options = ["--index-strategy", "unsafe-best-match"]
        for name in ("index-url", "extra-index-url", "find-links", "trusted-host", "constraint"):
            for value in settings.get(name, "").replace("\\n", " ").split():
                if name != "find-links" or "://" in value or os.path.exists(value):
                    options += [f"--{name}", value]
        if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
            options.append("--no-index")
        if "cert" in settings:
            os.environ.setdefault("SSL_CERT_FILE", settings["cert"])
        return options

    def install(self, arguments: list[str], blame: int, offline: bool = False) -> None:
        uv, log = shutil.which("uv"), self.folder / "install.log"
        log.write_text("")
        if uv:
            # Links into uv's cache would keep old modification times.
            command = [
                uv,
                "pip",
                "install",
                "--python",
                self.python,
                "--link-mode",
                "copy",
                "--no-config",
            ]
            command += ["--no-index", "--no-cache"] if offline else self.uv_index_options()
        else:
            command = [self.python, "-I", "-m", "pip", "install", "--no-compile", "--no-input"]
            command += [
                "--disable-pip-version-check",
                "--progress-bar",
                "off",
                "--no-warn-conflicts",
            ]
            # Only pip's log tells an index that is down from one that lacks the project.
            command += ["--no-index", "--ignore-installed"] if offline else ["--log", str(log)]
        variables = {
            name: value
            for name, value in os.environ.items()
            if not (offline and "_CONSTRAINT" in name)
        }
        done = subprocess.run(
            command + arguments, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        said = done.stdout.decode(errors="replace")
        if done.returncode:
            fault = done.returncode < 0 or FAULTS.search(said + log.read_text(errors="replace"))
            raise Stop(FAULT if fault else blame, said)

    def install_lines(self, lines: list[str], blame: int, resolve: bool = False) -> None:
        path = self.folder / "requirements.txt"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        self.install(["-r", str(path)] + ([] if resolve else ["--no-deps"]), blame)

    def replace_wheels(self, wheels: dict[str, list[str]]) -> None:
        """Files that stay the same keep their modification times, so that builds stay incremental."""
        old, installed = self.state["wheels"], self.installed()
        changed = [name for name in {**old, **wheels} if old.get(name) != wheels.get(name)]
        before = {}
        for info in [installed[name] for name in changed if name in installed]:
            for path in filter(Path.is_file, self.files_of(info)):
                before[path] = (path.stat(), digest(path))
            self.uninstall(info)
        paths = [wheels[name][0] for name in changed if name in wheels]
        if paths:
            self.install(["--no-deps", *paths], BAD_CANDIDATE, offline=True)
        for path, (info_before, contents) in before.items():
            if (
                path.is_file()
                and path.stat().st_size == info_before.st_size
                and digest(path) == contents
            ):
                os.utime(path, ns=(info_before.st_atime_ns, info_before.st_mtime_ns))
        self.state["wheels"] = wheels

    @staticmethod
    def requires(info: Path) -> list[str]:
        headers = (
            (info / "METADATA").read_text(encoding="utf-8", errors="replace").partition("\n\n")[0]
        )
        return [line.strip() for line in re.findall(r"(?mi)^Requires-Dist:(.*)", headers)]

    def closure(self, roots: list[str]) -> tuple[dict[str, set[str]], bool]:
        """What `roots` need, apart from the candidate and its siblings, and whether all is there."""
        if not roots:
            return {}, True
        sys.path.append(str(self.folder / "borrowed"))
        parse = importlib.import_module("pip._vendor.packaging.requirements").Requirement
        wanted: dict[str, set[str]] = {}
        installed, met, seen = self.installed(), True, set()
        queue = [(line, "") for line in roots]
        while queue:
            line, extra = queue.pop()
            try:
                need = parse(line)
                if need.marker and not need.marker.evaluate({"extra": extra}):
                    continue
            except ValueError:
                continue
            name = canonical(need.name)
            info = installed.get(name)
            if name not in self.state["wheels"]:
                wanted.setdefault(name, set()).add(
                    f"{name} @ {need.url}" if need.url else f"{name}{need.specifier}"
                )
                version = info.stem.partition("-")[2] if info else ""
                if not info or not need.specifier.contains(version, prereleases=True):
                    met, info = False, None
            for part in ["", *need.extras] if info else []:
                if info and (name, part) not in seen:
                    seen.add((name, part))
                    queue += [(inner, part) for inner in self.requires(info)]
        return wanted, met

    def satisfy(self, roots: list[str], options: list[str], blame: int) -> set[str]:
        """Installs a level at a time, since an installer's own resolver would fetch the upstream."""
        for _ in range(MAX_ROUNDS):
            wanted, met = self.closure(roots)
            if met:
                return set(wanted)
            lines = options + sorted(line for lines in wanted.values() for line in lines)
            try:
                self.install_lines(lines, blame)
            except Stop as stop:
                if stop.code == FAULT:
                    raise
                break
        # The newest versions conflict. A resolver can go back, and what it does to ours is undone.
        wheels = self.state["wheels"]
        self.install_lines(
            options + [line for line in roots if required_project(line) not in wheels], blame, True
        )
        self.state["wheels"] = {}
        self.replace_wheels(wheels)
        return set(self.closure(roots)[0])

    def install_requirements(self, lines: list[str], options: list[str]) -> None:
        """What has no name until it is installed, such as a path, is a root under that name."""
        if len(lines) > len(options):
            self.install_lines(lines, BAD_REQUIREMENTS)
        named = [re.sub(r"\s+--\w.*", "", line) for line in lines if required_project(line)]
        self.state["roots"] = named + [
            name for name in self.installed() if name not in self.state["wheels"]
        ]
        self.satisfy(self.state["roots"], options, BAD_REQUIREMENTS)

    def sync_dependencies(self, options: list[str], indexes: list[str]) -> None:
        """Leaves what a new environment would hold, whichever candidates came before."""
        ours, installed = self.state["wheels"], self.installed()
        needs = {
            line for name in ours if name in installed for line in self.requires(installed[name])
        }
        needs = {line for line in needs if required_project(line) not in ours}
        if needs == set(self.state["needs"]):
            return
        for line in set(self.state["needs"]) - needs:
            info = installed.get(required_project(line))
            held_back = re.search(r"<|[=~!]=", line.partition(";")[0])
            if info and held_back and not (info / "direct_url.json").exists():
                self.uninstall(info)
        roots = [*needs, *self.state["roots"], *self.state["kept"]]
        try:
            needed = self.satisfy(roots, options, BAD_CANDIDATE)
        except Stop as stop:
            if stop.code == FAULT or not indexes:
                raise
            # A nightly may depend on something that is published only beside it.
            options = options + [
                f"-f {shlex.quote(index) if ' ' in index else index}" for index in indexes
            ]
            options += [f"--extra-index-url {index}" for index in indexes if "://" in index]
            needed = self.satisfy(roots, options, BAD_CANDIDATE)
        for name, info in self.installed().items():
            if name not in needed and name not in ours:
                self.uninstall(info)
        self.state["needs"] = sorted(needs)

    def sync(self, plan: dict[str, list[str]]) -> None:
        wheels = {
            project_of(Path(path).name): [path, sha256]
            for sha256, path in (w.split(":", 1) for w in plan["wheel"])
        }
        ours = {*wheels, *map(canonical, plan["package"])}
        lines = [
            line
            for line in read_requirements(plan["require"], Path.cwd())
            if required_project(line) not in ours
        ]
        options = [line for line in lines if INDEX_OPTION.match(line) or line.startswith("-c ")]
        key = json.dumps([plan["key"], lines, sorted(wheels)])
        remove(self.folder / "state.json")
        from_tree = self.state.get("mark") or any(
            line not in options and not required_project(line) for line in lines
        )
        stale = self.state.get("key") != key or (from_tree and self.state["tree"] != plan["tree"])
        if stale or not self.undo_steps():
            self.create(key, bool(plan["inherit"]))
        self.state["tree"] = plan["tree"]
        self.replace_wheels(wheels)
        if "roots" not in self.state:
            self.install_requirements(lines, options)
        self.sync_dependencies(options, plan["index"])
        self.save()
        print(self.state["mark"])

    def adopt(self) -> None:
        """What test.prepare installed stays for every candidate."""
        before = self.state["listing"]
        self.state["kept"] += [
            name for name, info in self.installed().items() if str(info) not in before
        ]
        if before != self.listing():
            self.state["mark"] = os.urandom(8).hex()
        self.save()
        print(self.state["mark"])

    def modules_of(self, info: Path) -> set[str]:
        """The module named after the project if there is one: wheels ship stray folders too."""
        own = project_of(info.name).replace("-", "_")
        if (self.site / own / "__init__.py").exists():
            return {own}
        code = [path for path in self.files_of(info) if path.suffix in (".py", ".so")]
        tops = [path.parent if path.name == "__init__.py" else path for path in code]
        return {top.name.partition(".")[0] for top in tops if top.parent == self.site} - {
            "test",
            "tests",
        }

    def verify(self) -> None:
        """Looks where each module would come from, and imports none: that may be what fails."""
        now, modules = self.listing(), set()
        for name in self.state["wheels"]:
            infos = [path for path in {*now, *self.state["listing"]} if path.endswith(".dist-info")]
            infos = [path for path in infos if project_of(Path(path).name) == name]
            if any(now.get(path) != self.state["listing"].get(path) for path in infos):
                present = ", ".join(Path(path).stem for path in infos if path in now)
                raise Stop(
                    NOT_CANDIDATE,
                    f"{name} was replaced by {present}" if present else f"{name} was removed",
                )
            modules |= {module for info in infos for module in self.modules_of(Path(info))}
        probe = subprocess.run(
            [self.python, "-c", PROBE, str(self.site), *modules], capture_output=True, text=True
        )
        if probe.returncode == NOT_CANDIDATE:
            raise Stop(NOT_CANDIDATE, probe.stdout)


def main() -> int:
    action, folder, *words = sys.argv[1:]
    plan: dict[str, list[str]] = defaultdict(list)
    for word in words:
        name, _, value = word.partition("=")
        plan[name].append(value)
    environment = Environment(Path(folder))
    try:
        if action == "sync":
            environment.sync(plan)
        elif action == "adopt":
            environment.adopt()
        else:
            environment.verify()
    except Stop as stop:
        print(str(stop).strip(), file=sys.stderr)
        return stop.code
    return 0


if __name__ == "__main__":
    sys.exit(main())
