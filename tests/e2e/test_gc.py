import fcntl
import hashlib
import os
import subprocess
import time

from world import GAIN, World, environment, write_files

DAY = 86_400


def blobs(world):
    return {path.name for path in (world.state / "blobs").iterdir()}


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


def test_the_oldest_go_first_and_a_dry_run_removes_nothing(world):
    world.app.mkdir()
    for name, days in (("a", 3), ("b", 1), ("c", 2)):
        write_files(world.state, {f"blobs/{name * 64}": "x" * 1024})
        age(world.state / "blobs" / (name * 64), days)
    assert "Would remove 2 cached files" in world.bot("gc", "--max-size", "1K", "--dry-run").stdout
    assert "holds 3.0 KiB in 3 files; its limit is 20" in world.bot("gc").stdout
    assert world.bot("gc", "--max-size", "1K").code == 0
    assert blobs(world) == {"b" * 64}
    assert world.bot("gc", "--max-size", "lots").code == 2


def test_only_idle_folders_and_partial_files_go(world):
    world.app.mkdir()
    old, new, locked = (f"downloads/{name * 64}" for name in "abc")
    work = {
        f"work/{name}/{part}": ""
        for name in ("old", "new", "locked")
        for part in ("0/stamps/x", "0/source/y", "shared/z")
    }
    write_files(world.state, work | {old: "x", new: "x", locked: "x", "blobs/scratch-abcdef": "x"})
    for path in (old, locked, "work/old/0/stamps", "work/locked/0/stamps"):
        age(world.state / path, 30)

    def left():
        paths = (path for path in world.state.glob("[dwb]*/**/*") if path.is_file())
        return {str(path.relative_to(world.state)) for path in paths if "lock" not in path.name}

    def projects(*names):
        return {path for path in work if path.split("/")[1] in names}

    with (
        open(world.state / f"{locked}.lock", "w") as first,
        open(world.state / "work/locked/0/lock", "w") as second,
    ):
        fcntl.flock(first, fcntl.LOCK_EX)
        fcntl.flock(second, fcntl.LOCK_EX)
        assert world.bot("gc").code == 0
        assert left() == {new, locked, "blobs/scratch-abcdef"} | projects("new", "locked")
        world.bot("gc", "--idle")
        assert left() == {locked, "blobs/scratch-abcdef"} | projects("locked")
    world.bot("gc", "--idle")
    assert left() == set()


def test_jobs_keep_what_they_need_and_the_pinned_wheel_outlives_the_index(tmp_path):
    world = World(tmp_path, days=2, per_day=3, bad_day=1)
    culprit = world.change(4, "Raise the gain", *GAIN)
    world.config["cache"] = {"max_size": "1K"}
    world.finish()
    command = world.command("run", "--quiet", "--log", world.log)
    trims = set()
    with subprocess.Popen(
        command, cwd=world.app, env=environment(), stdout=subprocess.PIPE, text=True
    ) as job:
        while job.poll() is None:
            progress = len(world.counted("runs") + world.counted("builds"))
            if progress not in trims:
                trims.add(progress)
                assert world.bot("gc", "--max-size", "0", "--idle").code == 0
            time.sleep(0.05)
        assert job.returncode == 0
        assert culprit.commit[:7] in job.stdout.read()
    builds = world.counted("builds")
    assert len(trims) > 2 and builds and len(builds) == len(set(builds))

    pinned = world.nightlies[0]
    assert blobs(world) == {digest(pinned.wheel), digest(pinned.sibling)}
    pinned.wheel.unlink()
    plan = world.bot("run", "--dry-run", "--verbose", "--log", world.log)
    assert f"bytes of {pinned.wheel.name}" in plan.stderr


def test_a_running_roll_keeps_its_files(tmp_path):
    world = World(tmp_path, days=2, per_day=2, bad_day=1)
    world.change(3, "Raise the gain", *GAIN)
    del world.config["wheels"]
    world.config["cache"] = {"max_size": "1K"}
    world.config["pin"] = {"file": "flint.txt"}
    note = f'echo "$BISECT_COMMIT" >> "{world.counts}/builds"'
    world.config["build"] = {"run": f'{note}; (cat native/*; seq 999) > "$BISECT_OUT/lib"'}
    world.config["test"] = {"run": 'grep "GAIN = 2" "$BISECT_ARTIFACTS/lib"'}
    world.write_upstream()
    world.app_files["flint.txt"] = world.commits[1]
    world.write_downstream()
    # Its bisection ends with a trim, before the roll tries the culprit's parent.
    done = world.bot("roll", "--export", tmp_path / "out")
    assert done.code == 0 and (tmp_path / "out/lib").exists(), done.stderr
    assert world.counted("builds").count(world.commits[2]) == 1
    assert sum(path.stat().st_size for path in (world.state / "blobs").iterdir()) <= 1024
