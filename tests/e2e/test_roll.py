import shutil

import pytest

from world import MARGIN, git, write_files

PIN = "flint-requirements.txt"


def roll(world, *arguments, env=None):
    return world.bot("roll", "--json", "-", *arguments, env=env)


def pinned(world, name=PIN):
    return (world.app / name).read_text()


def prepare(world):
    world.write_upstream()
    world.write_downstream()
    return world.nightlies


def without_wheels(world, pin):
    """The downstream reads the upstream's source, and nothing is installed."""
    del world.config["wheels"], world.config["build"]
    world.config["pin"] = {"file": pin}
    world.config["test"] = {"run": 'grep "EDGE = 1" "$BISECT_SOURCE/flint/tuning.py"'}


def test_every_pin_moves_to_the_newest_nightly_with_what_follows_it(world, tmp_path):
    world.config["pin"]["file"] = [PIN, "hash.txt", "vision.txt"]
    world.config["roll"] = {"update": 'mkdir -p gen; echo "$BISECT_VERSION" > gen/ops.txt'}
    world.config["cache"] = {"max_size": "1K"}
    first, *_, last = prepare(world)
    sibling = {n.version: n.sibling.name.split("-")[1] for n in (first, last)}
    files = {
        "hash.txt": f"# as in the wheel\r\n{world.nightlies[1].nightly_commit.upper()}",
        "vision.txt": f"flintvision=={sibling[first.version]}  # matches\n",
    }
    world.commit_downstream("Pin more", files)

    plan = roll(world, "--dry-run").report
    assert (plan["status"], plan["to"]["version"]) == ("planned", last.version)
    assert "hash.txt held" in plan["notes"][0]
    assert "may soon leave the index" in plan["notes"][1]
    assert not world.counted("runs") and not git(world.app, "status", "--porcelain")

    done = roll(world, "--from-source", "--export", tmp_path / "out")
    assert (done.code, done.report["status"]) == (0, "rolled"), done.stderr
    assert pinned(world) == f"--pre\nflint=={last.version}\n"
    hashed = f"# as in the wheel\r\n{last.nightly_commit.upper()}"
    assert (world.app / "hash.txt").read_bytes() == hashed.encode()
    assert pinned(world, "vision.txt") == f"flintvision=={sibling[last.version]}  # matches\n"
    assert pinned(world, "gen/ops.txt") == f"{last.version}\n"
    assert "gen/ops.txt" in done.report["files"]
    assert world.counted("builds") == [last.commit]
    assert [last.commit[:7] in path.name for path in (tmp_path / "out").iterdir()] == [True]
    cached = {path.read_bytes() for path in (world.state / "blobs").iterdir()}
    assert cached == {last.wheel.read_bytes(), last.sibling.read_bytes()}
    assert roll(world).report["status"] == "current"


@pytest.mark.slow
def test_a_failing_newest_is_bisected_and_the_pin_stops_short_of_it(world):
    culprit = world.change(26, "Widen the margin", *MARGIN)
    nightlies = prepare(world)
    done = roll(world)
    assert done.code == 0, done.stderr
    assert done.report["report"]["findings"][0]["culprit"]["commit"] == culprit.commit
    assert nightlies[2].version in pinned(world)

    again = world.bot("roll")
    assert "is blocked" in again.stdout and culprit.commit[:7] in again.stdout
    assert nightlies[2].version in pinned(world)


def test_nightlies_that_lack_a_sibling_or_a_platform_are_passed_over(world):
    world.config["wheels"]["platforms"] = ["macosx_arm64"]
    nightlies = prepare(world)
    nightlies[4].sibling.unlink()
    wheel = nightlies[3].wheel
    wheel.rename(wheel.with_name(wheel.name.replace("any", "linux_x86_64")))
    plan = roll(world, "--dry-run").report
    assert plan["to"]["version"] == nightlies[2].version
    assert "no flintvision goes with it" in plan["notes"][0]
    assert "not published for macosx_arm64" in plan["notes"][1]
    assert (
        roll(world, "--dry-run", "--to", "2025-03-03").report["to"]["commit"] == nightlies[1].commit
    )
    for ref, reason in [
        (nightlies[4].version, "flintvision"),
        ("main", "is a commit"),
        ("x", "neither"),
    ]:
        refused = roll(world, "--to", ref)
        assert refused.code == 2 and reason in refused.stderr


def test_a_digest_beside_the_pin_needs_roll_update(world):
    version = prepare(world)[0].version
    world.commit_downstream("Lock", {PIN: f"flint=={version} --hash=sha256:{'0' * 64}\n"})
    refused = roll(world)
    assert refused.code == 2 and "roll.update" in refused.stderr


def test_release_tags_roll_in_version_order(world):
    world.change(30, "Widen the margin", *MARGIN)
    without_wheels(world, "flint.txt")
    world.config["test"]["prepare"] = f'echo once >> "{world.counts}/prepared"'
    world.app_files["flint.txt"] = "v1.7\n"
    prepare(world)
    for position, tag in [(1, "1.7"), (9, "1.9"), (20, "1.10"), (25, "1.11rc1"), (35, "1.11")]:
        git(world.upstream, "tag", f"v{tag}", world.commits[position])
    done = roll(world)
    assert done.report["newest"]["version"] == "1.11", done.stderr
    assert pinned(world, "flint.txt") == "v1.10\n"
    assert world.counted("prepared") == ["once"]


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_submodule_stops_at_the_culprits_parent(world, checked_out):
    world.change(30, "Widen the margin", *MARGIN)
    without_wheels(world, "flint")
    prepare(world)
    git(
        world.app, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(world.upstream)
    )
    git(world.app / "flint", "checkout", "-q", world.commits[2])
    world.commit_downstream("Add flint", {})
    if not checked_out:
        git(world.app, "submodule", "deinit", "-q", "flint")
    done = roll(world)
    assert done.code == 0, done.stderr
    assert git(world.app, "rev-parse", ":flint") == world.commits[29]
    assert git(world.app, "status", "--porcelain") == "M  flint"


def test_the_pull_request_is_one_and_keeps_peoples_work(world, github):
    without_wheels(world, "flint.txt")
    world.config["roll"] = {"update": 'echo "$BISECT_COMMIT" > generated.txt'}
    world.write_upstream()
    world.app_files["flint.txt"] = world.commits[0] + "\n"
    head = world.write_downstream()
    remote = world.root / "app.git"
    git(world.root, "clone", "-q", "--bare", str(world.app), str(remote))
    git(world.app, "remote", "add", "origin", str(remote))
    env = github.env | {"GITHUB_REPOSITORY": github.repo}
    branch = "bisectbot/roll-flint"

    write_files(world.app, {"new/helper.py": ""})
    assert "new/ has uncommitted" in roll(world, "--pr", env=env).stderr
    shutil.rmtree(world.app / "new")
    write_files(world.app, {"reports/roll.md": ""})

    github.fail("POST", "/pulls$", 403, message="GitHub Actions is not permitted to create")
    forbidden = roll(world, "--pr", "--to", world.commits[2], "--export", "reports", env=env)
    assert "Allow GitHub Actions to create" in " ".join(forbidden.stderr.split())
    git(world.app, "stash", "-qu")

    for position in (5, 9):
        aim = ["--to", world.commits[position], "--export", "reports"]
        done = roll(world, "--pr", *aim, env=env)
        assert done.code == 0, done.stderr
        for name in ("flint.txt", "generated.txt"):
            assert git(remote, "show", f"{branch}:{name}") == world.commits[position]
        assert "uncommitted" in roll(world, "--pr", env=env).stderr
        git(world.app, "stash", "-qu")
    assert git(remote, "rev-parse", "main", f"{branch}^").split() == [head, head]
    assert git(world.app, "rev-parse", "HEAD") == head
    (pull,) = github.pulls.values()
    assert pull["title"] == f"Roll flint to {world.commits[9][:10]}"

    fix = git(remote, "commit-tree", "-p", branch, "-m", "Fix", f"{branch}^{{tree}}")
    git(remote, "update-ref", f"refs/heads/{branch}", fix)
    refused = roll(world, "--pr", env=env)
    assert refused.code == 1 and "someone has pushed" in refused.stderr
    assert git(remote, "rev-parse", branch) == fix


@pytest.mark.parametrize("in_checkout", [True, False])
def test_the_downstream_may_be_a_subfolder_or_a_plain_folder(world, in_checkout):
    without_wheels(world, "flint.txt")
    world.config["roll"] = {"update": "echo new > generate.py"}
    world.write_upstream()
    world.app_files["flint.txt"] = world.commits[0]
    top, world.app = world.app, world.app / "back end"
    world.write_downstream()
    shutil.rmtree(world.app / ".git")
    if in_checkout:
        git(top, "init", "-q")
        world.commit_downstream("Begin", {})
    done = roll(world)
    assert done.report["files"] == ["flint.txt", "generate.py"], done.stderr
    assert (pinned(world, "flint.txt"), pinned(world, "generate.py")) == (
        world.commits[-1],
        "new\n",
    )

    for path in (".github/workflows/é.yml", "bisectbot.yml"):
        world.config["roll"] = {"update": f"mkdir -p .github/workflows; echo new > {path}"}
        world.write_config()
        refused = roll(world, "--to", world.commits[5])
        assert refused.code == 1 and "may not touch" in refused.stderr
        assert pinned(world, "flint.txt") == world.commits[-1]
