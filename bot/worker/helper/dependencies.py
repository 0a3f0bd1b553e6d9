"""Installs what the wheels, the requirements and the pins ask for, and nothing else."""

from __future__ import annotations

import importlib
import re
import shlex
import site
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from environment import (
    BAD_CANDIDATE,
    BAD_REQUIREMENTS,
    FAULT,
    Environment,
    Stop,
    canonical,
    write_text,
)
from installer import Installer
from requirements import required_project, without_options
from wheels import Wheels

MAX_ROUNDS = 30


def packaging(module: str) -> Any:
    return importlib.import_module(f"pip._vendor.packaging.{module}")


def parse(line: str, extra: str = "") -> Any:
    """None for a line that is not for this platform."""
    need = packaging("requirements").Requirement(without_options(line))
    need.name = canonical(need.name)
    return None if need.marker and not need.marker.evaluate({"extra": extra}) else need


def can_all_hold(needs: list[Any]) -> bool:
    """Whether any version meets them all. If one does, so does one at or just past a bound."""
    tries = ["0.0.0.0.1", "99999999"]
    for bound in [specifier.version for need in needs for specifier in need.specifier]:
        *start, last = re.findall(r"\d+", re.split(r"[^\d.]", bound.lstrip("v"))[0]) or ["0"]
        tries += [bound.rstrip(".*"), ".".join([*start, last, "0.0.0.1"])]
        tries.append(".".join([*start, str(int(last) + 1)]))
    return any(all(need.specifier.contains(one, True) for need in needs) for one in tries)


def by_name(needs: Iterable[Any]) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for need in filter(None, needs):
        groups[need.name].append(need)
    return groups


def as_line(need: Any, extras: bool = False) -> str:
    name = need.name + (f"[{','.join(need.extras)}]" if extras and need.extras else "")
    return f"{name} @ {need.url}" if need.url else f"{name}{need.specifier}"


class Dependencies:
    """`demands` has the wheels' `needs`, the requirements' `named` lines and `constraints`, the
    `pins`, and the names of what is `kept`. `is_sound` is false once an install stops half way."""

    def __init__(self, env: Environment, wheels: Wheels, demands: dict[str, list[str]]) -> None:
        site.main()  # Some distributions' pip needs the interpreter's own packages.
        sys.path.append(f"{env.folder}/borrowed")
        self.env, self.wheels, self.demands = env, wheels, demands
        self.ours = set(env.state["wheels"])
        self.installer, self.is_sound = Installer(env), True

    def is_met(self, need: Any, installed: dict[str, str]) -> bool:
        """The wheels count as meeting whatever is asked of them."""
        if need.name not in installed or need.name in self.ours:
            return need.name in self.ours
        version = installed[need.name].rpartition("/")[2][: -len(".dist-info")].partition("-")[2]
        return bool(need.specifier.contains(version, True))

    def walk(self, lines: list[str], follow: Callable[[Any], bool]) -> Iterator[Any]:
        """The lines' needs and, for those that are met and to be followed, theirs in turn."""
        installed = self.env.installed()
        seen: set[tuple[str, str]] = set()
        queue = [(line, "") for line in lines]
        for line, extra in queue:
            try:
                need = parse(line, extra)
            except ValueError:
                continue
            if not need:
                continue
            yield need
            if need.name in installed and self.is_met(need, installed) and follow(need):
                parts = {(need.name, part) for part in ["", *need.extras]} - seen
                seen |= parts
                inner = self.env.requires(installed[need.name]) if parts else []
                queue += [(line, part) for _, part in parts for line in inner]

    def standing(self, kind: str) -> list[str]:
        """The lines of that kind that hold. Of one that a wheel or a pin replaces, or that gives
        way to what the wheels require, only the name and extras remain."""
        asked = by_name(map(parse, [*self.demands["named"], *self.demands["pins"]]))

        def is_forced(need: Any) -> bool:
            is_exact = any(specifier.operator == "==" for specifier in need.specifier)
            return is_exact or not can_all_hold([need, *asked[need.name]])

        forced = by_name(self.walk(self.demands["needs"], is_forced))
        pinned = set() if kind == "pins" else set(map(required_project, self.demands["pins"]))
        lines = []
        for line in self.demands[kind]:
            need = parse(line)
            if need and (
                need.name in self.ours | pinned or not can_all_hold([need, *forced[need.name]])
            ):
                lines.append(need.name + (f"[{','.join(need.extras)}]" if need.extras else ""))
            elif need:
                lines.append(line)
        return lines

    def roots(self, whole: bool) -> list[str]:
        """Unless `whole`, only what test.requirements asks for."""
        named = self.standing("named")
        others = [*self.standing("pins"), *self.demands["needs"], *self.demands["kept"]]
        return named + others if whole else named

    def wanted(self, whole: bool) -> dict[str, list[Any]]:
        needs = self.walk(self.roots(whole), lambda need: whole or need.name not in self.ours)
        wanted = by_name(need for need in needs if need.name not in self.ours)
        for need in map(parse, self.standing("constraints")):
            if need.name in wanted:
                wanted[need.name].append(need)
        return wanted

    def install(self, lines: list[str], blame: int, resolve: bool = False) -> None:
        before = self.env.installed()
        try:
            self.installer.install(lines, blame, resolve)
        except Stop:
            self.is_sound = self.is_sound and before == self.env.installed()
            raise

    def add_levels(self, whole: bool, options: list[str], blame: int) -> None:
        """Installs a level at a time, since an installer's own resolver would fetch the upstream."""
        for _ in range(MAX_ROUNDS):
            wanted, installed = self.wanted(whole), self.env.installed()
            unmet = [n for n in wanted if not all(self.is_met(x, installed) for x in wanted[n])]
            if not unmet:
                return
            # A conflict may go away when another package is replaced.
            ready = {name for name in unmet if can_all_hold(wanted[name])}
            if not ready:
                lines = sorted({as_line(need) for need in wanted[unmet[0]] if need.specifier})
                raise Stop(blame, f"these requirements conflict: {' and '.join(lines)}")
            # Once one line has a hash, pip wants one on every line.
            written = [line for line in self.standing("named") if required_project(line) in ready]
            hashed = [line for line in written if "--hash" in line]
            lines = [line for line in written if line != without_options(line)]
            lines += sorted({as_line(need) for name in ready for need in wanted[name]})
            self.install(options + (hashed or lines), blame)
        raise Stop(blame, "the dependencies' versions do not settle")

    def resolve(self, whole: bool, options: list[str], blame: int) -> None:
        """Where the newest versions conflict, a resolver can go back. It may replace our wheels."""
        constraints = f"{self.env.folder}/constraints.txt"
        lines = [as_line(parse(line)) for line in self.standing("constraints")]
        write_text(constraints, "\n".join(lines))
        needs = self.walk(self.roots(whole), lambda _: False)
        lines = [as_line(need, extras=True) for need in needs if need.name not in self.ours]
        self.install([*options, f"-c {shlex.quote(constraints)}", *lines], blame, resolve=True)
        layout = self.wheels.layout()
        for name, info in self.env.installed().items():
            if name in self.ours and f"{info}/METADATA" not in layout:
                self.env.uninstall(info)
        self.env.state["damaged"] = list(layout.keys() - self.env.scan()[0])
        self.wheels.lay(self.env.state["layers"])

    def satisfy(self, whole: bool, options: list[str], indexes: list[str], blame: int) -> None:
        # A nightly may depend on something that is published only beside it.
        more = [f"-f {shlex.quote(index)}" for index in indexes]
        more += [f"--extra-index-url {index}" for index in indexes if "://" in index]
        attempts = [(self.add_levels, options)]
        attempts += [(self.add_levels, options + more)] if more else []
        said = []
        for attempt, given in [*attempts, (self.resolve, options)]:
            try:
                return attempt(whole, given, blame)
            except Stop as stop:
                if stop.code == FAULT:
                    raise
                said.append(str(stop))
        raise Stop(blame, "\n".join(dict.fromkeys(reversed(said))))

    def remove_unpinned(self) -> None:
        """A new environment would get their newest versions, and so must this one."""
        installed = self.env.installed()
        for name, needs in self.wanted(True).items():
            is_pinned = any(
                one.operator == "==" and "*" not in one.version
                for need in needs
                for one in need.specifier
            )
            is_kept = name in map(required_project, self.demands["kept"])
            if name in installed and not is_pinned and not is_kept:
                self.env.uninstall(installed[name])

    def sync(self, options: list[str], indexes: list[str]) -> None:
        """Leaves what a new environment would hold, whichever candidates came before."""
        for line in self.demands["named"] + self.demands["constraints"]:
            try:
                parse(line)
            except ValueError as error:
                raise Stop(BAD_REQUIREMENTS, f"'{line}' is not a requirement") from error
        lines = {line for group in self.demands.values() for line in group}
        installed, before = self.env.installed(), set(self.env.state["asked"])
        for line in before - lines:
            name = required_project(line)
            held_back = re.search(r"<|[=~!]=", line.partition(";")[0])
            if (
                held_back
                and name in installed
                and name not in {*self.ours, *self.env.state["direct"]}
            ):
                self.env.uninstall(installed.pop(name))
        self.env.state["asked"] = sorted(lines)
        if self.env.state.pop("is_outdated", False):
            self.remove_unpinned()
        try:
            self.satisfy(True, options, indexes, BAD_CANDIDATE)
        except Stop as stop:
            if stop.code == BAD_CANDIDATE and not self.demands["pins"]:
                self.satisfy(False, options, indexes, BAD_REQUIREMENTS)
            raise
        needed = self.ours | self.wanted(True).keys()
        for name, info in self.env.installed().items():
            if name not in needed:
                self.env.uninstall(info)
