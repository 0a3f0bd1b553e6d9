"""What the tests of `explain` share."""

import json
import os
import subprocess
from pathlib import Path

LOGS = Path(__file__).parent / "logs"


def run_explain(*arguments, data=None, cwd=None):
    command = [os.environ["BISECTBOT"], "explain", *map(str, arguments)]
    return subprocess.run(command, input=data, cwd=cwd, capture_output=True, check=False)


def explain(log, *arguments, cwd=None):
    """The JSON for a log, given as text or bytes."""
    data = log.encode() if isinstance(log, str) else log
    done = run_explain("-", "--json", "-", *arguments, data=data, cwd=cwd)
    found = json.loads(done.stdout)
    assert done.returncode == (0 if found["failures"] else 4), done.stderr
    assert all(len(failure["excerpt"].splitlines()) <= 40 for failure in found["failures"])
    return found


def signatures(found):
    return {failure["signature"] for failure in found["failures"]}


def filler(count, text="wrote"):
    """Lines that stay distinct when their numbers are masked."""
    letters = str.maketrans("0123456789", "ghijklmnop")
    return "".join(f"{text} {str(n).translate(letters)}\n" for n in range(count))
