"""`bisectbot run` finds the commit, and spends few builds on it."""

import json
from pathlib import Path

import pytest

from world import (
    BREAK_BUILD,
    DROP_OP,
    FIX_BUILD,
    GAIN,
    MARGIN,
    RACE,
    REGISTRY,
    World,
    git,
    write_files,
)


def culprits(run):
    return {finding["culprit"]["commit"] for finding in run.report["findings"]}


def test_a_native_change_is_found_and_proven(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    del world.config["budget"], world.config["steps"]["sandbox"]
    run = world.finish().bisect()
    assert run.code == 0, run.stderr
    finding = run.finding
    assert finding["cause"] == "upstream_commit"
    assert (finding["culprit"]["commit"], finding["culprit"]["pr"]) == (culprit.commit, culprit.pr)
    assert "30 != 20" in finding["failure"]["excerpt"]
    assert finding["last_good_version"] == world.nightlies[1].version
    assert finding["first_bad_version"] == world.nightlies[2].version
    assert finding["confidence"] >= 0.999
    assert run.report["newest_passing"] == world.nightlies[1].version
    assert run.report["good"]["commit"] == world.nightlies[0].commit
    assert run.report["cost"]["builds"] == len(world.counted("builds")) <= 4
    assert not git(world.app, "status", "--porcelain")

    builds, runs = world.counted("builds"), world.counted("runs")
    again = world.bisect()
    assert again.finding["culprit"] == finding["culprit"]
    assert (world.counted("builds"), world.counted("runs")) == (builds, runs)
    stored = world.bot("report", run.report["job"], "--json", "-")
    assert stored.finding["culprit"] == finding["culprit"]


def test_a_clue_leads_straight_to_the_commit(tmp_path):
    world = World(tmp_path, per_day=24, native_only=True)
    culprit = world.change(60, "Simplify gradients", *DROP_OP)
    world.finish()
    plan = world.bisect("--dry-run")
    assert plan.code == 0, plan.stderr
    assert plan.report["suspects"][0]["commit"] == culprit.commit
    assert "scatter_reduce_grad" in plan.report["suspects"][0]["why"]
    assert not world.counted("builds") + world.counted("runs")
    assert culprits(world.bisect()) == {culprit.commit}
    assert len(world.counted("builds")) == 2


def test_a_python_change_needs_one_build_at_most_and_is_confirmed_by_its_revert(world):
    culprit = world.change(19, "Retune", *MARGIN)
    finding = world.finish().bisect().finding
    assert finding["culprit"]["commit"] == culprit.commit
    assert finding["proof"] == "confirmed"
    assert len(world.counted("builds")) <= 1


def test_prove_builds_the_revert(world):
    world.change(20, "Raise the gain", *GAIN)
    assert world.finish().bisect("--prove").finding["proof"] == "confirmed"
    assert world.counted("builds")[-1] not in world.commits


def test_expired_wheels_fall_through_to_builds(world):
    world.missing_days = {0, 1}
    culprit = world.change(12, "Raise the gain", *GAIN)
    run = world.finish().bisect()
    assert run.report["good"]["commit"] == world.nightlies[0].commit
    assert culprits(run) == {culprit.commit}


def test_a_culprit_among_commits_that_do_not_build_is_not_named(world):
    world.change(18, "Split a header", *BREAK_BUILD)
    culprit = world.change(19, "Raise the gain", *GAIN)
    world.change(20, "Mend the build", *FIX_BUILD)
    run = world.finish().bisect()
    assert run.code == 3
    assert run.finding["culprit"] is None
    assert run.finding["candidates"] == world.commits[18:21]
    assert culprit.commit in run.finding["candidates"]


@pytest.mark.slow
def test_a_recipe_that_builds_nothing_is_given_up(tmp_path):
    world = World(tmp_path, per_day=24, native_only=True)
    world.change(60, "Raise the gain", *GAIN)
    world.config["build"]["run"] = (
        f'echo x >> "{world.counts}/builds"; echo "error: no CUDA"; false'
    )
    run = world.finish().bisect()
    assert (run.code, run.finding["culprit"]) == (3, None)
    assert len(world.counted("builds")) <= 6
    assert any("even at the good end" in note for note in run.report["notes"])


def test_without_a_build_the_search_ends_at_two_wheels(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    del world.config["build"]
    run = world.finish().bisect()
    assert (run.code, run.finding["culprit"]) == (3, None)
    assert culprit.commit in run.finding["candidates"]
    assert set(run.finding["candidates"]) <= set(world.commits[16:24])


def test_without_wheels_every_candidate_is_built(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.app_files["flintvision.py"] = ""
    del world.config["wheels"], world.config["pin"]
    world.finish()
    run = world.bot("run", "--good", world.commits[15], "--bad", world.commits[23], "--json", "-")
    assert culprits(run) == {culprit.commit}
    assert {trial["from"] for trial in run.report["trials"]} <= {"build", "overlay"}


def test_tests_that_need_the_built_tree(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.config["build"]["run"] += "cp native/math.src generated.txt\n"
    world.config["test"] |= {"source": True, "path": "app"}
    world.config["test"]["run"] = "test -f ../generated.txt\n" + world.config["test"]["run"]
    run = world.finish().bisect("--good", world.commits[17])
    assert culprits(run) == {culprit.commit}
    assert {trial["from"] for trial in run.report["trials"]} == {"build"}


@pytest.mark.slow
def test_a_flaky_failure_is_traced_to_its_commit(world):
    culprit = world.change(20, "Drop a lock", *RACE)
    world.config["budget"] = {"confidence": 0.99999}
    finding = world.finish().bisect().finding
    assert (finding["culprit"]["commit"], finding["flaky"]) == (culprit.commit, True)


def test_several_culprits_and_a_hidden_one(world):
    hidden = [world.change(10, "Retune", *MARGIN), world.change(20, "Raise the gain", *GAIN)]
    logged = world.change(28, "Simplify gradients", *DROP_OP)
    run = world.finish().bisect()
    assert run.code == 0, run.stderr
    assert run.report["findings"][0]["culprit"]["commit"] == logged.commit
    assert culprits(run) == {change.commit for change in [logged, *hidden]}
    assert run.report["newest_passing"] == world.nightlies[0].version


def test_a_run_that_stops_at_an_earlier_failure_clears_nothing(world):
    """While test_scaled is broken, test_width never runs. The commit that mends it is innocent."""
    hider = world.change(17, "Raise the gain", *GAIN)
    culprit = world.change(19, "Retune", *MARGIN)
    world.revert(21, hider)
    world.config["test"]["run"] = "python test_app.py --failfast"
    finding = world.finish().bisect().finding
    assert (finding["culprit"]["commit"], finding["method"]) == (culprit.commit, "patch")


def test_the_break_that_is_still_live_is_found(tmp_path):
    world = World(tmp_path, days=7, bad_day=6)
    world.change(18, "Raise the gain", *GAIN)
    world.change(34, "Tidy up", GAIN[0], "GAIN = 3", "GAIN = 1 + 1")
    live = world.change(50, "Tidy up more", GAIN[0], "GAIN = 1 + 1", "GAIN = 3")
    assert culprits(world.finish().bisect()) == {live.commit}


def test_only_the_failing_tests_are_rerun(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.config["test"]["run"] = (
        f'echo "${{BISECT_TESTS:-all}}" >> "{world.counts}/runs"\npython test_app.py $BISECT_TESTS'
    )
    assert culprits(world.finish().bisect()) == {culprit.commit}
    runs = world.counted("runs")
    assert set(runs) == {"AppTest.test_scaled", "all"}
    assert runs.count("all") == 2  # the bad end, and the wheel that is said to pass everything


def test_a_swallowed_failure_counts(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.config["test"]["run"] = "python test_app.py || true"
    assert culprits(world.finish().bisect()) == {culprit.commit}


@pytest.mark.slow
def test_a_hang_is_a_failure(world):
    hang = "import time; time.sleep(600)\nGAIN = 2"
    culprit = world.change(20, "Wait for the device", GAIN[0], "GAIN = 2", hang)
    world.config["test"] |= {"timeout": "3s", "setup": "true"}
    world.write_upstream()
    world.write_downstream()
    run = world.bot("run", "--good", world.commits[19], "--bad", culprit.commit, "--json", "-")
    assert (culprits(run), run.finding["failure"]["kind"]) == ({culprit.commit}, "timeout")


def test_a_build_takes_the_newer_sibling_where_the_older_does_not_load(world):
    world.change(17, "Rework registration", *REGISTRY)
    culprit = world.change(20, "Raise the gain", *GAIN)
    run = world.finish().bisect()
    assert (run.code, culprits(run)) == (0, {culprit.commit})


def test_a_sibling_is_rebuilt_where_it_has_a_recipe(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    sibling = world.root / "flintvision"
    recipe = (
        "import sys, flint, world\n"
        "code = {'flintvision/__init__.py': ''}\n"
        "world.write_wheel(sys.argv[1], 'flintvision', '0.5a0', code)\n"
    )
    helper = (Path(__file__).parent / "world.py").read_text()
    git(world.root, "init", "-q", "-b", "main", str(sibling))
    write_files(sibling, {"make.py": recipe, "world.py": helper})
    git(sibling, "add", "-A")
    git(sibling, "commit", "-qm", "Begin")
    build = f'python make.py "$BISECT_OUT"; echo x >> "{world.counts}/siblings"'
    world.config["wheels"]["siblings"] = [
        {"package": "flintvision", "repo": str(sibling), "build": build}
    ]
    assert culprits(world.finish().bisect()) == {culprit.commit}
    assert len(world.counted("siblings")) == len(world.counted("builds")) > 0


@pytest.mark.slow
def test_a_budget_stops_the_job_and_the_next_call_goes_on(tmp_path):
    world = World(tmp_path, per_day=16, native_only=True)
    culprit = world.change(37, "Tidy", "native/math.src", "GAIN = 2", "GAIN = 3")
    world.config["budget"] = {"builds": 1}
    run = world.finish().bisect()
    assert (run.code, run.report["status"], run.finding["culprit"]) == (3, "stopped", None)
    assert culprit.commit in run.finding["candidates"]
    for _ in range(8):
        before = len(world.counted("builds"))
        run = world.bisect()
        assert len(world.counted("builds")) == before + 1
        if run.code != 3:
            break
    assert culprits(run) == {culprit.commit}
    assert len(set(world.counted("builds"))) == len(world.counted("builds"))


@pytest.mark.slow
def test_a_time_budget_gives_the_range_so_far(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.config["build"]["run"] = "sleep 600"
    world.config["budget"] = {"time": "15s"}
    run = world.finish().bisect()
    assert (run.code, run.report["status"]) == (3, "stopped")
    assert any("time budget" in note for note in run.report["notes"])
    assert all(culprit.commit in finding["candidates"] for finding in run.report["findings"])


def test_skipped_commits_are_not_tried(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    run = world.finish().bisect("--skip", f"{world.commits[17]}..{world.commits[20]}")
    assert run.code == 3
    assert culprit.commit in run.finding["candidates"]
    assert not set(world.commits[18:21]) & set(world.counted("builds") + world.counted("runs"))


def test_find_fix(world):
    world.change(2, "Raise the gain", *GAIN)
    cure = world.change(20, "Correct the gain", GAIN[0], "GAIN = 3", "GAIN = 1 + 1")
    world.write_upstream()
    world.write_downstream()
    run = world.bot("run", "--find", "fix", "--json", "-")
    assert (run.code, culprits(run)) == (0, {cure.commit})
    assert world.nightlies[2].version in run.finding["advice"]


def test_patches_bridge_a_known_break(world):
    rename = world.change(10, "Rename scaled", GAIN[0], "def scaled", "def amplified")
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.write_upstream()
    world.config["test"]["patches"] = [{"file": "rename.patch", "from": rename.commit}]
    world.write_downstream()
    tests = world.app / "test_app.py"
    tests.write_text(tests.read_text().replace("native.scaled", "native.amplified"))
    patch = git(world.app, "diff") + "\n"
    git(world.app, "checkout", "-q", ".")
    world.commit_downstream("Add a patch", {"rename.patch": patch})
    assert culprits(world.bot("run", "--bad", "2025-03-05", "--json", "-")) == {culprit.commit}


def merged_history(root):
    """An upstream in shell whose `answer` changes in the second commit of a merged branch."""
    upstream, app = root / "tool", root / "app"
    git(root, "init", "-q", "-b", "main", str(upstream))
    commits = {}

    def commit(name, files):
        write_files(upstream, files)
        git(upstream, "add", "-A")
        git(upstream, "commit", "-qm", name)
        commits[name] = git(upstream, "rev-parse", "HEAD")

    commit("start", {"answer": "42\n"})
    git(upstream, "checkout", "-qb", "topic")
    commit("side 1", {"side": "1"})
    commit("side 2", {"answer": "41\n"})
    commit("side 3", {"side": "3"})
    git(upstream, "checkout", "-q", "main")
    commit("main 1", {"main": "1"})
    git(upstream, "merge", "-q", "--no-ff", "-m", "Merge pull request #7 from a/topic", "topic")
    commits["merge"] = git(upstream, "rev-parse", "HEAD")
    commit("main 2", {"main": "2"})
    app.mkdir()
    return upstream, commits


def run_on_source(world, test):
    upstream, commits = merged_history(world.root)
    world.config = {"upstream": {"repo": str(upstream)}, "test": {"run": test}}
    world.write_config()
    return world.bot("run", "--good", commits["start"], "--json", "-"), commits


def test_a_source_upstream_with_a_merge_and_a_downstream_that_is_no_checkout(world):
    run, commits = run_on_source(world, 'grep -q 42 "$BISECT_SOURCE/answer"')
    assert run.finding["culprit"]["commit"] == commits["side 2"]
    assert run.finding["merged_by"]["commit"] == commits["merge"]
    assert run.finding["merged_by"]["pr"] == 7


def test_a_commit_that_ran_in_the_parents_place_is_said_to_have(world):
    upstream, commits = merged_history(world.root)
    good, stand_in = commits["start"], commits["main 1"]
    git(upstream, "reset", "-q", "--hard", stand_in)
    git(upstream, "commit", "-q", "--allow-empty", "-m", "Run CI again")
    parent = git(upstream, "rev-parse", "HEAD")
    git(upstream, "cherry-pick", commits["side 2"])
    test = 'grep -q 42 "$BISECT_SOURCE/answer"'
    world.config = {"upstream": {"repo": str(upstream)}, "test": {"run": test}}
    world.write_config()
    evidence = world.bot("run", "--good", good, "--json", "-").finding["evidence"]
    assert f"{stand_in[:7]} ran in place of {parent[:7]}, which has the same files." in evidence


def test_the_merge_is_the_answer_where_its_branch_cannot_be_tested(world):
    test = 'cd "$BISECT_SOURCE"; [ -e main ] || [ ! -e side ] || exit 125; grep -q 42 answer'
    run, commits = run_on_source(world, test)
    assert (run.code, run.finding["culprit"]["commit"]) == (0, commits["merge"])


def test_a_submodule_pin(world):
    upstream, commits = merged_history(world.root)
    git(world.app, "init", "-q", "-b", "main")
    git(world.app, "-c", "protocol.file.allow=always", "submodule", "-q", "add", str(upstream))
    git(world.app / "tool", "checkout", "-q", commits["start"])
    config = {
        "upstream": {"repo": str(upstream)},
        "pin": {"file": "tool"},
        "test": {"run": "grep -q 42 tool/answer"},
    }
    world.commit_downstream("Begin", {"bisectbot.yml": json.dumps(config)})
    assert culprits(world.bot("run", "--json", "-")) == {commits["side 2"]}
    assert (world.app / "tool/answer").read_text() == "42\n"


def test_a_break_that_was_mended_inside_the_range_gets_no_finding(world):
    world.revert(18, world.change(10, "Retune", *MARGIN))
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.config["test"]["run"] = "python test_app.py $BISECT_TESTS"
    assert culprits(world.finish().bisect()) == {culprit.commit}


def test_runners_that_disagree_are_reported(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    world.config["runners"] = [
        {"local": {}, "name": name, "dir": str(world.root / name)} for name in ("cpu", "tpu")
    ]
    world.config["test"]["run"] = "[[ $PWD != */tpu/* ]] || python test_app.py"
    run = world.finish().bisect()
    assert (culprits(run), run.finding["flaky"]) == ({culprit.commit}, False)
    assert any("on tpu and not on cpu" in note for note in run.report["notes"])
