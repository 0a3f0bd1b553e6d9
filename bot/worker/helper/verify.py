"""Checks that the packages that would import are still the candidate and its siblings."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from urllib.parse import unquote

from environment import Environment
from installer import NOT_CANDIDATE, Stop, project_of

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


def modules_of(env: Environment, info: Path) -> set[str]:
    """The module named after the project if there is one: wheels ship stray folders too."""
    own = project_of(info.name).replace("-", "_")
    if (env.site / own / "__init__.py").exists():
        return {own}
    code = [path for path in env.files_of(info) if path.suffix in (".py", ".so")]
    tops = [path.parent if path.name == "__init__.py" else path for path in code]
    names = {top.name.partition(".")[0] for top in tops if top.parent == env.site}
    return names - {"test", "tests"}


def came_from_slot(env: Environment, info: Path) -> bool:
    """A step may well install the candidate itself, from BISECT_ARTIFACTS or BISECT_SOURCE."""
    record = info / "direct_url.json"
    url = unquote(json.loads(record.read_text())["url"]) if record.exists() else ""
    places = [f"file://{env.folder.parent}/{name}/" for name in ("artifacts", "siblings", "source")]
    return f"{url}/".startswith(tuple(places))


def verify(env: Environment) -> None:
    """Looks where each module would come from, and imports none: that may be what fails."""
    before, now, installed = env.state["listing"], env.listing(), env.installed()
    modules: set[str] = set()
    for name in env.state["wheels"]:
        info = installed.get(name)
        if not info:
            raise Stop(NOT_CANDIDATE, f"{name} was removed")
        if before.get(str(info)) == now[str(info)]:
            modules |= modules_of(env, info)
        elif not came_from_slot(env, info):
            raise Stop(NOT_CANDIDATE, f"{name} was replaced by {info.stem}")
    command = [env.python, "-c", PROBE, str(env.site), *modules]
    probe = subprocess.run(command, capture_output=True, text=True)
    if probe.returncode == NOT_CANDIDATE:
        raise Stop(NOT_CANDIDATE, probe.stdout)
