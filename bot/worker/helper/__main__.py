"""Keeps one virtual environment holding exactly the wheels and requirements that a plan names.

The worker runs this in the sandbox with the test's interpreter, Python 3.8 or later:

    python helper sync|adopt|verify FOLDER [NAME=VALUE]...

A plan has any number of wheel=SHA256:PATH, overlay=SHA256:PATH (named like its wheel),
require=ENTRY, pin=NAME==VERSION and index=ADDRESS. It may have package=NAME, key=TEXT (another key
means a new environment), tree=COMMIT (the downstream) and inherit=yes (show the interpreter's own
packages too). It prints a mark of what test.prepare has installed.
"""

from __future__ import annotations

import sys
from collections import defaultdict

from contents import adopt, sync
from environment import Environment, Stop
from verify import verify


def main() -> int:
    action, folder, *words = sys.argv[1:]
    plan: dict[str, list[str]] = defaultdict(list)
    for word in words:
        name, _, value = word.partition("=")
        plan[name].append(value)
    environment = Environment(folder)
    try:
        if action == "sync":
            sync(environment, plan)
        elif action == "adopt":
            adopt(environment)
        else:
            verify(environment)
    except Stop as stop:
        print(str(stop).strip(), file=sys.stderr)
        return stop.code
    print(environment.state["mark"])
    return 0


if __name__ == "__main__":
    sys.exit(main())
