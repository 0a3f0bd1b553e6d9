"""Reads requirements, and runs uv or pip."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Iterable

# Exit codes, which python.c knows too.
BAD_CANDIDATE, BAD_REQUIREMENTS, FAULT, NOT_CANDIDATE, NO_PIP = 10, 11, 12, 13, 14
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
# Links into uv's cache would keep old modification times.
UV_OPTIONS = ["--link-mode=copy", "--no-config"]
PIP_OPTIONS = ["--no-compile", "--no-input", "--progress-bar=off", "--no-warn-conflicts"]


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


class Installer:
    def __init__(self, python: str, scratch: Path) -> None:
        self.python, self.folder = python, scratch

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
        """Stops with `blame` unless the network or the machine is at fault."""
        uv, log = shutil.which("uv"), self.folder / "install.log"
        log.write_text("")
        if uv:
            command = [uv, "pip", "install", "--python", self.python, *UV_OPTIONS]
            command += ["--no-index", "--no-cache"] if offline else self.uv_index_options()
        else:
            command = [self.python, "-I", "-m", "pip", "install", *PIP_OPTIONS]
            # Only pip's log tells an index that is down from one that lacks the project.
            command += ["--no-index", "--ignore-installed"] if offline else ["--log", str(log)]
        variables = dict(os.environ)
        if offline:
            # The user's constraints pin the very version that is being replaced.
            variables.pop("PIP_CONSTRAINT", None)
        done = subprocess.run(command + arguments, env=variables, capture_output=True)
        said = (done.stdout + done.stderr).decode(errors="replace")
        if not done.returncode:
            return
        fault = re.search(f"({FAULTS.pattern}).*", said + log.read_text(errors="replace"))
        if fault:
            raise Stop(FAULT, fault[0])
        raise Stop(FAULT if done.returncode < 0 else blame, said)

    def install_lines(self, lines: list[str], blame: int, resolve: bool = False) -> None:
        path = self.folder / "requirements.txt"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        self.install(["-r", str(path)] + ([] if resolve else ["--no-deps"]), blame)
