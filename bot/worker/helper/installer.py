"""Runs uv or pip."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess

from environment import FAULT, Environment, Stop, names_in, remove, write_text

PIP_OPTIONS = ["--no-compile", "--no-input", "--progress-bar=off", "--no-warn-conflicts"]


@functools.lru_cache(maxsize=None)
def uv_options(python: str) -> list[str]:
    """uv does not read pip's configuration."""
    command = [python, "-m", "pip", "config", "list"]
    said = subprocess.run(command, capture_output=True, text=True).stdout
    settings: dict[str, str] = {}
    for section in ("global", "install", ":env:"):
        settings.update(re.findall(rf"(?m)^{section}\.([\w-]+)='(.*)'$", said))
    # Links into uv's cache would keep old modification times, and let a test damage that cache.
    options = ["--link-mode=copy", "--index-strategy", "unsafe-best-match"]
    for name in ("index-url", "extra-index-url", "find-links", "trusted-host", "constraint"):
        for value in settings.get(name, "").replace("\\n", " ").split():
            if name != "find-links" or "://" in value or os.path.exists(value):
                options += [f"--{name}", value]
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        options.append("--no-index")
    if "cert" in settings:
        os.environ.setdefault("SSL_CERT_FILE", settings["cert"])
    return options


def explain(said: str, log: str) -> str:
    """The installer's words, in which the worker looks for a fault of the network or the machine.

    Only pip's log tells an index that is down from one that lacks the project. PyTorch's index
    answers 403 for a project that it lacks, so a refused page is no fault. A refused file is."""
    said += "\n".join(re.findall(r"Could not fetch URL \S+ (?!404 ).*", log))
    refused = r"Could not fetch URL (\S+): 403 .*|An index(?: URL)? \((\S+)\)[^.]*403\s+Forbidden.*"
    return re.sub(refused, r"\1\2 refused access, or lacks the project", said)


class Installer:
    """Each call stops with `blame` if it fails."""

    def __init__(self, env: Environment) -> None:
        self.env, self.uv = env, shutil.which("uv")
        self.log = f"{env.folder}/install.log"

    def run(self, arguments: list[str], blame: int, variables: dict[str, str]) -> None:
        if self.uv:
            command = [self.uv, "pip", "install", "--python", self.env.python, "--no-config"]
        else:
            command = [self.env.python, "-I", "-m", "pip", "install", *PIP_OPTIONS]
        write_text(self.log, "")
        done = subprocess.run(command + arguments, env=variables, capture_output=True)
        if done.returncode:
            with open(self.log, encoding="utf-8", errors="replace") as log:
                said = explain((done.stdout + done.stderr).decode(errors="replace"), log.read())
            raise Stop(FAULT if done.returncode < 0 else blame, said)

    def unpack(self, wheels: list[str], prefix: str, blame: int) -> None:
        """Installs them under `prefix`, to be moved into the environment."""
        # Only what uv has learnt of the interpreter stays cached, so links are as good as copies.
        cache = f"{self.env.folder}/uv-cache"
        scratch = [f"--cache-dir={cache}", "--link-mode=hardlink"]
        options = scratch if self.uv else ["--ignore-installed", "--no-warn-script-location"]
        # The user's constraints pin the very version that is being replaced.
        variables = {name: value for name, value in os.environ.items() if name != "PIP_CONSTRAINT"}
        try:
            self.run(
                ["--no-index", "--no-deps", "--prefix", prefix, *options, *wheels], blame, variables
            )
        finally:
            for name in names_in(cache):
                if not name.startswith("interpreter-"):
                    remove(f"{cache}/{name}")

    def install(self, lines: list[str], blame: int, resolve: bool = False) -> None:
        path = f"{self.env.folder}/requirements.txt"
        write_text(path, "\n".join(lines) + "\n")
        options = uv_options(self.env.python) if self.uv else ["--log", self.log]
        arguments = [*options, "-r", path] + ([] if resolve else ["--no-deps"])
        self.run(arguments, blame, dict(os.environ))
