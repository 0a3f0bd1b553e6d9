"""The example configurations in config/, on small real projects. Only their addresses change."""

from pathlib import Path

import pytest
import yaml

from world import git, write_files

EXAMPLES = Path(__file__).parents[2] / "config"

GAIN = "int gain(void) { return %d; }\n"
STEADY = "int steady(void) { return 1; }\n"

MESON_UPSTREAM = {
    "pyproject.toml": """\
[build-system]
build-backend = "mesonpy"
requires = ["meson-python>=0.15"]

[project]
name = "flint"
version = "1.0.dev0"
""",
    "meson.build": """\
project('flint', 'c')
py = import('python').find_installation(pure: false)
py.extension_module('_native', 'module.c', 'gain.c', 'steady.c', install: true, subdir: 'flint')
py.install_sources('flint/__init__.py', subdir: 'flint')
""",
    "module.c": """\
#include <Python.h>

int gain(void);
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native"};

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "GAIN", gain());
    return module;
}
""",
    "flint/__init__.py": "from ._native import GAIN\n",
}
MESON_DOWNSTREAM = {
    "requirements.txt": "flint==0.9\n",
    "tests/test_gain.py": "import flint\n\n\ndef test_gain():\n    assert flint.GAIN == 2\n",
}

CMAKE_UPSTREAM = {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.16)
project(flint C)
add_library(flint gain.c steady.c)
install(TARGETS flint EXPORT flint)
install(EXPORT flint FILE flint-config.cmake DESTINATION lib/cmake/flint)
""",
}
CMAKE_DOWNSTREAM = {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.16)
project(app C)
find_package(flint REQUIRED)
add_executable(app app.c)
target_link_libraries(app flint)
enable_testing()
add_test(NAME gain COMMAND app)
""",
    "app.c": "int gain(void);\nint main(void) { return gain() != 2; }\n",
}


def commit(repository, subject, files):
    write_files(repository, files)
    git(repository, "add", "-A")
    git(repository, "commit", "-q", "-m", subject)
    return git(repository, "rev-parse", "HEAD")


def write_upstream(world, files):
    """Returns the good end, the culprit and the bad end."""
    git(world.root, "init", "-q", "-b", "main", str(world.upstream))
    good = commit(world.upstream, "Begin", files | {"gain.c": GAIN % 2, "steady.c": STEADY})
    culprit = commit(world.upstream, "Raise the gain", {"gain.c": GAIN % 3})
    bad = commit(world.upstream, "Describe it", {"README.md": "flint\n"})
    return good, culprit, bad


@pytest.mark.parametrize(
    ("example", "upstream", "downstream"),
    [
        ("meson-python.yml", MESON_UPSTREAM, MESON_DOWNSTREAM),
        ("cmake.yml", CMAKE_UPSTREAM, CMAKE_DOWNSTREAM),
    ],
    ids=["meson-python", "cmake"],
)
def test_an_example_finds_a_native_change(world, example, upstream, downstream):
    good, culprit, bad = write_upstream(world, upstream)
    world.config = yaml.safe_load((EXAMPLES / example).read_text())
    world.config["upstream"]["repo"] = str(world.upstream)
    if "wheels" in world.config:
        world.index.mkdir()
        world.config["wheels"]["index"] = str(world.index)
    git(world.root, "init", "-q", "-b", "main", str(world.app))
    world.write_config()
    world.commit_downstream("Begin", downstream | {"flint-commit.txt": good})

    run = world.bot("run", "--good", good, "--bad", bad, "--json", "-")
    assert run.finding["culprit"]["commit"] == culprit, run.stderr
