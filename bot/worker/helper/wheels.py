"""Changes between wheels by moving only the files that differ.

pip or uv installs each wheel once, aside. Its files then wait in `unpacked/files`, each named by a
digest of its path, mode and contents, and a list in `unpacked/lists` maps the wheel's paths to
those names. An overlay has such a list too. A file is either waiting or in the environment, never
linked into both, so a test can damage no other copy than the one that it uses.
"""

from __future__ import annotations

import os
from contextlib import suppress

from environment import (
    BAD_CANDIDATE,
    SITE,
    Environment,
    installed_in,
    load,
    names_in,
    project_of,
    recorded_in,
    remove,
    store,
)

# How many wheels of one project stay unpacked, and how many overlays.
KEPT_VERSIONS = 3

TYPE_CHECKING = False
if TYPE_CHECKING:
    # From a path to its file's name. In an overlay's list, "" removes the path.
    Layout = dict[str, str]


def layers_of(plan: dict[str, list[str]]) -> dict[str, str]:
    """From the name of each list, in the order of laying, to the archive that it is made from."""
    layers = {}
    for kind in ("wheel", "overlay"):
        archives = [entry.split(":", 1) for entry in plan[kind]]
        last = {project_of(path): (sha256, path) for sha256, path in archives}
        layers.update({f"{kind}-{name}/{sha256}": path for name, (sha256, path) in last.items()})
    return layers


def missing(layout: Layout, other: Layout) -> Layout:
    """The files of `layout` that `other` lacks, or has with other contents."""
    return {path: name for path, name in layout.items() if other.get(path) != name}


class Wheels:
    """The state's `layers` are in the environment, apart from the paths in its `damaged`."""

    def __init__(self, env: Environment) -> None:
        self.env = env
        self.files, self.lists = f"{env.folder}/unpacked/files", f"{env.folder}/unpacked/lists"
        self.loaded: dict[str, Layout] = {}

    def list_of(self, layer: str) -> Layout:
        if layer not in self.loaded:
            self.loaded[layer] = load(f"{self.lists}/{layer}")
        return self.loaded[layer]

    def layout(self, layers: dict[str, str] | None = None) -> Layout:
        merged: Layout = {}
        for layer in self.env.state["layers"] if layers is None else layers:
            listed = self.list_of(layer)
            merged.update(listed)
            if layer.startswith("overlay-"):
                for path in [path for path, name in listed.items() if not name]:
                    del merged[path]
        return merged

    def take_in(self, layer: str, stage: str, paths: list[str], removed: list[str]) -> None:
        import hashlib

        listed = dict.fromkeys(removed, "")
        for path in paths:
            with open(f"{stage}/{path}", "rb", buffering=0) as file:
                executable = os.fstat(file.fileno()).st_mode & 0o100
                digest = hashlib.sha256(os.fsencode(f"{executable} {path}\0"))
                for chunk in iter(lambda: file.read(1 << 20), b""):
                    digest.update(chunk)
            listed[path] = digest.hexdigest()[:32]
            os.rename(f"{stage}/{path}", f"{self.files}/{listed[path]}")
        os.makedirs(os.path.dirname(f"{self.lists}/{layer}"), exist_ok=True)
        store(f"{self.lists}/{layer}", listed)
        self.loaded[layer] = listed

    def unpack_overlay(self, layer: str, archive: str, stage: str) -> None:
        """Its members are write/MEMBER and remove/MEMBER, for members of the wheel."""
        import re
        import zipfile

        paths: dict[str, list[str]] = {"write": [], "remove": []}
        with zipfile.ZipFile(archive) as overlay:
            for member in overlay.infolist():
                action, _, name = member.filename.partition("/")
                path = f"{SITE}/{re.sub(r'^[^/]+[.]data/(pure|plat)lib/', '', name)}"
                paths[action].append(path)
                os.makedirs(os.path.dirname(f"{stage}/{path}"), exist_ok=True)
                with open(f"{stage}/{path}", "wb") as file:
                    file.write(overlay.read(member))
                os.chmod(file.name, 0o755 if member.external_attr >> 16 & 0o100 else 0o644)
        self.take_in(layer, stage, paths["write"], paths["remove"])
        remove(stage)

    def unpack_wheels(self, wheels: dict[str, str], stage: str) -> None:
        from collections import Counter

        from installer import Installer

        remove(stage)
        os.makedirs(f"{stage}/lib")
        os.symlink("lib", f"{stage}/lib64")
        Installer(self.env).unpack(list(wheels.values()), stage, BAD_CANDIDATE)
        infos = installed_in(stage)
        recorded = {
            layer: set(recorded_in(stage, infos[project_of(wheel)]))
            for layer, wheel in wheels.items()
        }
        owners = Counter(path for paths in recorded.values() for path in paths)
        # Where two wheels have one path, one has overwritten the other's file.
        mixed = [layer for layer in wheels if any(owners[path] > 1 for path in recorded[layer])]
        for layer in wheels.keys() - mixed:
            paths = [path for path in recorded[layer] if os.path.isfile(f"{stage}/{path}")]
            self.take_in(layer, stage, [p for p in paths if "/__pycache__/" not in p], [])
        remove(stage)
        for layer in mixed:
            self.unpack_wheels({layer: wheels[layer]}, stage)

    def unpack(self, layers: dict[str, str]) -> None:
        stage = f"{self.env.folder}/unpacked/stage"
        os.makedirs(self.files, exist_ok=True)
        wheels = {layer: path for layer, path in layers.items() if layer.startswith("wheel-")}
        for layer in layers.keys() - wheels.keys():
            self.unpack_overlay(layer, layers[layer], stage)
        if wheels:
            self.unpack_wheels(wheels, stage)

    def forget_old(self, new_layers: dict[str, str], layout: Layout) -> None:
        """Keeps the latest lists of each project, and those of their files that are not in use."""
        for group in {os.path.dirname(layer) for layer in new_layers}:
            layers = [f"{group}/{name}" for name in names_in(f"{self.lists}/{group}")]
            layers.sort(key=lambda layer: -os.stat(f"{self.lists}/{layer}").st_mtime_ns)
            unwanted = {
                name for old in layers[KEPT_VERSIONS:] for name in self.list_of(old).values()
            }
            for layer in layers[:KEPT_VERSIONS]:
                listed = self.list_of(layer)
                unwanted -= set(listed.values())
                if layer in new_layers:
                    unwanted |= {name for path, name in listed.items() if layout.get(path) == name}
            for old in layers[KEPT_VERSIONS:]:
                os.unlink(f"{self.lists}/{old}")
            for name in filter(None, unwanted):
                remove(f"{self.files}/{name}")

    def move(self, leaving: Layout, coming: Layout) -> None:
        """Paths start at open folders, which spares the kernel a long walk for each file."""
        root, files = (os.open(path, os.O_RDONLY) for path in (self.env.root, self.files))
        for path, name in leaving.items():
            with suppress(FileNotFoundError):
                os.rename(path, name, src_dir_fd=root, dst_dir_fd=files)
        self.env.discard(self.env.state["damaged"])
        folders = {path.rpartition("/")[0] for path in coming}
        self.env.tidy(leaving.keys() | coming.keys(), refilled=folders)
        for folder in folders:
            os.makedirs(f"{self.env.root}/{folder}", exist_ok=True)
        for path, name in coming.items():
            os.rename(name, path, src_dir_fd=files, dst_dir_fd=root)
            os.utime(path, dir_fd=root)
        os.close(root)
        os.close(files)

    def lay(self, layers: dict[str, str]) -> None:
        """Only files that differ get a new modification time, so that builds stay incremental."""
        state = self.env.state
        have = self.layout()
        for path in state["damaged"]:
            have.pop(path, None)
        new = {k: v for k, v in layers.items() if not os.path.exists(f"{self.lists}/{k}")}
        self.unpack(new)
        want = self.layout(layers)
        coming = missing(want, have)
        lost = set(coming.values()).difference(os.listdir(self.files))
        if lost:
            again = {k: v for k, v in layers.items() if lost & set(self.list_of(k).values())}
            self.unpack(again)
            new.update(again)
            want = self.layout(layers)
            coming = missing(want, have)
        self.move(missing(have, want), coming)
        for layer in layers:
            os.utime(f"{self.lists}/{layer}")
        state.update(layers=layers, damaged=[])
        self.forget_old(new, want)
