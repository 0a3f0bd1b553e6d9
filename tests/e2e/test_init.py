import subprocess

import pytest
import yaml

from world import PROGRAM, Run, environment, git, write_files

COMMIT = "194fcb011f035ee09da225a40f5da5df0930d27c"
WORKFLOW = ".github/workflows/bisectbot.yml"
NIGHTLIES = "https://example.org/whl/nightly"


def init(folder, files, *arguments):
    write_files(folder, files)
    command = [PROGRAM, "init", *arguments]
    done = subprocess.run(
        command, cwd=folder, env=environment(), capture_output=True, text=True, check=False
    )
    return Run(done.returncode, done.stdout, done.stderr)


def configured(folder, files):
    """The configuration that `init` writes, and the keys that it leaves to fill in."""
    run = init(folder, files)
    assert run.code == 0, run.stderr
    left = run.stdout.split("Left to fill in:\n")[1].split("\n\n")[0]
    config = yaml.safe_load((folder / "bisectbot.yml").read_text())
    return config, [line.split()[0] for line in left.splitlines()]


def reason(folder, key):
    """The comment above a key."""
    lines = [line.strip() for line in (folder / "bisectbot.yml").read_text().splitlines()]
    return next(lines[i - 1] for i, line in enumerate(lines) if line.startswith(f"{key}:"))


def workflow(steps, on="pull_request", job="runs-on: ubuntu-24.04"):
    return f"on: {on}\njobs:\n  test:\n    {job}\n    steps:\n{steps}"


def test_a_nightly_pin_and_the_workflows_that_test_it_are_found(tmp_path):
    ci = """\
name: CI
on: [pull_request]
jobs:
  lint:
    runs-on: ubuntu-latest
    steps: [{run: ruff check}]
  test:
    strategy:
      matrix:
        os: [macos-14, big-linux]
        torch: [stable, nightly]
    runs-on: ${{ matrix.os }}
    env: {MODE: "${{ matrix.torch }}", UPLOAD_TOKEN: abc}
    steps:
      - uses: ./.github/actions/python
        with: {version: "3.10"}
      - if: matrix.torch == 'stable'
        run: pip install torch old-shim
      - run: |
          if [ "$MODE" = nightly ]; then
            pip install -r pytorch-requirements.txt -r test-requirements.txt
          fi
          pip install --no-build-isolation -e .
          mkdir out
      - run: pytest -q tests --junitxml=out/tests.xml
"""
    action = """\
inputs: {version: {default: "3.9"}}
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with: {python-version: "${{ inputs.version }}"}
"""
    roll = workflow("      - run: echo $NEW > pytorch-hash.txt && pytest\n", on="schedule")
    files = {
        "pytorch-hash.txt": COMMIT,
        "pytorch-requirements.txt": f"-f {NIGHTLIES}/torch/\ntorch==2.3.0.dev20240301\n",
        "torchvision-requirements.txt": "torchvision==0.18.0.dev20240301\n",
        "test-requirements.txt": "pytest\n",
        "version.txt": "0.4.0\n",
        "tests/test_ops.py": "",
        "tools/requirements.txt": "torch==1.13.0\nnumpy==1.26.0\n",
        "examples/requirements.txt": "torch==2.3.0.dev20240301\n",
        ".github/actions/python/action.yml": action,
        ".github/workflows/ci.yml": ci,
        ".github/workflows/Roll.yml": 'name: "Roll: it\'s torch"\n' + roll,
    }
    config, left = configured(tmp_path, files)
    assert left == ["uses"]
    assert config["upstream"]["repo"] == "https://github.com/pytorch/pytorch"
    assert config["pin"]["file"] == list(files)[:3]
    assert config["wheels"] == {"package": "torch", "siblings": ["torchvision"]}
    assert config["build"]["overlay"] == ["torch/**/*.py"]
    assert config["test"] == {
        "python": "python3.10",
        "requirements": ["test-requirements.txt"],
        "setup": "python -m pip install --no-build-isolation -e .\n",
        "run": "mkdir -p out\npython -m pytest -q --junitxml=out/tests.xml ${BISECT_TESTS:-tests}\n",
    }
    assert config["steps"] == {"env": {"MODE": "nightly"}}
    assert config["github"] == {"workflows": ["Roll.yml", "ci.yml"]}
    assert reason(tmp_path, "python") == "# From .github/actions/python/action.yml, line 6."
    assert reason(tmp_path, "overlay").startswith("# A guess.")

    bot = yaml.safe_load((tmp_path / WORKFLOW).read_text())
    assert bot[True]["workflow_run"]["workflows"] == ["Roll: it's torch", "CI"]
    assert bot["jobs"]["bisect"]["runs-on"] == "big-linux"
    assert bot["jobs"]["bisect"]["steps"][0]["with"] == {"python-version": "3.10"}


def test_a_reusable_workflow_gives_the_image_and_the_upstreams_tree(tmp_path):
    caller = """\
on: pull_request
jobs:
  cpu:
    uses: ./.github/workflows/_test.yml
    with: {dev-image: "localhost/dev:3.12"}
"""
    called = """\
on: {workflow_call: {inputs: {dev-image: {type: string}}}}
jobs:
  test:
    runs-on: [self-hosted, big]
    container: {image: "${{ inputs.dev-image }}", options: --shm-size 16g --privileged}
    steps:
      - uses: actions/checkout@v4
        with: {repository: pytorch/pytorch, path: pytorch}
      - uses: actions/checkout@v4
        with: {path: pytorch/xla}
      - uses: actions/download-artifact@v5
      - run: pip install /tmp/wheels/*.whl && cat pytorch/xla/.torch_pin
      - run: pytorch/xla/ci/run_tests.sh pytorch/
        env: {TORCH_DIR: pytorch}
"""
    files = {
        ".pins/torch_tpu.txt": "f" * 40,
        ".torch_commit": f"# 2025-09-29\n{COMMIT}",
        ".github/workflows/build.yml": caller,
        ".github/workflows/_test.yml": called,
    }
    config, left = configured(tmp_path, files)
    assert left == ["test.setup", "uses"]
    assert config["pin"] == {"file": [".torch_commit"], "pull_request_file": ".torch_pin"}
    assert config["steps"] == {"image": "localhost/dev:3.12", "engine_args": ["--shm-size=16g"]}
    assert config["test"] == {
        "source": True,
        "path": "xla",
        "run": 'export TORCH_DIR="$BISECT_SOURCE"\n./ci/run_tests.sh $BISECT_SOURCE/\n',
    }
    assert "test/**" not in config["upstream"]["ignore"]
    assert config["github"]["workflows"] == ["build.yml"]


def test_with_no_pin_the_callers_values_give_the_index_and_the_variants(tmp_path):
    text = f"""\
on: push
jobs:
  test:
    strategy:
      matrix:
        include:
          - {{name: CUDA, runner: gpu, spec: --pre torch -i {NIGHTLIES}/cu126}}
          - {{name: CPU, runner: small, spec: --pre torch -i {NIGHTLIES}/cpu}}
          - {{name: Release, runner: small, spec: torch==2.5.0}}
    uses: example/infra/.github/workflows/linux_job.yml@main
    with:
      runner: ${{{{ matrix.runner }}}}
      docker-image: ci-ubuntu-clang
      script: |
        conda create -n ci python=3.11 -y && conda activate ci
        pip install ${{{{ matrix.spec }}}}
        pytest
"""
    config, left = configured(tmp_path, {".github/workflows/regression.yml": text})
    assert left == ["steps.image", "variants.runners", "uses"]
    assert "pin" not in config
    assert config["wheels"] == {"package": "torch", "index": [f"{NIGHTLIES}/cpu"]}
    assert config["test"]["python"] == "python3.11"
    assert config["github"]["jobs"] == ["test (CUDA*", "test (CPU*"]
    (cuda,) = config["variants"]
    assert (cuda["jobs"], cuda["wheels"]) == (["test (CUDA*"], {"index": f"{NIGHTLIES}/cu126"})


def test_a_script_that_repeats_the_pin_names_its_channel(tmp_path):
    wheels = "https://download.pytorch.org/whl"
    files = {
        "torch_pin.py": 'TORCH_VERSION = "2.13.0"\n',
        "install_requirements.py": f'BASE = "{wheels}/test"\nPACKAGES = ["torch==2.13.0"]\n',
    }
    config, _ = configured(tmp_path, files)
    assert config["wheels"]["index"] == [f"{wheels}/{x}cpu" for x in ("test/", "nightly/", "")]
    assert "install_requirements.py names" in reason(tmp_path, "index")


OWN_PACKAGE = '[[package]]\nname = "my-app"\nversion = "3.0.dev0"\nsource = { editable = "." }\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [("uv.lock", OWN_PACKAGE), ("requirements.txt", "numpy==2.0.0\n    # via my-app\n")],
)
def test_a_lock_file_alone_is_the_pin(tmp_path, name, text):
    files = {
        name: text,
        "pyproject.toml": '[project]\nname = "My_App"\n',
        ".github/workflows/ci.yml": workflow("      - run: uv run --locked pytest -x\n"),
    }
    config, left = configured(tmp_path, files)
    assert left == ["uses"]
    assert config.keys() == {"pin", "test", "github"}
    assert config["pin"]["file"] == [name] == config["test"]["requirements"][:1]
    assert config["test"]["run"] == "python -m pytest -x ${BISECT_TESTS:-}\n"


def test_what_cannot_be_read_offline_is_left_to_fill_in(tmp_path):
    steps = "      - run: pytest --shard ${{ needs.plan.outputs.shard }}\n"
    files = {
        "pytorch-hash.txt": COMMIT,
        ".github/workflows/ci.yml": workflow(steps, job="container: ${{ vars.IMAGE }}"),
        ".github/workflows/broken.yml": "on: [push\n",
        ".github/workflows/loop.yml": "on: push\njobs: {a: {uses: ./.github/workflows/loop.yml}}",
    }
    assert "broken.yml" in init(tmp_path, files, "--dry-run").stderr
    assert configured(tmp_path, {})[1] == ["test.run", "steps.image", "uses"]


def test_a_command_keeps_the_variables_and_folders_that_it_needs(tmp_path):
    steps = """\
      - run: |
          export CHANNEL=nightly
          if [ -z "${CHANNEL-}" ]; then pip install jax
          else pip install --pre jax jaxlib -i https://example.org/simple/; fi
      - run: |
          uv sync --extra testing
          unused=1
          top=$(python -c 'import jax; print(jax.__path__[0])')
          include="$top/include"
          mkdir out && cd out
          cmake .. -DJAX=$include
          ctest
"""
    config, _ = configured(tmp_path, {".github/workflows/ci.yml": workflow(steps, on="push")})
    assert config["wheels"]["index"] == ["https://example.org/simple/"]
    assert config["test"]["setup"].splitlines() == [
        'python -m pip install -e ".[testing]"',
        "top=$(python -c 'import jax; print(jax.__path__[0])')",
        'include="$top/include"',
        "mkdir -p out",
        "(cd out && cmake .. -DJAX=$include)",
    ]


def test_a_variable_keeps_the_branch_that_changes_it(tmp_path):
    steps = """\
      - run: |
          filter=$(cat skipped.txt)
          if [ -s slow.txt ]; then filter="$filter and not slow"; fi
          if [ -e gpu ]; then filter=gpu; pip install torch; fi
          if [ -e logs ]; then unused=1; fi
          pytest tests -k "$filter"
"""
    files = {".github/workflows/ci.yml": workflow(steps), "tests/test_ops.py": ""}
    config, _ = configured(tmp_path, files | {"pytorch-hash.txt": COMMIT})
    assert config["test"]["run"].splitlines() == [
        "filter=$(cat skipped.txt)",
        'if [ -s slow.txt ]; then filter="$filter and not slow"; fi',
        'python -m pytest -k "$filter" ${BISECT_TESTS:-tests}',
    ]


def test_a_lone_submodule_is_the_upstream(tmp_path):
    git(tmp_path, "init", "-q")
    git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{COMMIT},deps/zlib")
    modules = '[submodule "z"]\n\tpath = deps/zlib\n\turl = https://example.org/fork/zlib.git\n'
    config, _ = configured(tmp_path, {".gitmodules": modules})
    assert config["upstream"] == {"repo": "https://example.org/fork/zlib.git"}
    assert config["pin"] == {"file": ["deps/zlib"]}
    assert "wheels" not in config


def test_an_unknown_upstream_is_asked_for_and_nothing_is_overwritten(tmp_path):
    refused = init(tmp_path, {"requirements.txt": "flint==1.0.dev20250302\n"})
    assert refused.code == 2 and "--package flint" in refused.stderr
    upstream = ["--upstream", "https://user:secret@example.org/example/flint"]
    assert "package: flint" in init(tmp_path, {}, *upstream, "--dry-run").stdout
    assert not (tmp_path / "bisectbot.yml").exists()

    assert f"Kept {WORKFLOW}" in init(tmp_path, {WORKFLOW: "mine"}, *upstream).stdout
    assert "repo: https://example.org/example/flint" in (tmp_path / "bisectbot.yml").read_text()
    assert "Kept bisectbot.yml" in init(tmp_path, {"bisectbot.yml": "mine"}, *upstream).stdout
    assert (tmp_path / WORKFLOW).read_text() == (tmp_path / "bisectbot.yml").read_text() == "mine"


@pytest.mark.parametrize("name", ["bisectbot.yaml", ".github/bisectbot.yml"])
def test_a_configuration_under_another_name_is_not_shadowed(tmp_path, name):
    upstream = ["--upstream", "https://example.org/example/flint"]
    assert f"Kept {name}" in init(tmp_path, {name: "mine"}, *upstream).stdout
    assert not (tmp_path / "bisectbot.yml").exists()
