"""Formats whose tools cannot run here. The logs are model-written, in those tools' shapes.

Each file in logs/ holds cases. A case starts with "@@@ name", then lines of "@ key: value" that say
what must be found, then the log.
"""

import re

import pytest

from explaining import LOGS, explain


def cases():
    for path in sorted(LOGS.glob("*.txt")):
        for case in path.read_text(encoding="utf-8").split("@@@ ")[1:]:
            name, *lines = case.splitlines(keepends=True)
            wanted = [line[2:].strip().split(": ", 1) for line in lines if line.startswith("@ ")]
            log = "".join(line for line in lines if not line.startswith("@ "))
            yield pytest.param(log.replace("\\e", "\x1b"), wanted, id=f"{path.stem}-{name.strip()}")


@pytest.mark.parametrize(("log", "wanted"), list(cases()))
def test_case(log, wanted):
    found = explain(log)
    failures = found["failures"]
    excerpts = "\n".join(failure["excerpt"] for failure in failures)
    checks = {
        "kinds": lambda value: " ".join(f["kind"] for f in failures) == value.replace("none", ""),
        "summary": lambda value: value in failures[0]["summary"],
        "shows": lambda value: value in excerpts,
        "hides": lambda value: value not in excerpts,
        "note": lambda value: value in failures[0]["note"],
        "clue": lambda value: value in failures[0]["clues"],
        "tests": lambda value: failures[0]["tests"] == value.split(", "),
        "swallowed": lambda value: value in found["swallowed"][0]["summary"],
    }
    assert wanted
    for key, value in wanted:
        if key in ("versions", "missing", "commits"):
            assert found[key] == dict(re.findall(r"(\S+)=(\S+)", value))
        else:
            assert checks[key](value), (key, value, [(f["kind"], f["summary"]) for f in failures])
