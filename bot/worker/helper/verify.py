"""Checks that the packages that would import are still the candidate and its siblings."""

from __future__ import annotations

import os

from environment import (
    NOT_CANDIDATE,
    SITE,
    Environment,
    Stop,
    project_of,
    recorded_in,
)

PROBE = f"""
import sys
from os.path import realpath
for name in sys.argv[2:]:
    specs = (one.find_spec(name, None) for one in sys.meta_path if hasattr(one, "find_spec"))
    origin = getattr(next(filter(None, specs), None), "origin", None)
    if origin and not realpath(origin).startswith(realpath(sys.argv[1]) + "/"):
        print(name, "imports from", origin, file=sys.stderr)
        sys.exit({NOT_CANDIDATE})
"""


def modules_of(env: Environment, info: str) -> set[str]:
    """The module named after the project if there is one: wheels ship stray folders too."""
    own = project_of(info).replace("-", "_")
    if os.path.exists(f"{env.root}/{SITE}/{own}/__init__.py"):
        return {own}
    import re

    top = re.compile(rf"{SITE}/([^/.]+)(/__init__\.py|\.py|\.[^/]*so)")
    names = {found[1] for found in map(top.fullmatch, recorded_in(env.root, info)) if found}
    return names - {"test", "tests"}


def came_from_slot(env: Environment, info: str) -> bool:
    """A step may well install the candidate itself, from BISECT_ARTIFACTS or BISECT_SOURCE."""
    import json
    from pathlib import Path
    from urllib.parse import unquote

    record = Path(env.root, info, "direct_url.json")
    url = unquote(json.loads(record.read_bytes())["url"]) if record.exists() else ""
    slot = os.path.dirname(env.folder)
    places = [f"file://{slot}/{name}/" for name in ("artifacts", "source")]
    return f"{url}/".startswith(tuple(places))


def verify(env: Environment) -> None:
    """Looks where each module would come from, and imports none: that may be what fails."""
    installed = env.installed()
    modules: set[str] = set()
    for name in env.state["wheels"]:
        info = installed.get(name)
        if not info:
            raise Stop(NOT_CANDIDATE, f"{name} was removed")
        if env.is_untouched(info):
            modules |= modules_of(env, info)
        elif not came_from_slot(env, info):
            other = os.path.splitext(os.path.basename(info))[0]
            raise Stop(NOT_CANDIDATE, f"{name} was replaced by {other}")
    command = [env.python, "-c", PROBE, f"{env.root}/{SITE}", *modules]
    if os.spawnv(os.P_WAIT, env.python, command) == NOT_CANDIDATE:
        raise Stop(NOT_CANDIDATE, "")
