"""Reads requirements files."""

from __future__ import annotations

import os
import re

from environment import BAD_REQUIREMENTS, Stop, canonical, project_of

MAX_INCLUDE_DEPTH = 20
INDEX_OPTION = (
    r"-[ifc]|--(index-url|extra-index-url|find-links|no-index|pre|trusted-host|no-binary"
    r"|only-binary|prefer-binary|constraint)\b"
)
# The packages of these come as pins.
LOCK_FILE = r"(.*/)?(uv\.lock|poetry\.lock|pylock(\.[^./]+)?\.toml)"


def required_project(line: str) -> str:
    """The project that a line of requirements names, or '' for an option or a plain path."""
    named = re.search(r"#egg=([\w.-]+)", line) or re.match(r"(\w[\w.-]*)\s*($|[\[(<>=!~;@ ])", line)
    location = re.split(r"[\s;#]", line)[0]
    if location.endswith(".whl"):
        return project_of(location)
    return canonical(named[1]) if named else ""


def without_options(line: str) -> str:
    return re.sub(r"\s+--\w.*", "", line)


class Requirements:
    """The lines of the entries and of the files that they include, by kind."""

    def __init__(self, entries: list[str]) -> None:
        self.options: list[str] = []
        self.named: list[str] = []  # a name and versions, to be found on an index
        self.direct: list[str] = []  # a path or an address
        self.constraints: list[str] = []
        self.read([entry for entry in entries if not re.fullmatch(LOCK_FILE, entry)], ".", 0, False)

    def read(self, lines: list[str], folder: str, depth: int, constrains: bool) -> None:
        for line in lines:
            file = re.fullmatch(
                r"(-[rc]|--requirement|--constraint)[\s=]*(?![\s=]|https?:)(.+)", line
            )
            if file or (not depth and line.endswith((".txt", ".in", ".lock"))):
                path = os.path.join(folder, file[2] if file else line)
                if depth > MAX_INCLUDE_DEPTH or not os.path.isfile(path):
                    raise Stop(BAD_REQUIREMENTS, f"cannot read {os.path.basename(path)}")
                inner_constrains = "-c" in file[1] if file else False
                self.read(lines_of(path), os.path.dirname(path), depth + 1, inner_constrains)
            elif re.match(INDEX_OPTION, line):
                self.options.append(line)
            elif required_project(line) and not re.search(r"[@/]|\.whl", line.partition(";")[0]):
                (self.constraints if constrains else self.named).append(line)
            elif not constrains and line != "--require-hashes":
                self.direct.append(line)


def lines_of(path: str) -> list[str]:
    import json

    with open(path, "rb") as file:
        data = file.read()
    text = data.decode(json.detect_encoding(data), "replace")
    text = re.sub(r"\\\r?\n", " ", re.sub(r"(?m)(^|[ \t])#.*", "", text))
    return [line for line in map(str.strip, text.splitlines()) if line]
