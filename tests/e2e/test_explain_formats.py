"""Formats whose tools cannot run here. The logs are model-written, in those tools' shapes.

Each file in logs/ holds cases. A case starts with "@@@ name", then lines of "@ key: value" that say
what must be found, then the log. A line such as "*40 text" stands for that many lines, no two of
them alike. "@ differs: A -> B" says that putting B for A makes it another failure, and
"@ same: A -> B" that it does not.
"""

import re

import pytest

from explaining import LOGS, explain, filler, signatures


def cases():
    for path in sorted(LOGS.glob("*.txt")):
        for case in path.read_text(encoding="utf-8").split("@@@ ")[1:]:
            name, *lines = case.splitlines(keepends=True)
            wanted = [line[2:].strip().split(": ", 1) for line in lines if line.startswith("@ ")]
            log = "".join(line for line in lines if not line.startswith("@ "))
            log = re.sub(r"(?m)^\*(\d+) (.*)\n", lambda m: filler(int(m[1]), m[2]), log)
            yield pytest.param(log.replace("\\e", "\x1b"), wanted, id=f"{path.stem}-{name.strip()}")


def varied(log, change):
    old, new = change.split(" -> ")
    found = explain(log.replace(old, new))
    assert old in log and found["failures"]
    return found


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
        "unidentified": lambda value: failures[0]["unidentified"] == (value == "yes"),
        "same": lambda value: signatures(varied(log, value)) == signatures(found),
        "differs": lambda value: signatures(varied(log, value)).isdisjoint(signatures(found)),
        "swallowed": lambda value: value in found["swallowed"][0]["summary"],
    }
    assert wanted
    for key, value in wanted:
        if key in ("versions", "missing", "commits"):
            assert found[key] == dict(re.findall(r"(\S+)=(\S+)", value))
        else:
            assert checks[key](value), (key, value, [(f["kind"], f["summary"]) for f in failures])
