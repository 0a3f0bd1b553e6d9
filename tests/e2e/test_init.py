import subprocess

import pytest

from world import PROGRAM, Run, environment, git, write_files

COMMIT = "194fcb011f035ee09da225a40f5da5df0930d27c"
WORKFLOW = ".github/workflows/bisectbot.yml"


def init(folder, files, *arguments):
    write_files(folder, files)
    command = [PROGRAM, "init", *arguments]
    done = subprocess.run(
        command, cwd=folder, env=environment(), capture_output=True, text=True, check=False
    )
    return Run(done.returncode, done.stdout, done.stderr)


def settings(folder):
    lines = (folder / "bisectbot.yml").read_text().splitlines()
    return [line.strip() for line in lines if not line.strip().startswith("#")]


def test_a_nightly_pin_and_its_workflow_are_found(tmp_path):
    files = {
        "pytorch-hash.txt": COMMIT,
        "pytorch-requirements.txt": "-f https://example.org/nightly/torch/\ntorch==2.3.0.dev20240301\n",
        "torchvision-requirements.txt": "torchvision==0.18.0.dev20240301\n",
        "version.txt": "0.4.0\n",
        "tools/requirements.txt": "torch==1.13.0\nnumpy==1.26.0\n",
        "examples/requirements.txt": "torch==2.3.0.dev20240301\n",
        ".github/workflows/ci.yml": "name: CI\non: push\n",
        ".github/workflows/Roll.yml": 'name: "Roll: it\'s torch"\n# writes pytorch-hash.txt\n',
    }
    assert init(tmp_path, files).code == 0
    assert {
        "repo: https://github.com/pytorch/pytorch",
        "file: [pytorch-hash.txt, pytorch-requirements.txt, torchvision-requirements.txt]",
        "siblings: [torchvision]",
        "workflows: [Roll.yml]",
        "max_size: 5G",
        'overlay: ["torch/**/*.py"]',
    } <= set(settings(tmp_path))
    assert "workflows: ['Roll: it''s torch']" in (tmp_path / WORKFLOW).read_text()


def test_scripts_give_the_index_and_the_pull_request_file(tmp_path):
    script = "cat ./.torch_pin\npip install torch --index-url https://example.org/nightly/cpu\n"
    write_files(tmp_path, {".torch_commit": f"# 2025-09-29\n{COMMIT}", "ci/build.sh": script})
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "-A")
    assert init(tmp_path, {}).code == 0
    wanted = {"index: [https://example.org/nightly/cpu]", "pull_request_file: .torch_pin"}
    assert wanted <= set(settings(tmp_path))


def test_a_lone_submodule_is_the_upstream(tmp_path):
    git(tmp_path, "init", "-q")
    git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{COMMIT},deps/zlib")
    modules = '[submodule "z"]\n\tpath = deps/zlib\n\turl = https://example.org/fork/zlib.git\n'
    assert init(tmp_path, {".gitmodules": modules}).code == 0
    assert {"repo: https://example.org/fork/zlib.git", "file: [deps/zlib]"} <= set(
        settings(tmp_path)
    )
    assert "wheels:" not in settings(tmp_path)


def test_an_unknown_upstream_is_asked_for_and_nothing_is_overwritten(tmp_path):
    refused = init(tmp_path, {"requirements.txt": "flint==1.0.dev20250302\n"})
    assert refused.code == 2 and "--package flint" in refused.stderr
    upstream = ["--upstream", "https://user:secret@example.org/example/flint"]
    assert "package: flint" in init(tmp_path, {}, *upstream, "--dry-run").stdout
    assert not (tmp_path / "bisectbot.yml").exists()

    assert f"Kept {WORKFLOW}" in init(tmp_path, {WORKFLOW: "mine"}, *upstream).stdout
    assert "repo: https://example.org/example/flint" in settings(tmp_path)
    assert "Kept bisectbot.yml" in init(tmp_path, {"bisectbot.yml": "mine"}, *upstream).stdout
    assert (tmp_path / WORKFLOW).read_text() == (tmp_path / "bisectbot.yml").read_text() == "mine"


@pytest.mark.parametrize("name", ["bisectbot.yaml", ".github/bisectbot.yml"])
def test_a_configuration_under_another_name_is_not_shadowed(tmp_path, name):
    upstream = ["--upstream", "https://example.org/example/flint"]
    assert f"Kept {name}" in init(tmp_path, {name: "mine"}, *upstream).stdout
    assert not (tmp_path / "bisectbot.yml").exists()
