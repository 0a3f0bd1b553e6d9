"""Files as people save them, an index that misbehaves, and a newcomer's mistakes.

BISECTBOT_SEED sets when the index fails.
"""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from world import GAIN, PROGRAM, World, environment

HOST = Path(__file__).resolve().parents[1] / "unit/host.py"

WINDOWS_CONFIG = """\
# Réglages de l'équipe\t
x-step: &step
  timeout: 10m  \t
upstream:
  repo:\t{world.upstream}
pin:
  file: dépôt épinglé.txt
wheels:
  index: {world.index}
  package: flint
  siblings: flintvision
build:
  <<: *step
  estimate: 20s
  run: |
    python build.py \\
      "$BISECT_OUT"
test:
  <<: *step
  python: {python}
  run: python test_app.py
"""


def test_a_bisection_as_saved_on_windows_in_odd_folders(tmp_path):
    world = World(tmp_path / "Zoë's café (100%)")
    culprit = world.change(20, "Raise the gain à fond", *GAIN)
    world.finish()
    world.log.write_text(world.log.read_text(), "utf-16", newline="\r\n")
    config = WINDOWS_CONFIG.format(world=world, python=world.config["test"]["python"])
    (world.app / "bisectbot.yml").write_text(config, "utf-8-sig", newline="\r\n")
    pin = f"{world.nightlies[0].commit.upper()} \t\r\n"
    (world.app / "dépôt épinglé.txt").write_bytes(pin.encode("utf-16"))
    (world.app / "flint-requirements.txt").unlink()
    world.commit_downstream("Pin a commit", {})
    # Where the locale cannot be made, it is named but missing, as it often is over ssh.
    locale = tmp_path / "tr_TR.ISO-8859-9"
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", locale], check=False)
    # glibc's newlocale leaks its copy of LOCPATH.
    known_leaks = tmp_path / "leaks"
    known_leaks.write_text("leak:__argz_add_sep\nleak:argz_add_sep\n")
    variables = {"LOCPATH": str(tmp_path), "LC_ALL": locale.name, "TZ": "LINT-14"}
    run = world.bisect(env=variables | {"LSAN_OPTIONS": f"suppressions={known_leaks}"})
    assert run.code == 0, run.stderr
    assert run.report["good"]["version"] == world.nightlies[0].version
    assert run.report["bad"]["version"] == world.nightlies[3].version
    assert run.finding["culprit"]["commit"] == culprit.commit
    assert "à fond" in run.finding["culprit"]["subject"]
    assert "test_scaled" in run.finding["failure"]["tests"][0]


@pytest.mark.slow
def test_an_index_that_fails_now_and_then_changes_no_verdict(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.finish()
    wheels = sorted(world.index.iterdir())
    page = world.index / "links.html"
    page.write_text("".join(f'<a href="{wheel.name}">{wheel.name}</a>\n' for wheel in wheels))
    rng = random.Random(int(os.environ.get("BISECTBOT_SEED", "1")))
    faults = ["reset", "cut 100", "status 429 Retry-After:0", "status 500"]
    for wheel in wheels:
        actions = rng.sample([rng.choice(faults), "serve"], 2)
        Path(f"{wheel}.faults").write_text("\n".join(actions))
    Path(f"{page}.faults").write_text("reset\nstatus 429 Retry-After:0\nstatus 500")
    refused = world.nightlies[2]
    Path(f"{refused.wheel}.faults").write_text("always status 403")
    command = [sys.executable, HOST, world.index]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as host:
        try:
            world.config["wheels"]["index"] = f"{host.stdout.readline().split()[0]}/{page.name}"
            world.write_config()
            run = world.bisect()
        finally:
            host.kill()
    assert run.code == 0, run.stderr
    assert run.finding["culprit"]["commit"] == culprit.commit
    assert not Path(f"{page}.faults").read_text()
    assert refused.wheel.name in (world.index / "requests.log").read_text()
    assert "untestable" not in {trial["outcome"] for trial in run.report["trials"]}


@pytest.mark.slow
def test_a_report_that_cannot_be_posted_is_printed_and_stored(world, github):
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.finish()
    github.fail("POST", "/comments", 500, times=100)
    ends = ("--good", world.commits[19], "--bad", world.commits[20])
    post = ("--post", f"{github.repo}#{github.add_issue()}")
    run = world.bisect(*ends, *post, env=github.env)
    assert run.code == 1
    assert run.finding["culprit"]["commit"] == culprit.commit
    assert f"stored as job {run.report['job']}, but was not posted" in run.stderr
    assert "hint:" in run.stderr
    assert world.bot("report", "--json", "-").report == run.report


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("mistakes"))
    world.change(20, "Raise the gain", *GAIN)
    world.finish()
    (world.app / "src").mkdir()
    (world.root / "empty.log").touch()
    return world


@pytest.mark.parametrize(
    ("folder", "arguments", "problem", "hint"),
    [
        ("..", [], "there is no bisectbot.yml", "`bisectbot init`"),
        ("src", [], "there is no bisectbot.yml", "/app, which has one"),
        (".", ["--config", "src"], "Is a directory", "name the file itself"),
        (".", ["--log", "src"], "Is a directory", "give one log"),
        (".", ["--log", "../roll.log", "--json", "src/../../roll.log"], "overwrite", "another"),
        (".", ["--markdown", "bisectbot.yml"], "overwrite", "another file"),
        (".", ["--post", "example/app#1"], "there is no token", "GH_TOKEN"),
    ],
)
def test_a_mistake_is_named_with_its_cure(shared, folder, arguments, problem, hint):
    command = shared.command("run", *arguments)
    done = subprocess.run(
        command, cwd=shared.app / folder, env=environment(), capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    said, _, advised = done.stderr.partition("hint:")
    assert problem in said
    assert hint in advised


def test_init_in_a_subfolder_names_the_top(shared):
    command = [PROGRAM, "init", "--dry-run", "--upstream", shared.upstream]
    for folder, warns in (("src", True), (".", False)):
        done = subprocess.run(command, cwd=shared.app / folder, capture_output=True, text=True)
        assert (f"top of the checkout, {shared.app};" in done.stderr) == warns


@pytest.mark.parametrize(("name", "notes"), [("tset_scaled", 1), ("test_scaled", 0)])
def test_a_misspelt_test_is_pointed_out(shared, name, notes):
    report = shared.bisect("--dry-run", "--test", name).report
    assert sum("AppTest.test_scaled" in note for note in report["notes"]) == notes


def test_a_misspelt_test_is_pointed_out_without_a_log(shared):
    run = shared.bot("run", "--test", "tset_scaled", "--json", "-")
    assert (run.code, run.report["findings"]) == (3, [])
    assert any("AppTest.test_scaled" in note for note in run.report["notes"])


def test_a_machine_without_git(shared):
    run = shared.bot("run", env={"PATH": str(shared.counts)})
    assert run.code == 1
    assert "cannot start 'git'" in run.stderr
    assert "hint: install it" in run.stderr


def test_a_state_folder_that_is_read_only(tmp_path):
    tmp_path.chmod(0o555)
    unprivileged = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    command = [*unprivileged, PROGRAM, "jobs", "--state", tmp_path]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert done.returncode == 1
    assert "it is not writable" in done.stderr
    assert "hint: name another folder with --state" in done.stderr


def test_a_plan_says_that_the_log_is_empty_and_counts_every_cost(shared):
    report = shared.bot("run", "--dry-run", "--log", "../empty.log", "--json", "-").report
    assert "The log is empty" in report["notes"][0]
    expected = report["expected"]
    assert 2 <= expected["downloads"] <= report["wheels"]
    assert expected["test_runs"] >= expected["builds"] + expected["downloads"]
