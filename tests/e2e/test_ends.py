"""Where the ends come from, and what `run` says to input that is wrong."""

import pytest

from world import GAIN, World, write_files


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("ends"))
    world.change(20, "Raise the gain", *GAIN)
    return world.finish()


def ends(world, *arguments):
    run = world.bot("run", "--dry-run", "--json", "-", *arguments)
    assert run.code == 0, run.stderr
    return run.report["good"], run.report["bad"]


def test_every_form_of_ref(shared):
    nightly = shared.nightlies[2]
    forms = [nightly.version, "2025-03-04", nightly.nightly_commit, nightly.commit[:9].upper()]
    for form in forms:
        bad = ends(shared, "--bad", form)[1]
        assert (bad["commit"], bad["version"]) == (nightly.commit, nightly.version), form


def test_the_defaults_in_their_order(world):
    world.write_upstream()
    world.write_downstream()
    world.write_log("")
    versions = [nightly.version for nightly in world.nightlies]
    assert [end["version"] for end in ends(world)] == [versions[0], versions[4]]
    write_files(world.app, {"flint-requirements.txt": f"flint=={versions[2]}\n"})
    good, bad = ends(world)
    assert (good["version"], bad["version"]) == (versions[0], versions[2])
    assert "uncommitted" in bad["source"]
    assert ends(world, "--log", world.log)[1]["version"] == versions[3]

    world.commit_downstream("Roll", {"flint-requirements.txt": f"flint=={versions[3]}\n"})
    good, bad = ends(world, "--log", world.log)
    assert (good["version"], bad["version"]) == (versions[0], versions[3])
    assert "previous pin" in good["source"]


def test_a_dry_run_names_the_wheels_commits_before_it_needs_the_upstream(world):
    world.config["upstream"]["repo"] = str(world.root / "missing.git")
    world.write_upstream()
    world.write_downstream()
    run = world.bot("run", "--dry-run")
    assert run.code in (1, 2)
    assert world.nightlies[0].nightly_commit in run.stdout
    assert world.nightlies[-1].nightly_commit in run.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--bad", "no-such-ref"], "cannot find the bad end 'no-such-ref'"),
        (["--bad=--upload-pack=false"], "--upload-pack=false"),
        (["--good", "2025-03-05", "--bad", "2025-03-03"], "is newer than"),
        (["--good", "2025-03-05", "--bad", "2025-03-05"], "are both"),
        (["--skip", "nowhere"], "cannot skip 'nowhere'"),
        (["--find", "both"], "--find"),
        (["--last-green", "0" * 40], "0000000"),
        (["--log", "no-such.log"], "no-such.log"),
    ],
)
def test_wrong_usage(shared, arguments, message):
    run = shared.bot("run", *arguments)
    assert run.code == 2, run.stderr
    assert message in run.stderr
    assert "hint:" in run.stderr


def test_an_unreachable_index(world):
    world.config["wheels"]["index"] = "http://127.0.0.1:9/simple"
    world.write_upstream()
    world.write_downstream()
    run = world.bot("run")
    assert run.code == 1
    assert "127.0.0.1:9" in run.stderr
    assert "hint:" in run.stderr


def test_a_test_command_that_cannot_start_is_not_remembered(world):
    world.change(20, "Raise the gain", *GAIN)
    tool = world.counts / "run-tests"
    world.config["test"]["run"] = f'"{tool}"'
    run = world.finish().bisect()
    assert run.code == 2
    assert "test.run cannot start" in run.stderr
    tool.write_text("#!/bin/sh\nexec python test_app.py\n")
    tool.chmod(0o755)
    assert world.bisect().finding["cause"] == "upstream_commit"


def test_a_setup_that_reinstalls_the_pin_is_an_error(world):
    world.change(20, "Raise the gain", *GAIN)
    world.write_upstream()
    pinned = world.counts / world.nightlies[0].wheel.name
    pinned.write_bytes(world.nightlies[0].wheel.read_bytes())
    world.config["test"]["setup"] = f'pip install -q --no-index --no-deps "{pinned}"'
    world.write_downstream()
    run = world.bot("run")
    assert run.code in (1, 2)
    assert "test.setup" in run.stderr
    assert "hint:" in run.stderr
