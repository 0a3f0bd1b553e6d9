"""The example configurations in config/, on small real projects. Only their addresses change."""

from pathlib import Path

import pytest
import yaml

from world import git, write_files, write_wheel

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


# Like PyTorch, it generates headers into its source tree, and takes Triton's version from .ci.
TORCH_BACKEND = """\
import os, pathlib, platform, zipfile

if platform.machine() == "x86_64":
    import mkl_include, mkl_static

HEADERS = ["aten/src/ATen/Config.h", "torch/csrc/autograd/generated/Functions.h"]


def build_wheel(folder, *_):
    missing = [path for path in map(pathlib.Path, HEADERS) if not path.exists()]
    for path in missing:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with open(os.environ["COUNTS"] + "/generated", "a") as counts:
        print(len(missing), file=counts)
    triton = pathlib.Path(".ci/docker/ci_commit_pins/triton.txt").read_text()
    info, name = "torch-2.0.dist-info/", "torch-2.0-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr("torch/__init__.py", f"TRITON = {triton}")
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: torch\\nVersion: 2.0\\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(info + "RECORD", "")
    return name
"""


def test_pytorchs_example_sees_tritons_pin_and_keeps_generated_headers(world):
    pin = ".ci/docker/ci_commit_pins/triton.txt"
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"pyproject.toml": system, "backend.py": TORCH_BACKEND, "requirements.txt": ""}
    git(world.root, "init", "-q", "-b", "main", str(world.upstream))
    good = commit(world.upstream, "Begin", files | {pin: "1", ".gitignore": "*.h\n"})
    culprit = commit(world.upstream, "Update Triton", {pin: "2"})
    bad = commit(world.upstream, "Describe it", {"README.md": "torch\n"})
    world.index.mkdir()
    for name in ("mkl_static", "mkl_include"):
        write_wheel(world.index, name, "1.0", {f"{name}.py": ""})
    variables = {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(world.index),
        "COUNTS": str(world.counts),
    }
    example = yaml.safe_load((EXAMPLES / "pytorch.yml").read_text())
    world.config |= {
        "upstream": example["upstream"] | {"repo": str(world.upstream)},
        "build": example["build"],
        "pin": {"file": "pytorch-hash.txt"},
        "wheels": {"index": str(world.index), "package": "torch"},
        "test": {"run": "python -c 'import torch; assert torch.TRITON == 1'"},
        "steps": world.config["steps"] | {"env": variables},
    }
    git(world.root, "init", "-q", "-b", "main", str(world.app))
    world.write_config()
    world.commit_downstream("Begin", {"pytorch-hash.txt": good})

    run = world.bot("run", "--good", good, "--bad", bad, "--json", "-")
    assert run.finding["culprit"]["commit"] == culprit, run.stderr
    assert world.counted("generated")[:2] == ["2", "0"]
