"""Brings an environment to hold exactly what a plan names, by changing as little as it can."""

from __future__ import annotations

import os
from collections import defaultdict

from environment import (
    BAD_REQUIREMENTS,
    Environment,
    Stop,
    canonical,
    load,
    names_in,
    project_of,
    remove,
    store,
)
from requirements import Requirements, required_project
from wheels import Wheels, layers_of


def read_plan(words: list[str]) -> dict[str, list[str]]:
    plan = defaultdict(list)
    for word in words:
        name, _, value = word.partition("=")
        plan[name].append(value)
    return plan


def note_others(env: Environment, wheels: Wheels) -> None:
    """Takes whatever the environment holds besides the wheels as belonging there."""
    files, _, empty = env.scan()
    infos = tuple(
        f"{info}/" for name, info in env.installed().items() if name in env.state["wheels"]
    )
    others = [path for path in files - wheels.layout().keys() if not path.startswith(infos)]
    store(f"{env.folder}/others", (set(others), empty))


def undo_steps(env: Environment, wheels: Wheels) -> bool:
    """Removes what steps added, and notes which files of the wheels they damaged. False if they
    changed any other file, which cannot be undone."""
    files, changed, empty = env.scan()
    others, were_empty = load(f"{env.folder}/others")
    ours = wheels.layout().keys()
    env.state["damaged"] += (ours - files) | (changed & ours)
    env.discard((files - ours - others) | (empty - were_empty))
    return others <= files and not others & changed


def start_anew(env: Environment, wheels: Wheels, plan: dict[str, list[str]]) -> None:
    if env.state.get("key") == plan["key"]:
        wheels.lay({})
    else:
        for name in names_in(env.folder):
            remove(f"{env.folder}/{name}")
        wheels.loaded.clear()
    env.create(bool(plan["inherit"]))
    env.state = {"key": plan["key"], "mark": "", "layers": {}, "damaged": [], "wheels": []}
    env.state.update(kept=[], direct=[], asked=[], demands=None)


def sync(env: Environment, plan: dict[str, list[str]]) -> None:
    wheels, layers = Wheels(env), layers_of(plan)
    ours = {project_of(path) for path in layers.values()}
    upstream = set(map(canonical, plan["package"]))
    replaced = {*ours, *upstream, *map(required_project, plan["pin"])}
    asked = Requirements(plan["require"])
    direct = [line for line in asked.direct if required_project(line) not in replaced]

    env.unsave()
    is_usable = env.state.get("key") == plan["key"] and os.path.isdir(env.root)
    is_usable = is_usable and undo_steps(env, wheels)
    from_tree = env.state.get("mark") or not all(map(required_project, direct))
    is_new = (
        not is_usable
        or env.state["sources"] != [asked.options, direct]
        or (from_tree and env.state["tree"] != plan["tree"])
    )
    if is_new:
        start_anew(env, wheels, plan)
    state = env.state
    state.update(sources=[asked.options, direct], tree=plan["tree"])
    for name, info in env.installed().items():
        if name in ours and name not in state["wheels"]:
            env.uninstall(info)
    wheels.lay(layers)
    state["wheels"] = sorted(ours)

    if is_new and direct:
        from installer import Installer

        Installer(env).install(asked.options + direct, BAD_REQUIREMENTS)
        # A path has no name until it is installed.
        state["direct"] = sorted(env.installed().keys() - ours)
        state["kept"] = [*state["direct"], *(line for line in direct if " @ " in line)]
    installed = env.installed()
    needs = {line for name in ours for line in env.requires(installed[name])}
    demands = {
        "ours": state["wheels"],
        "needs": sorted(
            line for line in needs if "[" in line or required_project(line) not in ours
        ),
        "named": [line for line in asked.named if required_project(line) not in upstream],
        "constraints": [line for line in asked.constraints if required_project(line) not in ours],
        "pins": plan["pin"],
        "kept": state["kept"],
    }
    if plan["job"] and plan["job"] != state.get("job"):
        state.update(job=plan["job"], is_outdated=not is_new)
        state["demands"] = None
    if demands != state["demands"]:
        sync_dependencies(env, wheels, demands, asked.options, plan["index"])
    env.save()


def sync_dependencies(
    env: Environment,
    wheels: Wheels,
    demands: dict[str, list[str]],
    options: list[str],
    indexes: list[str],
) -> None:
    """After a plain conflict the environment is kept, for the next candidate to start from."""
    from dependencies import Dependencies

    dependencies = Dependencies(env, wheels, demands)
    env.state["demands"] = None
    try:
        dependencies.sync(options, indexes)
    except Stop:
        if dependencies.is_sound:
            note_others(env, wheels)
            env.save()
        raise
    env.state["demands"] = demands
    note_others(env, wheels)


def adopt(env: Environment) -> None:
    """What test.prepare installed stays for every candidate."""
    wheels = Wheels(env)
    files, changed, _ = env.scan()
    ours = wheels.layout().keys()
    env.unsave()
    env.state["damaged"] += (ours - files) | (changed & ours)
    env.state["kept"] += [
        name
        for name, info in env.installed().items()
        if f"{info}/METADATA" in changed and name not in env.state["wheels"]
    ]
    if changed:
        env.state["mark"] = os.urandom(8).hex()
    note_others(env, wheels)
    env.save()
