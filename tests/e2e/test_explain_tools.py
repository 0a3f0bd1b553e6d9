"""`explain` on what real tools print."""

import subprocess
import sys
import zipfile

import pytest

from explaining import explain, signatures

TESTS = """\
import ctypes, logging, random, unittest

def lookup(key):
    try:
        return {}[key]
    except KeyError as error:
        raise RuntimeError("lookup failed") from error

class Suite(unittest.TestCase):
    def test_passes(self):
        try:
            1 / 0
        except ZeroDivisionError:
            logging.exception("recovered")
    def test_count(self):
        self.assertEqual(7, 6)
    def test_other_count(self):
        self.assertEqual(7, 6)
    def test_noise(self):
        self.assertAlmostEqual(random.uniform(-1, 1), 5.0)
    def test_lookup(self):
        lookup("shared_key")
    def test_lookup_again(self):
        lookup("shared_key")
"""
CRASH = """\
import ctypes, faulthandler
def test_dies():
    ctypes.string_at(0)
if __name__ == "__main__":
    faulthandler.enable()
    test_dies()
"""
PYTHON = sys.executable
PYTEST = f"{PYTHON} -m pytest -p no:cacheprovider"


@pytest.fixture
def read(tmp_path):
    def run(command, **files):
        for name, text in files.items():
            (tmp_path / ".".join(name.rsplit("_", 1))).write_text(text)
        script = ["bash", "-c", f"ulimit -c 0; exec 2>&1; {command}; true"]
        return explain(subprocess.run(script, cwd=tmp_path, capture_output=True, check=True).stdout)

    return run


def names(failure):
    return sorted(test.replace("::", ".").split(".")[-1] for test in failure["tests"])


@pytest.mark.slow
def test_each_runner_and_style_gives_the_same_failures(read):
    found = read(f"{PYTHON} -m unittest -v test_a", test_a_py=TESTS)
    assert sorted(map(names, found["failures"])) == [
        ["test_count"],
        ["test_lookup", "test_lookup_again"],
        ["test_noise"],
        ["test_other_count"],
    ]
    assert ["test_a.Suite.test_count"] in [failure["tests"] for failure in found["failures"]]
    for options in ("", "-q --tb=short", "-v --tb=native --color=yes -n1"):
        again = read(f"{PYTEST} {options}")
        assert signatures(again) == signatures(found), options
        assert again["failures"][0]["tests"] == ["test_a.py::Suite::test_count"]
    narrowed = read(f"{PYTEST} -x test_a.py::Suite::test_lookup_again")
    assert signatures(narrowed) < signatures(found)


def test_a_collection_error_is_the_same_as_the_plain_one(read):
    plain = read(f"{PYTHON} test_a.py", test_a_py="from json import gone_name\n")
    (failure,) = read(PYTEST)["failures"]
    assert {failure["signature"]} == signatures(plain)
    assert (failure["kind"], failure["tests"], failure["clues"][0]) == (
        "exception",
        ["test_a.py"],
        "gone_name",
    )


def test_a_crash_is_one_failure_under_xdist_too(read):
    plain = read(f"{PYTHON} test_a.py", test_a_py=CRASH)
    (failure,) = read(f"{PYTEST} -n1")["failures"]
    assert {failure["signature"]} == signatures(plain)
    assert (failure["kind"], failure["tests"]) == ("crash", ["test_a.py::test_dies"])
    assert "crashed while running" in failure["excerpt"]


@pytest.mark.parametrize(
    ("source", "kind", "summary"),
    [
        ("def f(:", "exception", "SyntaxError"),
        ("raise ExceptionGroup('many', [ValueError('first')])", "exception", "ValueError: first"),
        ("import os; os.abort()", "crash", "Aborted"),
        ("import os; os.kill(os.getpid(), 9)", "infra", "Killed"),
        ("open('/dev/full', 'wb', 0).write(b'x')", "infra", "No space left"),
    ],
)
def test_python(read, source, kind, summary):
    (failure,) = read(f"{PYTHON} a.py", a_py=source)["failures"]
    assert failure["kind"] == kind and summary in failure["summary"]


@pytest.mark.parametrize(
    ("source", "kind", "clue"),
    [
        ("int main(void) { return gone_flag; }", "compile", "gone_flag"),
        ('#include "up/gone.h"', "compile", "up/gone.h"),
        ("int gone_fn(void); int main(void) { return gone_fn(); }", "link", "gone_fn"),
        ('#include <assert.h>\nint main(void) { assert(!"rank_ok"); }', "crash", "rank_ok"),
    ],
)
def test_c_in_any_locale(read, source, kind, clue):
    found = read("LC_ALL=C cc a.c && ./a.out", a_c=source)
    (failure,) = found["failures"]
    assert failure["kind"] == kind and clue in failure["clues"]
    again = read("LC_ALL=C.UTF-8 cc -fdiagnostics-color=always $PWD/a.c && ./a.out")
    assert signatures(again) == signatures(found)


def test_cmake_and_ctest(read):
    project = """\
cmake_minimum_required(VERSION 3.20)
project(x NONE)
if(NEED)
  find_package(GoneLib REQUIRED)
endif()
enable_testing()
add_test(NAME passes COMMAND true)
add_test(NAME fails COMMAND sh -c "echo error: rank_of is wrong && false")
add_test(NAME dies COMMAND sh -c "kill -SEGV $$")
"""
    (failure,) = read("cmake -G Ninja -B b -DNEED=1", CMakeLists_txt=project)["failures"]
    assert failure["kind"] == "configure" and "GoneLib" in failure["clues"]
    failures = read("cmake -B b -DNEED=0 && ctest --test-dir b --output-on-failure")["failures"]
    assert [(f["kind"], f["tests"]) for f in failures] == [("test", ["fails"]), ("crash", ["dies"])]
    assert failures[0]["summary"] == "error: rank_of is wrong"


def test_ninja_shows_a_command_that_is_no_compiler(read):
    rules = "rule run\n  command = $cmd\nbuild t.h: run\n  cmd = no-such-generator -o t.h\n"
    (failure,) = read("ninja", build_ninja=rules)["failures"]
    assert failure["kind"] == "compile" and "no-such-generator" in failure["summary"]
    assert not failure["unidentified"]


def test_meson_and_its_tests(read):
    project = """\
project('p')
if get_option('werror')
  find_program('gone-tool')
endif
sh = find_program('sh')
test('passes', sh, args: ['-c', 'true'])
test('fails', sh, args: ['-c', 'echo error: no palette >&2; exit 1'])
test('mute', sh, args: ['-c', 'exit 1'])
test('dies', sh, args: ['-c', 'kill -SEGV $$'])
"""
    meson = f"{PYTHON} -m mesonbuild.mesonmain"
    found = read(f"{meson} setup --werror a", meson_build=project)
    (failure,) = found["failures"]
    assert failure["kind"] == "configure" and "gone-tool" in failure["summary"]
    lower = read(f"{meson} setup --werror b", meson_build=project.replace("\n", "\n\n", 1))
    assert signatures(lower) == signatures(found)
    failures = read(f"{meson} setup c && {meson} test -C c -j1 --print-errorlogs")["failures"]
    assert [(f["kind"], f["tests"][0].split(":")[-1], f["unidentified"]) for f in failures] == [
        ("test", "fails", False),
        ("test", "mute", True),
        ("crash", "dies", True),
    ]
    assert failures[0]["summary"] == "error: no palette"


def test_cython(read):
    cythonize = f"{PYTHON} -m Cython.Build.Cythonize -3 a.pyx"
    found = read(cythonize, a_pyx="def cell(index):\n    return gone_name(index)\n")
    (failure,) = found["failures"]
    assert failure["kind"] == "compile" and "gone_name" in failure["clues"]
    other = read(f"{PYTHON} -m cython -3 a.pyx", a_pyx="cdef gone_t size\n")
    assert "not a type identifier" in other["failures"][0]["summary"]
    assert signatures(other).isdisjoint(signatures(found))


def test_pip(read, tmp_path):
    pip = f"{PYTHON} -m pip --isolated --disable-pip-version-check"
    install = f"{pip} install --dry-run --no-index --find-links ."
    for name, requires in (("up-1.0", ""), ("up-2.0", ""), ("side-1.0", "Requires-Dist: up==1.0")):
        with zipfile.ZipFile(tmp_path / f"{name}-py3-none-any.whl", "w") as wheel:
            fields = "Metadata-Version: 2.1\nName: {}\nVersion: {}\n".format(*name.split("-"))
            wheel.writestr(f"{name}.dist-info/METADATA", fields + requires)
            wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    missing = read(f"{install} up==3.0")
    assert [f["kind"] for f in missing["failures"]] == ["resolve"]
    assert missing["missing"] == {"up": "3.0"}
    (conflict,) = read(f"{install} up==2.0 side")["failures"]
    assert conflict["kind"] == "resolve" and "side 1.0 depends on up==1.0" in conflict["excerpt"]
    (build,) = read(
        f"{install} --no-build-isolation .",
        pyproject_toml='[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]',
        b_py="def prepare_metadata_for_build_wheel(*args, **more):\n    return {}['gone_key']\n",
    )["failures"]
    assert build["summary"] == "KeyError: 'gone_key'"
