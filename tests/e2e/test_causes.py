"""Failures for which no upstream commit is to blame, and the tales of reverts and companions."""

from world import GAIN, MARGIN, RACE, REGISTRY, World, write_files

OLD_ABI = "_ZN5flint4lazy9MetricTagEd"
NEW_ABI = "_ZN5flint4lazy9MetricTagB5cxx11Ed"
LOADER_ERROR = "raise ImportError('/opt/app/_app.so: undefined symbol: {}')\n"
TOO_OLD = "#error C++20 or later compatible compiler is required to use flint.\n"
FOLLOW = {"test_app.py": ("width(4), 5", "width(4), 6")}


def without_failure(world, output):
    world.write_upstream()
    world.write_downstream()
    world.write_log(output)
    return world


def edit(world, message, edits):
    files = {name: (world.app / name).read_text().replace(*pair) for name, pair in edits.items()}
    return world.commit_downstream(message, files)


def explained(run, cause):
    assert run.code == 0, run.stderr
    assert (run.finding["cause"], run.finding["culprit"]) == (cause, None)
    return run.finding


def test_a_sibling_made_for_another_nightly(world):
    world.change(26, "Rework registration", *REGISTRY)
    world.write_upstream()
    world.write_downstream()
    world.write_log(sibling_day=2)
    advice = explained(world.bisect(), "wheel_mismatch")["advice"]
    assert f"`flint=={world.nightlies[3].version}` with flintvision==0.5.dev20250306" in advice
    assert not world.counted("builds")


def test_the_wheels_change_their_abi(world):
    world.wheel_extras = dict.fromkeys([2, 3, 4], LOADER_ERROR.format(NEW_ABI))
    finding = explained(world.finish().bisect(), "wheel_build")
    assert finding["first_bad_version"] == world.nightlies[2].version
    assert finding["failure"]["kind"] == "abi"
    assert "flint::lazy::MetricTag" in finding["failure"]["note"]
    assert "_GLIBCXX_USE_CXX11_ABI" in finding["failure"]["note"]
    assert len(world.counted("builds")) <= 2


def test_an_abi_that_the_wheels_do_not_show_is_only_a_guess(world):
    world.wheel_extras = dict.fromkeys([3, 4], LOADER_ERROR.format(OLD_ABI))
    finding = explained(world.finish().bisect(), "wheel_build")
    assert "flint::lazy::MetricTag" in finding["failure"]["note"]
    assert "This is a guess" in finding["advice"]


def test_a_preinstalled_copy_shadows_the_intended_one(world):
    culprit = world.change(20, "Raise the gain", *GAIN)
    folder = "/usr/local/lib/python3.8/dist-packages"
    traceback = (
        "Successfully installed flint-1.0.dev20250305\n"
        "Requirement already satisfied: six in /work/venv/lib/python3.11/site-packages (1.16.0)\n"
        "Traceback (most recent call last):\n"
        '  File "/work/app/generate.py", line 1, in <module>\n'
        "    import flint\n"
        f'  File "{folder}/flint/model.py", line 98, in parse\n'
        "    raise AssertionError(f'unknown dispatch key {value}')\n"
        "AssertionError: unknown dispatch key CompositeNonFunctional\n"
    )
    run = without_failure(world, traceback).bisect()
    shadow, real = run.report["findings"]
    assert run.code == 0
    assert shadow["cause"] == "environment"
    assert folder in shadow["advice"]
    assert real["culprit"]["commit"] == culprit.commit


def test_an_abort_that_depends_on_import_order(world):
    abort = "import os; os.write(2, b'munmap_chunk(): invalid pointer\\n'); os.abort()\nGAIN = 2"
    culprit = world.change(20, "Export the allocator", GAIN[0], "GAIN = 2", abort)
    finding = world.finish().bisect().finding
    assert (finding["culprit"]["commit"], finding["failure"]["kind"]) == (culprit.commit, "crash")
    assert "RTLD_GLOBAL" in finding["failure"]["note"]


def test_a_new_test_that_has_never_passed(world):
    world.write_upstream()
    green = world.write_downstream()
    new_test = "    def test_fused(self):\n        flint.native.fused()\n\n    def test_sync"
    edit(world, "Test fusion", {"test_app.py": ("    def test_sync", new_test)})
    world.write_log()
    assert "--find fix" in explained(world.bisect("--last-green", green), "never_passed")["advice"]


def test_a_toolchain_too_old_for_the_new_upstream(world):
    culprit = world.change(20, "Use C++20", "native/kernels.src", "# kernels\n", TOO_OLD)
    run = without_failure(world, f"native/kernels.src:1:2: error: {TOO_OLD}").bisect()
    assert run.finding["culprit"]["commit"] == culprit.commit
    assert run.finding["failure"]["kind"] == "compile"
    assert "not with the bad end's published wheel" in run.finding["evidence"]
    assert run.finding["failure"]["note"]


def test_source_builds_fail_throughout(world):
    world.upstream_files["native/kernels.src"] = TOO_OLD
    run = without_failure(world, f"native/kernels.src:1:2: error: {TOO_OLD}").bisect()
    assert "toolchain" in explained(run, "source_build")["advice"]


def test_a_truncated_library_in_the_image(world):
    error = "/usr/lib/libcuda.so: file not recognized: File truncated"
    output = f"{error}\ncollect2: error: ld returned 1 exit status"
    world.config["test"]["setup"] = f"echo '{output}'; false"
    without_failure(world, output)
    write_files(world.root, {"green.log": "Successfully installed numpy-1.26.4\n"})
    world.write_log(f"Successfully installed numpy-2.0.0\n{output}")
    run = world.bisect("--baseline", world.root / "green.log")
    assert "will not help: numpy 1.26.4" in explained(run, "environment")["evidence"]
    assert not world.counted("builds")


def test_a_wheel_that_the_index_lacks(world):
    wanted = "flint==1.0.dev20250220"
    output = f"ERROR: No matching distribution found for {wanted}"
    finding = explained(without_failure(world, output).bisect(), "wheel_missing")
    assert world.nightlies[0].version in finding["advice"]
    assert not world.counted("runs")


def test_a_test_that_was_always_flaky(world):
    world.change(2, "Drop a lock", *RACE)
    world.config["budget"] = {"confidence": 0.99999}
    assert explained(world.finish().bisect(), "flaky_test")["flaky"]
    assert not world.counted("builds")


def test_a_full_disk_in_ci(world):
    output = "OSError: [Errno 28] No space left on device: '/tmp/cache'"
    explained(without_failure(world, output).bisect(), "infrastructure")
    assert not world.counted("builds")


def test_a_failure_that_does_not_reproduce(world):
    output = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nKeyError: 3'
    run = without_failure(world, output).bisect()
    assert (run.code, run.finding["cause"]) == (3, "not_reproduced")
    assert not world.counted("builds")


def test_nothing_fails(world):
    run = without_failure(world, "").bot("run", "--json", "-")
    assert (run.code, run.report["findings"]) == (4, [])
    assert run.report["bad"]["version"] == world.nightlies[-1].version


def test_the_downstream_broke_itself(world):
    world.write_upstream()
    green = world.write_downstream()
    for number in range(6):
        if number == 2:
            culprit = edit(world, "Tighten a check (#41)", FOLLOW)
        world.commit_downstream(f"Notes {number}", {"NOTES": str(number)})
    world.write_log()
    for arguments in (["--last-green", green], []):
        finding = world.bisect(*arguments).finding
        assert (finding["cause"], finding["culprit"]["commit"]) == ("downstream_commit", culprit)
        assert finding["culprit"]["pr"] == 41
    assert not world.counted("builds")


def test_a_revert_its_companion_and_its_reland(world):
    original = world.change(2, "Widen the margin", *MARGIN)
    revert = world.revert(19, original)
    reland = world.change(35, "Reland: Widen the margin", *MARGIN)
    world.write_upstream()
    world.write_downstream()
    companion = edit(world, f"Follow the margin (#77)\n\nFor example/flint#{original.pr}", FOLLOW)
    world.write_log()
    finding = world.bisect().finding
    assert finding["culprit"]["commit"] == revert.commit
    assert [change["commit"] for change in finding["reverts"]] == [original.commit]
    assert (finding["companions"][0]["commit"], finding["companions"][0]["pr"]) == (companion, 77)
    assert (finding["fixed_by"]["commit"], finding["fixed_by"]["tested"]) == (reland.commit, True)
    assert world.nightlies[4].version in finding["advice"]


def test_a_fix_that_does_not_help_is_dropped(world):
    culprit = world.change(19, "Widen the margin", *MARGIN)
    world.revert(33, culprit)
    world.change(35, "Retune", MARGIN[0], "EDGE = 1", "EDGE = 1 + 1")
    finding = world.finish().bisect().finding
    assert (finding["culprit"]["commit"], finding["fixed_by"]) == (culprit.commit, None)


def test_a_change_that_landed_and_was_reverted_inside_the_range(world):
    original = world.change(17, "Widen the margin", *MARGIN)
    revert = world.revert(21, original)
    world.write_upstream()
    green = world.write_downstream()
    companion = edit(world, f"Follow the margin (#77)\n\nFor example/flint#{original.pr}", FOLLOW)
    world.write_log()
    finding = world.bisect("--last-green", green).finding
    assert (finding["cause"], finding["culprit"]["commit"]) == ("upstream_commit", revert.commit)
    assert finding["companions"][0]["commit"] == companion


def test_without_a_build_the_follower_of_a_reverted_change_is_named_with_the_revert(world):
    original = world.change(17, "Raise the gain", *GAIN)
    revert = world.revert(21, original)
    del world.config["build"]
    world.write_upstream()
    world.write_downstream()
    follow = {"test_app.py": ("scaled(10), 20", "scaled(10), 30")}
    companion = edit(world, f"Follow the gain\n\nFor example/flint#{original.pr}", follow)
    world.write_log()
    finding = world.bisect().finding
    assert (finding["cause"], finding["culprit"]["commit"]) == ("downstream_commit", companion)
    assert f"which {revert.commit[:7]} reverted" in finding["evidence"]
    assert "Wait for the reland" in finding["advice"]


def test_a_version_gate_blames_no_commit(world):
    gate = (
        "from flint.version import __version__\nassert __version__ < '1.0.dev20250304', 'too new'\n"
    )
    world.app_files["generate.py"] += gate
    build = world.config["build"]
    build["run"] = 'export FLINT_VERSION="$BISECT_VERSION"\n' + build["run"]
    assert (
        "the same code passes as" in explained(world.finish().bisect(), "version_check")["advice"]
    )


def test_a_sibling_that_is_not_published_yet(world):
    world.change(26, "Rework registration", *REGISTRY)
    world.write_upstream()
    world.write_downstream()
    world.write_log(sibling_day=2)
    late = world.nightlies[3].sibling
    away = late.rename(world.root / late.name)
    assert "no flintvision" in explained(world.bisect(), "wheel_missing")["evidence"]
    away.rename(late)
    explained(world.bisect(), "wheel_mismatch")


def test_a_bad_end_that_cannot_be_tested_explains_nothing(world):
    world.change(20, "Raise the gain", *GAIN)
    world.config["test"]["run"] = "python test_app.py || exit 125"
    assert world.finish().bisect().finding["cause"] == "not_reproduced"
    world.write_log("OSError: [Errno 28] No space left on device: '/tmp/cache'")
    run = world.bisect()
    assert (run.code, run.finding["cause"]) == (3, "not_reproduced")


def test_the_good_end_is_not_judged_by_its_files_on_the_bad_wheel(tmp_path):
    world = World(tmp_path, days=2, per_day=2, bad_day=1)
    for position in (2, 3):
        world.change(position, "Explain", "flint/layout.py", "def width", "# Wider.\ndef width")
    world.wheel_extras = {1: "GAIN = 3\n"}
    explained(world.finish().bisect(), "wheel_build")
