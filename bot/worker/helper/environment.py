"""A virtual environment as files: making it, telling what changed in it, and removing from it.

Paths within it are plain texts from its root, since a large one has 50,000. Modules that are slow
to import are imported where they are needed, as this code runs before every trial.
"""

from __future__ import annotations

import marshal
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable
    from typing import Any

# Exit codes, which python.c knows too.
BAD_CANDIDATE, BAD_REQUIREMENTS, FAULT, NOT_CANDIDATE, NO_PIP = 10, 11, 12, 13, 14

# What `python -m venv` would install, borrowed from the interpreter since that takes seconds.
BORROWED = ["pip"] + (["setuptools"] if sys.version_info < (3, 12) else [])
SHIPPED_WITH = {"setuptools": ["pkg_resources", "_distutils_hack"]}
SEPARATORS = str.maketrans("-_.", "   ")
THREADING = "t" if "t" in sys.abiflags else ""
SITE = f"lib/python{sys.version_info[0]}.{sys.version_info[1]}{THREADING}/site-packages"


class Stop(Exception):
    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.code = code


def canonical(name: str) -> str:
    return "-".join(name.lower().translate(SEPARATORS).split())


def project_of(path: str) -> str:
    """The project of a wheel or of a .dist-info folder."""
    return canonical(os.path.basename(path).split("-")[0])


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        import shutil

        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def names_in(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []


def load(path: str) -> Any:
    """Only this interpreter reads what it stored, and marshal is its quickest format."""
    with open(path, "rb") as file:
        return marshal.loads(file.read())


def store(path: str, value: object) -> None:
    with open(path, "wb") as file:
        file.write(marshal.dumps(value))  # type: ignore[arg-type]


def write_text(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def installed_in(root: str) -> dict[str, str]:
    """Each project's .dist-info folder."""
    infos = [name for name in names_in(f"{root}/{SITE}") if name.endswith(".dist-info")]
    return {project_of(name): f"{SITE}/{name}" for name in infos}


def recorded_in(root: str, info: str) -> list[str]:
    """The files that the installer recorded for a project."""
    import csv

    if not os.path.exists(f"{root}/{info}/RECORD"):
        return []
    with open(f"{root}/{info}/RECORD", newline="", encoding="utf-8") as record:
        paths = [os.path.normpath(os.path.join(SITE, row[0])) for row in csv.reader(record) if row]
    return [path for path in paths if not path.startswith(("/", "../"))]


class Environment:
    """The folder holds `venv`, the `borrowed` packages, the `unpacked` wheels, `others` with
    the files that come from none of those wheels, and `state` while all is well."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.root = f"{folder}/venv"
        self.python = f"{self.root}/bin/python"
        try:
            self.state: dict[str, Any] = load(f"{folder}/state")
        except (OSError, ValueError, TypeError, EOFError):
            self.state = {}

    def unsave(self) -> None:
        remove(f"{self.folder}/state")

    def save(self) -> None:
        """Waits for the file system's clock to move on, so that any later change has a later time."""

        def now_ns() -> int:
            os.utime(self.folder)
            return os.stat(self.folder).st_ctime_ns

        self.state["saved_ns"] = now_ns()
        while now_ns() == self.state["saved_ns"]:
            time.sleep(0.001)
        store(f"{self.folder}/state", self.state)

    def is_untouched(self, path: str) -> bool:
        return bool(os.lstat(f"{self.root}/{path}").st_ctime_ns <= self.state["saved_ns"])

    def scan(self) -> tuple[set[str], set[str], set[str]]:
        """The files, those of them that changed since `save`, and the folders that hold nothing.

        Byte code is passed over: it follows from its source, and is removed with it."""
        files, changed, empty = set(), set(), set()
        folders, saved_ns = [""], self.state.get("saved_ns", 0)
        for folder in folders:
            is_cache = folder.endswith("/__pycache__/")
            descriptor = os.open(f"{self.root}/{folder}", os.O_RDONLY)
            entries = list(os.scandir(descriptor))
            for entry in entries:
                path = folder + entry.name
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{path}/")
                elif not (is_cache and path.endswith(".pyc")) and path != ".lock":
                    files.add(path)
                    if entry.stat(follow_symlinks=False).st_ctime_ns > saved_ns:
                        changed.add(path)
            os.close(descriptor)
            if not entries and not is_cache:
                empty.add(folder[:-1])
        return files, changed, empty

    def create(self, inherit: bool) -> None:
        import shlex
        import site
        import venv

        site.main()
        borrowed = f"{self.folder}/borrowed"
        remove(self.root)
        remove(borrowed)
        venv.EnvBuilder(symlinks=True).create(self.root)
        os.mkdir(borrowed)
        for name in BORROWED:
            borrow(name, borrowed)
        if not os.path.exists(f"{borrowed}/pip"):
            raise Stop(NO_PIP, f"{sys.executable} has neither pip nor ensurepip")
        # Outside the environment's prefix, pip never tries to remove them.
        inherited = site.getsitepackages() if inherit else []
        lines = [
            f"import site; site.addsitedir({ascii(path)})\n" for path in [*inherited, borrowed]
        ]
        write_text(f"{self.root}/{SITE}/zz-borrowed.pth", "".join(lines))
        for name in ("pip", "pip3", f"pip3.{sys.version_info[1]}"):
            script = f"{self.root}/bin/{name}"
            write_text(script, f'#!/bin/sh\nexec {shlex.quote(self.python)} -m pip "$@"\n')
            os.chmod(script, 0o755)

    def installed(self) -> dict[str, str]:
        return installed_in(self.root)

    def requires(self, info: str) -> list[str]:
        with open(f"{self.root}/{info}/METADATA", encoding="utf-8", errors="replace") as file:
            headers = file.read().partition("\n\n")[0]
        fields = [line.partition(":") for line in headers.split("\n")]
        return [value.strip() for name, _, value in fields if name.lower() == "requires-dist"]

    def tidy(self, paths: Iterable[str], refilled: Container[str] = ()) -> None:
        """Follows a change to these files. Their byte code goes, as it is matched to its source only
        by size and second, and so do folders that are left empty, which would still import,
        unless they are about to be `refilled`."""
        modules: dict[str, set[str]] = {}
        for path in paths:
            folder, _, name = path.rpartition("/")
            modules.setdefault(folder, set()).add(name.partition(".")[0])
        for folder, names in modules.items():
            cache = f"{self.root}/{folder}/__pycache__"
            for name in names_in(cache):
                if name.endswith(".pyc") and name.partition(".")[0] in names:
                    os.unlink(f"{cache}/{name}")
            while (
                folder not in refilled
                and folder.startswith(f"{SITE}/")
                and all(name == "__pycache__" for name in names_in(f"{self.root}/{folder}"))
            ):
                remove(f"{self.root}/{folder}")
                folder = os.path.dirname(folder)

    def discard(self, paths: Iterable[str]) -> None:
        paths = list(paths)
        for path in paths:
            remove(f"{self.root}/{path}")
        self.tidy(paths)

    def uninstall(self, info: str) -> None:
        self.discard([*recorded_in(self.root, info), info])


def borrow(name: str, borrowed: str) -> None:
    import importlib.util
    import sysconfig
    import zipfile
    from pathlib import Path

    found = importlib.util.find_spec(name)
    if found and found.origin:
        home = Path(found.origin).parent.parent
        for pattern in [name, f"{name}-*-info", *SHIPPED_WITH.get(name, [])]:
            for path in home.glob(pattern):
                Path(borrowed, path.name).symlink_to(path)
        return
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    for home in (bundled, Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled)):
        for wheel in home.glob(f"{name}-*.whl"):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(borrowed)
            return
