"""Keeps one virtual environment holding exactly the wheels and requirements that a plan names.

The worker runs this in the sandbox with the test's interpreter, Python 3.8 or later. It starts
without the module `site`, to save time. Its arguments are:

    sync|adopt|verify FOLDER [NAME=VALUE]...

A plan has any number of wheel=SHA256:PATH, overlay=SHA256:PATH (named like its wheel),
require=ENTRY, pin=NAME==VERSION and index=ADDRESS. It may have package=NAME, key=TEXT (another key
means a new environment), tree=COMMIT (the downstream), job=TEXT (with another one, unpinned packages
are resolved again) and inherit=yes (show the interpreter's own packages too).
It prints a mark of what test.prepare has installed.
"""

from __future__ import annotations

import sys

from environment import Environment, Stop


def main() -> int:
    action, folder, *words = sys.argv[1:]
    environment = Environment(folder)
    try:
        # Importing takes most of the time, so each action imports only what it needs.
        if action == "verify":
            from verify import verify

            verify(environment)
        else:
            from contents import adopt, read_plan, sync

            if action == "sync":
                sync(environment, read_plan(words))
            else:
                adopt(environment)
    except Stop as stop:
        print(str(stop).strip(), file=sys.stderr)
        return stop.code
    print(environment.state["mark"])
    return 0
