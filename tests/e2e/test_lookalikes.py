"""Failures that look like the one being traced, and passes that mean less than they seem to."""

import shlex
import subprocess

from world import git, write_files

UNITTEST = 'PYTHONPATH="$BISECT_SOURCE" python -S -B -m unittest -v'


def write_tests(roll, *lines, start="import lib"):
    methods = "".join(f"    {line}\n" for line in lines)
    text = f"import os, unittest\n{start}\nclass T(unittest.TestCase):\n{methods}"
    write_files(roll.root / "app", {"test_app.py": text})


def history(roll, template, *values):
    """One commit for each tuple of values."""
    for each in values:
        roll.commit({"lib.py": template.format(*each)})


def test_an_error_that_is_printed_and_handled_is_not_the_one_that_ends_the_step(roll):
    code = "import traceback\ntry: raise OSError('no kernel')\nexcept OSError: {}\n"
    history(roll, code, ["pass"], ["traceback.print_exc()"], ["raise"])
    assert roll.blamed(roll.bisect('python -S "$BISECT_SOURCE/lib.py"')) == [2]


def test_the_same_error_in_another_test_does_not_fail_the_good_end(roll):
    history(roll, "B = {}", [{"device": 1}], [{}])
    write_tests(roll, "def test_a(s): os.environ['device']", "def test_b(s): lib.B['device']")
    ci = f"device=1 BISECT_SOURCE=../lib; export device; {UNITTEST} 2>../ci.log"
    subprocess.run(["bash", "-c", ci.replace("python", "python3")], cwd=roll.root / "app")
    run = roll.bisect(UNITTEST, flags=["--log", "../ci.log"])
    assert roll.blamed(run) == [1]
    assert run.finding["failure"]["tests"] == ["test_app.T.test_b"]


def test_each_culprit_of_one_error_lists_its_own_tests_and_commands(roll):
    roll.commit(
        {"lib.py": "from a import A\nfrom b import B", "a.py": "A={'k':1}", "b.py": "B={'k':1}"}
    )
    roll.commit({"a.py": "A={}"})
    roll.commit({"b.py": "B={}"})
    write_tests(roll, "def test_a(s): lib.A['k']", "def test_b(s): lib.B['k']")
    run = roll.bisect(UNITTEST)
    assert roll.blamed(run) == [1, 2]
    first, second = run.report["findings"]
    assert first["failure"]["tests"] == ["test_app.T.test_a"]
    assert second["failure"]["tests"] == ["test_app.T.test_b"]
    assert "only 1 of the 2 tests" in first["evidence"]
    assert roll.bot("try", *shlex.split(second["passing_ref"])).code == 0
    assert roll.bot("try", *shlex.split(second["failing_ref"])).code == 5


def test_a_crash_in_another_test_is_another_break(roll):
    history(roll, "A, Z = {}, {}", (0, 0), (0, 11), (11, 11), (11, 0))
    crash = "def test_{}(s): os.kill(os.getpid(), lib.{})"
    write_tests(roll, crash.format("a", "A"), crash.format("z", "Z"))
    finding = roll.bisect(UNITTEST).report["findings"][0]
    assert finding["failure"]["tests"] == ["test_app.T.test_a"]
    assert (finding["culprit"], finding["candidates"]) == (None, roll.commits[1:3])


def test_two_checks_through_one_helper_are_two_breaks(roll):
    history(roll, "N, S = {}, {!r}", (3, "gpu"), (5, "gpu"), (5, "cpu"), (3, "cpu"))
    checks = ["def test_f(s):", "    s.check(lib.N, 3)", "    s.check(lib.S, 'gpu')"]
    write_tests(roll, "def check(s, a, b): s.assertEqual(a, b)", *checks)
    first, hidden = roll.bisect(UNITTEST).report["findings"]
    assert first["culprit"] is None and roll.commits[2] in first["candidates"]
    assert "does not show this failure" in hidden["evidence"]


def skip_on_import_error(roll):
    history(roll, "{}\nN = {}", ("", 1), ("import gone", 1), ("import gone", 2), ("", 2))
    start = "try: import lib\nexcept ImportError: raise unittest.SkipTest('no lib')"
    write_tests(roll, "def test_f(s): s.assertEqual(lib.N, 1)", start=start)
    other = "import unittest\nclass T(unittest.TestCase):\n    def test_ok(s): pass\n"
    write_files(roll.root / "app", {"test_other.py": other})


def test_a_module_that_skips_itself_has_not_passed(roll):
    skip_on_import_error(roll)
    assert roll.bisect(UNITTEST).finding["candidates"] == roll.commits[1:]


def test_a_passing_side_that_ran_fewer_tests_is_pointed_out(roll):
    skip_on_import_error(roll)
    evidence = roll.bisect(UNITTEST.removesuffix(" -v")).finding["evidence"]
    assert "passing side ran 1 test, and the failing side 2" in evidence


def test_a_commit_is_not_blamed_for_the_patch_that_starts_at_it(roll):
    roll.grow(2, {})
    app = roll.root / "app"
    git(app, "init", "-q")
    write_files(app, {"check": "true\n"})
    git(app, "add", "check")
    git(app, "commit", "-qm", "Begin")
    write_files(app, {"check": "echo 'error: a slip'; false\n"})
    write_files(app, {"bridge.patch": git(app, "diff") + "\n", "check": "true\n"})
    patches = [{"file": "bridge.patch", "from": roll.commits[1]}]
    finding = roll.bisect("", test={"run": ". ./check", "patches": patches}).finding
    assert (finding["culprit"], finding["candidates"]) == (None, [roll.commits[1]])
    assert "`bridge.patch`" in finding["advice"]
