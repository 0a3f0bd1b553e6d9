"""A virtual environment as files: making it, listing it, and removing packages from it."""

from __future__ import annotations

import contextlib
import csv
import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any, Dict, List

from installer import NO_PIP, Stop, project_of

# What `python -m venv` would install, borrowed from the interpreter since that takes seconds.
BORROWED = ["pip"] + (["setuptools"] if sys.version_info < (3, 12) else [])
SHIPPED_WITH = {"setuptools": ["pkg_resources", "_distutils_hack"]}

Listing = Dict[str, List[int]]


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def requires(info: Path) -> list[str]:
    text = (info / "METADATA").read_text(encoding="utf-8", errors="replace")
    headers = text.partition("\n\n")[0]
    return [line.strip() for line in re.findall(r"(?mi)^Requires-Dist:(.*)", headers)]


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

    def adopt(self) -> None:
        """What test.prepare installed stays for every candidate."""
        before = self.state["listing"]
        self.state["kept"] += [
            name for name, info in self.installed().items() if str(info) not in before
        ]
        if before != self.listing():
            self.state["mark"] = os.urandom(8).hex()
        self.save()
