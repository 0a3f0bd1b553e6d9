"""Small rolls in which a cache, the machine or the history makes an innocent commit look guilty."""

from small_roll import Roll
from world import git

READ = 'value=$(cat "$BISECT_SOURCE/value")\n'
CHECK = '[ "$value" = good ] || { echo "error: the value is wrong"; exit 1; }\n'


def test_a_proof_alternates_from_a_clean_start(roll):
    roll.grow(4, {3: {"value": "bad"}})
    run = roll.bisect(READ + CHECK)
    clean = [trial for trial in run.report["trials"] if trial["clean"]]
    assert [(roll.commits.index(t["commit"]), t["outcome"]) for t in clean[:4]] == [
        (3, "failed"),
        (2, "passed"),
    ] * 2
    assert (run.finding["method"], run.finding["proof"]) == ("parent", "confirmed")
    assert run.finding["passing_trial"] in [trial["id"] for trial in clean]


def test_a_cache_in_the_home_folder_blames_nobody_else(roll):
    roll.grow(8, {2: {"format": "2"}, 7: {"value": "bad"}}, {"format": "1"})
    cached = 'cache=~/value$(cat "$BISECT_SOURCE/format")\n'
    cached += '[ -e $cache ] || cp "$BISECT_SOURCE/value" $cache\nvalue=$(cat $cache)\n'
    run = roll.bisect(cached + CHECK)
    assert roll.blamed(run) == [7]
    assert "began again" in run.report["notes"][0]


def test_a_machine_that_changes_in_mid_job_is_said_to(roll):
    roll.grow(4, {4: {"value": "bad"}})
    drift = f"[ -e {roll.notes}/passed ] && value=bad\n"
    run = roll.bisect(READ + drift + CHECK + f"touch {roll.notes}/passed")
    assert (run.code, run.finding["cause"], run.finding["culprit"]) == (3, "machine_changed", None)


def test_a_kept_build_folder_cannot_move_the_blame(roll):
    roll.grow(6, {2: {"value": "bad"}})
    build = 'mkdir -p build; [ "$(cat build/value)" = good ] || cp value build; cp build/* "$BISECT_OUT"'
    test = 'value=$(cat "$BISECT_ARTIFACTS/value")\n' + CHECK
    assert roll.blamed(roll.bisect(test, build={"run": build, "keep": ["build"]})) == [2]


def test_a_path_that_is_wrongly_ignored_is_searched_after_all(roll):
    roll.grow(5, {3: {"value": "bad"}})
    run = roll.bisect(READ + CHECK, upstream={"ignore": ["value"]})
    assert roll.blamed(run) == [3]
    assert "upstream.ignore" in run.report["notes"][0]


def test_only_the_break_that_is_still_live_is_named(roll):
    start = {"switch": "off", "guard": "off"}
    roll.grow(12, {2: {"switch": "on"}, 9: {"guard": "on"}, 11: {"value": "bad"}}, start)
    first = 'cd "$BISECT_SOURCE"; [ "$(cat switch guard)" = onoff ] && value=bad\n'
    assert roll.blamed(roll.bisect(READ + first + CHECK)) == [11]


def test_two_live_breaks_of_one_check_are_both_named(roll):
    roll.grow(5, {2: {"value": "bad"}, 4: {"other": "bad"}}, {"other": "good"})
    second = 'grep -q good "$BISECT_SOURCE/other" || value=bad\n'
    assert roll.blamed(roll.bisect(READ + second + CHECK)) == [2, 4]


def test_a_good_end_that_fails_is_searched_behind_and_a_later_fix_is_found(roll):
    roll.grow(9, {2: {"value": "bad"}, 8: {"value": "good"}})
    run = roll.bisect(READ + CHECK, good=4, bad=6)
    assert roll.blamed(run) == [2]
    assert "The good end fails too" in run.finding["evidence"]
    assert run.finding["fixed_by"]["commit"] == roll.commits[8]
    assert run.finding["actions"] == [
        {"action": "roll_to_commit", "arguments": [roll.commits[8][:7]]}
    ]


def test_a_culprit_that_only_the_release_branch_reverted_is_found(roll):
    roll.grow(5, {1: {"value": "bad"}})
    git(roll.upstream, "checkout", "-q", "-b", "release", roll.commits[3])
    git(roll.upstream, "revert", "--no-edit", roll.commits[1])
    git(roll.upstream, "tag", "v1.0")
    git(roll.upstream, "checkout", "-q", "main")
    assert roll.blamed(roll.bisect(READ + CHECK, good="v1.0")) == [1]


def test_a_test_that_one_commit_gets_killed_is_that_commits_failure(roll):
    roll.grow(3, {2: {"value": "bad"}})
    assert roll.blamed(roll.bisect(READ + '[ "$value" = good ] || kill -9 $$')) == [2]


def test_a_build_that_fails_once_blames_no_commit(roll):
    roll.grow(3, {})
    once = f'mkdir {roll.notes}/once && {{ echo "a.c:1:1: error: no memory"; exit 1; }}\n'
    run = roll.bisect("true", build={"run": once + 'cp value "$BISECT_OUT"'})
    assert (run.finding["cause"], run.finding["culprit"]) == ("not_reproduced", None)


def test_fetched_builds_spare_all_building(roll):
    roll.grow(6, {4: {"value": "bad"}})
    fetch = f'git -C {roll.upstream} show "$BISECT_COMMIT:value" > "$BISECT_OUT/value"'
    test = 'value=$(cat "$BISECT_ARTIFACTS/value")\n' + CHECK
    steps = {"readable": [str(roll.upstream)]}
    run = roll.bisect(test, build={"run": "exit 1", "fetch": fetch}, steps=steps)
    assert (roll.blamed(run), run.report["cost"]["builds"]) == ([4], 0)


def test_the_commit_inside_a_submodule_is_found(roll, tmp_path):
    (tmp_path / "inner").mkdir()
    inner = Roll(tmp_path / "inner")
    inner.grow(4, {3: {"value": "bad"}})
    (roll.upstream / "vendor").mkdir()
    for link in (0, 0, 4):
        git(
            roll.upstream,
            "update-index",
            "--add",
            "--cacheinfo",
            f"160000,{inner.commits[link]},vendor",
        )
        roll.commit({".gitmodules": '[submodule "v"]\n\tpath = vendor\n\turl = ../inner/lib\n'})
    mirrors = {"submodules": {"mirrors": {str(tmp_path): str(tmp_path)}}}
    run = roll.bisect('value=$(cat "$BISECT_SOURCE/vendor/value")\n' + CHECK, upstream=mirrors)
    assert roll.blamed(run) == [2]
    assert run.finding["inner"]["package"] == "vendor"
    assert run.finding["inner"]["culprit"]["commit"] == inner.commits[3]
