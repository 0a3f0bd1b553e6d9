"""Brings an environment to hold exactly what a plan names."""

from __future__ import annotations

import hashlib
import importlib
import json
import os
import re
import shlex
import sys
from pathlib import Path

import installer
from environment import Environment, remove, requires
from installer import BAD_CANDIDATE, BAD_REQUIREMENTS, FAULT, Stop, project_of, required_project

MAX_ROUNDS = 30


def digest(path: Path) -> str:
    summary = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(1 << 20), b""):
            summary.update(chunk)
    return summary.hexdigest()


class Contents:
    def __init__(self, env: Environment, indexes: list[str]) -> None:
        self.env, self.indexes = env, indexes
        self.installer = installer.Installer(env.python, env.folder)

    def replace_wheels(self, wheels: dict[str, list[str]]) -> None:
        """Files that stay the same keep their modification times, so that builds stay incremental."""
        old, installed = self.env.state["wheels"], self.env.installed()
        changed = [name for name in {**old, **wheels} if old.get(name) != wheels.get(name)]
        before = {}
        for info in [installed[name] for name in changed if name in installed]:
            for path in filter(Path.is_file, self.env.files_of(info)):
                before[path] = (path.stat(), digest(path))
            self.env.uninstall(info)
        paths = [wheels[name][0] for name in changed if name in wheels]
        if paths:
            self.installer.install(["--no-deps", *paths], BAD_CANDIDATE, offline=True)
        for path, (was, contents) in before.items():
            if path.is_file() and path.stat().st_size == was.st_size and digest(path) == contents:
                os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
        self.env.state["wheels"] = wheels

    def closure(self, roots: list[str]) -> tuple[dict[str, set[str]], bool]:
        """What `roots` need, apart from the candidate and its siblings, and whether all is there."""
        if not roots:
            return {}, True
        sys.path.append(str(self.env.folder / "borrowed"))
        parse = importlib.import_module("pip._vendor.packaging.requirements").Requirement
        wanted: dict[str, set[str]] = {}
        installed, met, seen = self.env.installed(), True, set()
        queue = [(line, "") for line in roots]
        while queue:
            line, extra = queue.pop()
            try:
                need = parse(line)
                if need.marker and not need.marker.evaluate({"extra": extra}):
                    continue
            except ValueError:
                continue
            name = installer.canonical(need.name)
            info = installed.get(name)
            if name not in self.env.state["wheels"]:
                wanted.setdefault(name, set()).add(
                    f"{name} @ {need.url}" if need.url else f"{name}{need.specifier}"
                )
                version = info.stem.partition("-")[2] if info else ""
                if not info or not need.specifier.contains(version, prereleases=True):
                    met, info = False, None
            for part in ["", *need.extras] if info else []:
                if info and (name, part) not in seen:
                    seen.add((name, part))
                    queue += [(inner, part) for inner in requires(info)]
        return wanted, met

    def add_levels(self, roots: list[str], options: list[str], blame: int) -> None:
        """Installs a level at a time, since an installer's own resolver would fetch the upstream."""
        for _ in range(MAX_ROUNDS):
            wanted, met = self.closure(roots)
            if met:
                return
            lines = sorted(line for lines in wanted.values() for line in lines)
            self.installer.install_lines(options + lines, blame)
        raise Stop(blame, "the dependencies' versions do not settle")

    def add_levels_from_indexes(self, roots: list[str], options: list[str], blame: int) -> None:
        """A nightly may depend on something that is published only beside it."""
        more = [f"-f {shlex.quote(index)}" for index in self.indexes]
        more += [f"--extra-index-url {index}" for index in self.indexes if "://" in index]
        self.add_levels(roots, options + more, blame)

    def resolve(self, roots: list[str], options: list[str], blame: int) -> None:
        """Where the newest versions conflict, a resolver can go back. Ours are then restored."""
        wheels = self.env.state["wheels"]
        others = [line for line in roots if required_project(line) not in wheels]
        self.installer.install_lines(options + others, blame, resolve=True)
        self.env.state["wheels"] = {}
        self.replace_wheels(wheels)

    def satisfy(self, roots: list[str], options: list[str], blame: int) -> None:
        failures = []
        from_indexes = [self.add_levels_from_indexes] if self.indexes else []
        for attempt in (self.add_levels, *from_indexes, self.resolve):
            try:
                return attempt(roots, options, blame)
            except Stop as stop:
                if stop.code == FAULT:
                    raise
                failures.append(stop)
        raise failures[0]

    def install_requirements(self, lines: list[str], options: list[str]) -> None:
        """What has no name until it is installed, such as a path, is a root under that name."""
        if len(lines) > len(options):
            self.installer.install_lines(lines, BAD_REQUIREMENTS)
        named = [re.sub(r"\s+--\w.*", "", line) for line in lines if required_project(line)]
        self.env.state["roots"] = named + [
            name for name in self.env.installed() if name not in self.env.state["wheels"]
        ]
        self.satisfy(self.env.state["roots"], options, BAD_REQUIREMENTS)

    def sync_dependencies(self, options: list[str]) -> None:
        """Leaves what a new environment would hold, whichever candidates came before."""
        ours, installed = self.env.state["wheels"], self.env.installed()
        needs = {line for name in ours if name in installed for line in requires(installed[name])}
        needs = {line for line in needs if required_project(line) not in ours}
        if needs == set(self.env.state["needs"]):
            return
        for line in set(self.env.state["needs"]) - needs:
            info = installed.get(required_project(line))
            held_back = re.search(r"<|[=~!]=", line.partition(";")[0])
            if info and held_back and not (info / "direct_url.json").exists():
                self.env.uninstall(info)
        roots = [*needs, *self.env.state["roots"], *self.env.state["kept"]]
        self.satisfy(roots, options, BAD_CANDIDATE)
        needed, _ = self.closure(roots)
        for name, info in self.env.installed().items():
            if name not in needed and name not in ours:
                self.env.uninstall(info)
        self.env.state["needs"] = sorted(needs)

    def sync(self, plan: dict[str, list[str]]) -> None:
        wheels = {
            project_of(Path(path).name): [path, sha256]
            for sha256, path in (w.split(":", 1) for w in plan["wheel"])
        }
        ours = {*wheels, *map(installer.canonical, plan["package"])}
        lines = [
            line
            for line in installer.read_requirements(plan["require"], Path.cwd())
            if required_project(line) not in ours
        ]
        options = [
            line for line in lines if installer.INDEX_OPTION.match(line) or line.startswith("-c ")
        ]
        key = json.dumps([plan["key"], lines, sorted(wheels)])
        remove(self.env.folder / "state.json")
        from_tree = self.env.state.get("mark") or any(
            line not in options and not required_project(line) for line in lines
        )
        stale = self.env.state.get("key") != key or (
            from_tree and self.env.state["tree"] != plan["tree"]
        )
        if stale or not self.env.undo_steps():
            self.env.create(key, bool(plan["inherit"]))
        self.env.state["tree"] = plan["tree"]
        self.replace_wheels(wheels)
        if "roots" not in self.env.state:
            self.install_requirements(lines, options)
        self.sync_dependencies(options)
        self.env.save()
