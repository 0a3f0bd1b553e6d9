#!/usr/bin/env python3
"""Checks the C files that are named against the rules of the architecture."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder uses only those before it.
LAYERS = [
    *("base", "model", "os", "log", "suspects", "search", "diagnose", "report", "config", "net"),
    *("git", "wheel", "pin", "store", "github", "protocol", "worker", "runner", "trial", "app"),
    *("triggers", "server", "cli"),
]
LIBRARIES = re.compile(
    r"git2|curl/|jansson|libssh2|sqlite3|yaml|zip|zlib|libxml|pcre2|openssl|microh|toml"
)
BANNED = re.compile(r"(?<![\w.>])(system|popen|strcpy|strcat|v?sprintf|strtok|ato[ifl]|gets)\(")
PRINTS = re.compile(r"(?<![\w.>])(v?printf|puts|putchar|perror|exit)\(")
STRING_OR_COMMENT = re.compile(
    r"""'(?:\\.|[^'\\\n])+'|"(?:\\.|[^"\\\n])*"|/\*.*?\*/|//[^\n]*""", re.S
)


def include_problem(path: Path, layer: str, name: str, quoted: bool) -> str | None:
    public = path.parts[0] == "include"
    if not quoted:
        return f"a public header includes <{name}>" if public and LIBRARIES.match(name) else None
    if not name.startswith("bisectbot/"):
        own = (path.parent / name).resolve().is_relative_to(Path("bot", layer).resolve())
        return None if own else f'"{name}" is private to another folder'
    used = name.split("/")[1]
    if used not in LAYERS[: LAYERS.index(layer) + 1]:
        return f"{layer}/ may not use {used}/"
    return None


def problems(path: Path) -> Iterator[tuple[int, str]]:
    layer = path.parts[2 if path.parts[0] == "include" else 1]
    if layer not in LAYERS:
        yield 1, f"{layer}/ is not among the layers"
        return
    text = path.read_text(encoding="utf-8")
    code = STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    for number, (line, bare) in enumerate(zip(text.split("\n"), code.split("\n"), strict=True), 1):
        include = re.match(r'#include (["<])(.+)[">]', line)
        if include and (problem := include_problem(path, layer, include[2], include[1] == '"')):
            yield number, problem
        if call := BANNED.search(bare):
            yield number, f"{call[1]}() is unsafe on outside text"
        if layer != "cli" and (call := PRINTS.search(bare)):
            yield number, f"only cli/ may call {call[1]}()"


def main() -> int:
    found = [
        f"{name}:{line}: {text}" for name in sys.argv[1:] for line, text in problems(Path(name))
    ]
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
