import pytest

from world import MARGIN, git


@pytest.fixture
def story(world):
    landing = world.change(3, "Widen the margin", *MARGIN)
    changes = [
        landing,
        world.revert(12, landing),
        world.change(30, "[reland] Widen the margin", *MARGIN),
    ]
    del world.config["test"]
    world.write_upstream()
    world.write_downstream()
    world.companion = world.commit_downstream("Follow example/flint#1003 (#7)", {})
    return [change.commit for change in changes]


def trace(world, what, env=None):
    return world.bot("trace", what, "--json", "-", env=env)


def test_any_name_for_any_part_gives_the_whole_story(world, story):
    for what in [
        "1003",
        "#1030",
        "https://github.com/example/flint/pull/1003/files",
        story[1][:12].upper(),
    ]:
        report = trace(world, what).report
        events = [(event["event"], event["commit"]) for event in report["events"]]
        assert events == list(zip(["land", "revert", "reland"], story, strict=True))
        assert [(c["commit"], c["pr"]) for c in report["companions"]] == [(world.companion, 7)]
    assert "has relanded" in world.bot("trace", "1003").stdout
    assert "has not landed" in world.bot("trace", "99").stdout
    assert trace(world, "other/thing#1003").code == trace(world, "no-such-ref").code == 2


def test_companions_are_listed_without_the_upstream(world, story):
    world.upstream.rename(world.root / "moved")
    done = trace(world, "1003")
    assert done.code == 0 and "cannot read the upstream" in done.stderr
    assert done.report["events"] == []
    assert done.report["companions"][0]["pr"] == 7


def test_an_open_pull_request_is_found_by_its_cross_reference(world, story, github):
    world.config["upstream"]["github"] = github.repo  # the stand-in serves just one
    world.write_config()
    world.commit_downstream(f"Follow {github.repo}#1003 (#8)", {})
    git(world.app, "remote", "add", "origin", f"{github.url}/{github.repo}.git")
    waiting = github.add_pull("adapt", commit="a" * 40, title="Adapt to the margin")
    sources = [waiting, github.add_issue()]
    github.timelines[1005] = [
        {"event": "cross-referenced", "source": {"type": "issue", "issue": github.issues[number]}}
        for number in sources
    ]
    (found,) = trace(world, "1005", env=github.env).report["companions"]
    assert (found["pr"], found["commit"], found["open"]) == (waiting, "a" * 40, True)

    github.fail("GET", "timeline", 500, times=9)
    done = trace(world, "1003", env=github.env)
    assert "cross-references" in done.stderr and done.report["companions"][0]["pr"] == 8
