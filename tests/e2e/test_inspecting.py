"""What a maintainer does with a verdict, and what an operator sees of a running job."""

import re
import shlex
import subprocess
import time

import pytest

from world import BREAK_BUILD, FIX_BUILD, GAIN, MARGIN, World, environment

TOKEN = "a-value-of-no-known-shape"
NOISE = f'echo "::error::{TOKEN} tests=$BISECT_TESTS"\n'


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """A finished job. Its culprit needs a build, and later commits break other things."""
    world = World(tmp_path_factory.mktemp("done"), days=5, per_day=3, bad_day=2)
    world.config["test"]["run"] = NOISE + world.config["test"]["run"]
    world.config["build"]["run"] = 'echo "building $BISECT_COMMIT"\n' + world.config["build"]["run"]
    world.change(7, "Raise the gain", *GAIN)
    world.change(9, "Widen the margin", *MARGIN)
    world.change(12, "Drop a header", *BREAK_BUILD)
    world.change(13, "Bring the header back", *FIX_BUILD)
    world.report = world.finish().bisect().report
    return world


def test_the_reports_commands_reproduce_both_sides_from_the_stored_builds(done):
    commands = re.findall(r"(Fails|Passes): +bisectbot (try .*)", done.bot("report").stdout)
    builds, runs = done.counted("builds"), done.counted("runs")
    tried = {
        side: done.bot(*shlex.split(words), env={"A_TOKEN": TOKEN}) for side, words in commands
    }
    assert (tried["Fails"].code, tried["Passes"].code) == (5, 0)
    assert "AssertionError: 30 != 20" in tried["Fails"].stdout
    assert ": :error::*** tests=\n" in tried["Passes"].stdout
    assert done.counted("builds") == builds
    assert done.counted("runs") == [*runs, done.commits[7], done.commits[6]]


def test_try_lays_python_changes_over_a_wheel_and_passes_on_the_test(done):
    builds = done.counted("builds")
    run = done.bot("try", done.commits[9], "--test", "AppTest.test_width")
    assert run.code == 5 and "6 != 5" in run.stdout and "tests=AppTest.test_width" in run.stdout
    assert done.counted("builds") == builds


def test_try_cannot_test_a_commit_that_does_not_build(done):
    run = done.bot("try", done.commits[12])
    assert run.code == 3 and "cannot be tested" in run.stdout
    assert "kernels.h is missing" in done.bot("logs", "--build", done.commits[12][:8]).stdout


def test_try_opens_a_shell_with_the_packages_that_are_named(done):
    version, sibling = done.nightlies[1].version, done.nightlies[0].sibling.name.split("-")[1]
    script = "from importlib.metadata import version as v; print(v('flint'), v('flintvision'))"
    shell = subprocess.run(
        done.command("try", f"flint=={version}", f"flintvision=={sibling}", "--shell"),
        input=f'python -c "{script}"',
        cwd=done.app,
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert (shell.returncode, shell.stdout) == (0, f"{version} {sibling}\n"), shell.stderr


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("try no-such-ref", "cannot find 'no-such-ref'"),
        ("try main main~1", "both 'main' and 'main~1' name the upstream"),
        ("try flintvision==9", "the index has no flintvision 9"),
        ("try flintvision==", "does not name a revision"),
        ("try lib/x@main", "neither a submodule nor a package"),
        ("logs 0000000", "there is no job '0000000'"),
        ("logs --trial zz", "no trial 'zz'"),
        ("logs --build main", "'main' is not a commit's id"),
        ("logs --build 0000000", "no build of 0000000"),
    ],
)
def test_a_wrong_name_gets_a_hint(done, arguments, problem):
    run = done.bot(*arguments.split())
    assert run.code == 2 and problem in run.stderr and "hint: " in run.stderr


def test_logs_prints_trials_and_builds(done):
    finding, job = done.report["findings"][0], done.report["job"]
    run = done.bot("logs", env={"A_TOKEN": TOKEN})
    assert finding["failing_trial"] in run.stderr
    assert run.stdout.startswith(": :error::*** ") and "30 != 20" in run.stdout
    assert done.bot("logs", "--trial", finding["passing_trial"][:6]).stdout.endswith("\nOK\n")
    build = done.bot("logs", job[:4], "--build", done.commits[7][:7])
    assert build.stdout == f"building {done.commits[7]}\n"


def test_logs_says_when_the_output_has_left_the_cache(done):
    blobs = (done.state / "blobs").iterdir()
    [blob] = [b for b in blobs if b.read_bytes() == f"building {done.commits[7]}\n".encode()]
    blob.rename(done.root / "aside")
    run = done.bot("logs", "--build", done.commits[7])
    (done.root / "aside").rename(blob)
    assert run.code == 1 and "no longer in the cache" in run.stderr


def test_the_draft_for_the_upstream_stands_alone(done):
    draft = done.bot("report", "--upstream-issue").stdout
    assert f"**Works with:** flint {done.nightlies[1].version}" in draft
    assert f"**Fails with:** flint {done.nightlies[2].version}" in draft
    assert "`Raise the gain` (#1007)" in draft and "AssertionError: 30 != 20" in draft
    assert "test_scaled" in draft.partition("How to reproduce")[2]


def test_a_running_job_shows_in_the_status_and_can_be_followed(tmp_path):
    world = World(tmp_path, days=3, per_day=3, bad_day=2)
    go = world.counts / "go"
    wait = f'echo "building $BISECT_COMMIT"; until [ -e "{go}" ]; do sleep .05; done; echo woken\n'
    world.config["build"]["run"] = wait + world.config["build"]["run"]
    world.change(7, "Raise the gain", *GAIN)
    world.finish()
    assert world.bot("status").stdout == "Nothing is running or queued.\n"

    def start(*arguments):
        command = world.command(*arguments, "--quiet")
        return subprocess.Popen(
            command, cwd=world.app, env=environment(), stdout=subprocess.PIPE, text=True
        )

    with start("run", "--log", world.log) as bisecting:
        try:
            jobs = []
            while not any(step["step"] == "build.run" for job in jobs for step in job["steps"]):
                assert bisecting.poll() is None
                time.sleep(0.1)
                jobs = world.bot("status", "--json", "-").report["jobs"]
            [job] = jobs
            [step] = job["steps"]
            assert step["runner"] == "local" and step["commit"] in world.commits[6:9]
            assert 1 <= job["commits_left"] <= 3 and job["seconds_left"] is not None
            assert re.search(
                r"remains?\. It .*\n  build.run for .* on local", world.bot("status").stdout
            )
            following = start("logs", "--build", step["commit"], "--follow")
            assert following.stdout.readline() == f"building {step['commit']}\n"
            go.touch()
            assert following.communicate()[0] == "woken\n"
        finally:
            bisecting.terminate()
    assert world.bot("status", "--json", "-").report["jobs"] == []
