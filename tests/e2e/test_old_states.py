"""Each folder in states/ was written by a release, and every later one must open it whole.

It holds one job on a generated roll, with its builds and trials, and one handled delivery.
`expected.json` is that job's report.
"""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from bots import Server

STATES = sorted((Path(__file__).parent / "states").iterdir())


def row_counts(folder):
    counts = {}
    for name in ("state.db", "queue.db"):
        with contextlib.closing(sqlite3.connect(folder / name)) as database:
            tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
            for (table,) in tables.fetchall():
                counts[name, table] = len(database.execute(f"SELECT * FROM {table}").fetchall())
    return counts


def holds(new, old):
    """Later releases may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("state", STATES, ids=lambda state: state.name)
def test_an_old_state_opens_whole(state, world, github):
    world.state = shutil.copytree(state, world.root / "server-state")
    world.app.mkdir()
    before = row_counts(world.state)
    expected = json.loads((state / "expected.json").read_text())
    assert expected["job"] in world.bot("jobs").stdout
    assert holds(world.bot("report", expected["job"], "--json", "-").report, expected)
    with Server(world.root, github.repo, github.env) as server:
        assert server.request("GET", "/healthz")[0] == 200
    after = row_counts(world.state)
    # The server forgets handled deliveries after a month.
    del before["queue.db", "deliveries"]
    assert all(after[table] >= count for table, count in before.items())


def test_a_newer_format_is_refused_untouched(world):
    world.state = shutil.copytree(STATES[-1], world.state)
    world.app.mkdir()
    path = world.state / "state.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    run = world.bot("jobs")
    assert (run.code, "newer bisectbot" in run.stderr) == (1, True)
    assert path.read_bytes() == before
