import os
import subprocess

import pytest

from world import MARGIN, PROGRAM, write_files


@pytest.fixture
def healthy(world):
    world.change(20, "Widen the margin", *MARGIN)
    return world.finish()


def checkup(world, *arguments, env=None):
    world.write_config()
    run = world.bot("doctor", "--json", "-", *arguments, env=env)
    return run.code, run.report["checks"]


def about(checks, subject, health):
    found = [check for check in checks if (check["subject"], check["health"]) == (subject, health)]
    assert found, checks
    assert health == "ok" or all(check["cure"] for check in found)
    return "\n".join(check["detail"] for check in found)


def test_a_healthy_project_gets_a_line_for_each_part(healthy, github):
    run = healthy.bot("doctor", "--repo", github.repo, env=github.env)
    assert run.code == 0, run.stdout + run.stderr
    subjects = {
        line.split()[1] for line in run.stdout.splitlines() if line.startswith(("ok", "warn"))
    }
    assert subjects == {
        *("configuration", "steps", "state", "pin", "upstream", "interpreter"),
        *("packages", "index", "wheel", "sibling", "runner", "sandbox", "token"),
    }
    assert f"was built from {healthy.nightlies[-1].nightly_commit[:7]}" in run.stdout
    assert "Ready: 0 checks failed" in run.stdout
    assert github.token not in run.stdout + run.stderr
    assert {request.method for request in github.requests} == {"GET"}
    assert not healthy.counted("runs") and not healthy.counted("builds")


def test_every_fault_is_reported_at_once_with_its_cure(healthy, github):
    config = healthy.config
    config["upstream"]["branch"] = "trunk"
    config["wheels"] |= {"siblings": ["flintaudio"], "platforms": ["linux_x86_64"]}
    config["test"] |= {"requirements": ["missing.txt"], "setup": "ci/outer.sh"}
    config["runners"] = [{"ssh": "127.0.0.1:9"}]
    scripts = {
        "ci/outer.sh": "# docker exec\nbash ci/inner.sh\n",
        "ci/inner.sh": "docker run image\nconda activate ci\n",
    }
    write_files(healthy.app, scripts | {"flint-requirements.txt": "flint==0.1\n"})
    code, checks = checkup(healthy, "--repo", github.repo, env=github.env | {"GH_TOKEN": "wrong"})
    assert code == 1
    assert "no branch 'trunk'" in about(checks, "upstream", "failed")
    assert "flintaudio" in about(checks, "sibling", "failed")
    assert "missing.txt" in about(checks, "steps", "failed")
    assert "`docker run` in ci/inner.sh" in about(checks, "steps", "warning")
    assert "`conda activate` in ci/inner.sh" in about(checks, "steps", "warning")
    assert "the pinned 0.1" in about(checks, "index", "warning")
    assert "127.0.0.1" in about(checks, "runner", "failed")
    assert about(checks, "token", "failed")


def test_a_trial_of_the_pin_says_whether_it_passes(healthy):
    code, checks = checkup(healthy, "--trial")
    assert code == 0
    assert f"{healthy.nightlies[0].version} passed" in about(checks, "trial", "ok")
    assert len(healthy.counted("runs")) == 1 and not healthy.counted("builds")

    healthy.config["test"]["setup"] = "python -c 'import absent'"
    code, checks = checkup(healthy, "--trial")
    assert code == 1
    assert "failed in test.setup" in about(checks, "trial", "failed")
    assert "absent" in about(checks, "trial", "failed")


def test_the_pin_and_the_nearest_commit_with_other_native_code_are_built(healthy):
    code, checks = checkup(healthy, "--build")
    assert code == 0
    # The pinned commit changes only the docs, so its parent has the same native code.
    assert healthy.counted("builds") == [healthy.commits[7], healthy.commits[5]]
    assert about(checks, "build", "ok").count("was built in") == 2

    healthy.config["build"]["run"] = "echo 'error: no compiler'; exit 1"
    code, checks = checkup(healthy, "--build")
    assert code == 1
    assert "failed in build.run" in about(checks, "build", "failed")


def test_what_init_left_to_fill_in_is_pointed_out(world):
    write_files(world.app, {"uv.lock": "version = 1\n"})
    subprocess.run([PROGRAM, "init"], cwd=world.app, check=True, capture_output=True)
    checks = world.bot("doctor", "--json", "-").report["checks"]
    assert "`run` is still to be filled in" in about(checks, "configuration", "warning")
    assert [check["detail"] for check in checks if check["health"] == "failed"] == [
        "there is no test.run"
    ]


def test_a_missing_index_interpreter_upstream_or_pin_fails(healthy):
    healthy.config["wheels"]["index"] = str(healthy.root / "typo")
    healthy.config["upstream"]["repo"] = str(healthy.root / "typo.git")
    os.remove(healthy.app / "flint-requirements.txt")
    _, checks = checkup(healthy)
    assert "there is no index at" in about(checks, "index", "failed")
    assert "typo.git" in about(checks, "upstream", "failed")
    assert "flint-requirements.txt" in about(checks, "pin", "failed")
    assert "cannot be posted" in about(checks, "token", "warning")

    healthy.config["test"]["python"] = "python0"
    assert "python0" in about(checkup(healthy)[1], "interpreter", "failed")
