#include "support.h"

#include "bisectbot/app/companions.h"

/* `c TAG MESSAGE` commits and tags; `pull N PIN` is a pull request that set the pin and dropped it.
 */
static const char history[] =
    "git init -q -b main repo; cd repo; git config user.name t; git config user.email "
    "t@example.org;"
    "save() { git add -A; git commit -q --allow-empty -m \"$(printf \"$1\")\"; };"
    "c() { save \"$2\"; git tag $1; };"
    "pull() { git checkout -q --detach main; mkdir -p ci; echo \"$2\" >ci/.pin; save pin;"
    "  git rm -q ci/.pin; save unpin; git update-ref refs/pull/$1/head @; git checkout -q main; };"
    "printf 'def test():\\n    check(7)\\n' >test.py; c start Start;"
    "pull 1 '#500'; pull 2 '#500'; pull 3 '#501'; pull 4 '#501'; pull 5 '#505';"
    "git update-ref refs/pull/3/merge main;"
    "sed -i s/7/6/ test.py; c silent 'Update the count (#2)';"
    "c link 'Adapt (#10)\\n\\nNeeds https://github.com/example/ember/pull/502';"
    "c quote 'Revert \"Companion for example/ember#503 (#11)\" (#12)';"
    "c bare 'Companion PR for #503 (#13)'; c own 'Fix upstream test (#504)';"
    "c other 'See other/ember#504 and example/ember#5040';"
    "c byid 'Follow upstream commit 0123456789ab'; c roll 'Bump the ember pin to 0123456789ab';"
    "c undone 'Use example/ember#506 (#14)'; c undo 'Revert \"Use it (#14)\" (#15)';"
    "git merge -q --no-ff refs/pull/5/head -m 'Merge pull request #5 from t'; git tag merge";

static struct bb_context downstream(struct fixture *f, const char *dir)
{
    struct bb_config *config = BB_NEW(&f->arena, struct bb_config);
    config->upstream.github = "example/ember";
    config->pin.pull_request_file = ".pin";
    return (struct bb_context){.loop = f->loop,
                               .config = config,
                               .dir = fixture_path(f, dir),
                               .state_dir = fixture_path(f, "state")};
}

static struct bb_companions find(struct fixture *f, const char *dir, struct bb_change change,
                                 const struct bb_failure *failure)
{
    struct bb_context context = downstream(f, dir);
    struct bb_companion_finder *finder = bb_companion_finder_new(&context, NULL, NULL);
    struct bb_changes upstream = {&change, 1, 1};
    struct bb_companions found;
    assert_ok(f, bb_companions_find(&f->arena, finder, &upstream, failure, &found, &f->err));
    bb_companion_finder_free(finder);
    return found;
}

static struct bb_companions find_pr(struct fixture *f, const char *dir, int64_t pr)
{
    return find(f, dir, (struct bb_change){.pr = pr}, NULL);
}

static const char *id_of(struct fixture *f, const char *tag)
{
    return fixture_shell(f, bb_text_format(&f->arena, "git -C repo rev-parse %s", tag));
}

static void check_pins(struct fixture *f, const char *dir)
{
    struct bb_companions found = find_pr(f, dir, 500);
    assert_int_equal(found.len, 1);
    assert_int_equal(found.items[0].change.pr, 2);
    assert_string_equal(found.items[0].change.commit, id_of(f, "silent"));
    assert_contains(found.items[0].evidence, "ci/.pin on its branch named example/ember#500");
    found = find_pr(f, dir, 501);
    assert_int_equal(found.len, 1);
    assert_int_equal(found.items[0].change.pr, 3);
    assert_true(found.items[0].open);
    assert_string_equal(find_pr(f, dir, 505).items[0].change.commit, id_of(f, "merge"));
}

static void a_deleted_pin_file_is_found_here_or_on_the_remote(void **state)
{
    struct fixture *f = *state;
    fixture_shell(f, history);
    check_pins(f, "repo");
    fixture_shell(f, "truncate -s -9 state/pulls/*; git clone -q repo clone");
    check_pins(f, "repo");
    check_pins(f, "clone");
    assert_string_equal(fixture_shell(f, "git -C clone for-each-ref refs/pull"), "");
    fixture_shell(f, "git -C repo update-ref refs/pull/4/merge main");
    assert_int_equal(find_pr(f, "clone", 501).len, 2);
    fixture_shell(f, "mv repo gone");
    assert_int_equal(find_pr(f, "clone", 500).len, 1);
}

static void messages_and_blame_are_weighed(void **state)
{
    struct fixture *f = *state;
    fixture_shell(f, history);
    assert_int_equal(find_pr(f, "repo", 502).items[0].change.pr, 10);
    assert_int_equal(find_pr(f, "repo", 503).items[0].change.pr, 13);
    assert_int_equal(find_pr(f, "repo", 504).len, 0);
    assert_contains(find_pr(f, "repo", 506).items[0].evidence, "reverted here");
    struct bb_change commit = {.commit = "0123456789abcdef0123456789abcdef01234567"};
    struct bb_companions found = find(f, "repo", commit, NULL);
    assert_int_equal(found.len, 1);
    assert_string_equal(found.items[0].change.commit, id_of(f, "byid"));

    struct bb_frame frames[] = {{.path = "/venv/site-packages/ember/test.py", .line = 2},
                                {.path = "/ci/test.py", .line = 1},
                                {.path = "/ci/test.py", .line = 9, .code = "check(6)"}};
    struct bb_failure failure = {.frames = {frames, 2, 2}};
    assert_int_equal(find(f, "repo", (struct bb_change){.pr = 9}, &failure).len, 0);
    failure.frames.len = 3;
    found = find(f, "repo", (struct bb_change){.pr = 9}, &failure);
    assert_int_equal(found.items[0].change.pr, 2);
    assert_contains(found.items[0].evidence, "test.py:2");

    struct bb_context context = downstream(f, "repo");
    struct bb_companion_finder *finder = bb_companion_finder_new(&context, NULL, NULL);
    struct bb_change changes[] = {{.pr = 500}, {.pr = 501}, {.pr = 502}, {.pr = 506}};
    const char *followers[BB_COUNT(changes)];
    assert_ok(f, bb_companions_followers(&f->arena, finder, &(struct bb_changes){changes, 4, 4},
                                         followers, &f->err));
    bb_companion_finder_free(finder);
    assert_string_equal(followers[0], id_of(f, "silent"));
    assert_null(followers[1]);
    assert_string_equal(followers[2], id_of(f, "link"));
    assert_null(followers[3]);
}

static void a_plain_folder_has_no_companions(void **state)
{
    fixture_shell(*state, "mkdir plain");
    assert_int_equal(find_pr(*state, "plain", 500).len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(a_deleted_pin_file_is_found_here_or_on_the_remote),
        fixture_test(messages_and_blame_are_weighed),
        fixture_test(a_plain_folder_has_no_companions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
