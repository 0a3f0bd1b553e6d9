#include "bisectbot/git/diff.h"
#include "bisectbot/git/graph.h"
#include "bisectbot/git/program.h"
#include "git_support.h"

/* root - good - docs - python - merge - native - undo - bad
 *   |`-- side1 - side2 --------'
 *    `-- release */
static const char HISTORY[] =
    "put lib/a.py 1; put csrc/a.c 1; put docs/a 1; put side 0; save root\n"
    "git checkout -q -b release; put csrc/a.c hotfix; git commit -qam hotfix; git tag -am r v1.2\n"
    "git checkout -q -b side root; put side 1; save side1; put side 2; save side2\n"
    "git checkout -q main; put other 1; save good; put docs/a 2; put lib/test.py 1; save docs\n"
    "put lib/a.py 2; put lib/new.py 1; save python\n"
    "git merge -q --no-ff -m merge side; git tag merge\n"
    "put csrc/a.c 2; save native; put csrc/a.c 1; save undo\n"
    "rm -r lib; put lib file; git add -A\n"
    "git update-index --add --cacheinfo 160000,$(git rev-parse root),sub\n"
    "git commit -q -m 'Last one' -m Body; git tag bad";

static struct bb_repo *open_history(struct fixture *fixture)
{
    struct bb_repo *repo = NULL;
    git_shell(fixture, "up", HISTORY);
    assert_ok(fixture, bb_repo_open_checkout(fixture_path(fixture, "up"), &repo, &fixture->err));
    return repo;
}

static const char *resolve(struct fixture *fixture, struct bb_repo *repo, const char *ref)
{
    const char *id = NULL;
    assert_ok(fixture, bb_repo_resolve(&fixture->arena, repo, ref, &id, &fixture->err));
    return id;
}

#define ID(ref) resolve(fixture, repo, ref)
#define AT(ref) bb_graph_find(&graph, ID(ref))

static struct bb_graph load(struct fixture *fixture, struct bb_repo *repo, const char *good,
                            const char *bad)
{
    struct bb_graph graph = {0};
    struct bb_graph_options options = {.good = ID(good),
                                       .bad = ID(bad),
                                       .ignore = BB_TEXTS("docs/**", "test.py"),
                                       .overlay = BB_TEXTS("lib/**/*.py")};
    assert_ok(fixture, bb_graph_load(&fixture->arena, repo, &options, &graph, &fixture->err));
    return graph;
}

static void orders_the_range_and_finds_its_merges(void **state)
{
    static const char *const ORDER[] = {"good",  "root",  "docs",   "python", "side1",
                                        "side2", "merge", "native", "undo",   "bad"};
    struct fixture *fixture = *state;
    struct bb_repo *repo = open_history(fixture);
    struct bb_graph graph = load(fixture, repo, "good", "bad");
    assert_int_equal(graph.len, BB_COUNT(ORDER));
    for (size_t i = 0; i < graph.len; i++) {
        assert_int_equal(AT(ORDER[i]), i);
        assert_int_equal(graph.commits[i].outside, i < 2);
    }
    assert_int_equal(graph.commits[AT("merge")].parents[1], AT("side2"));
    assert_int_equal(bb_graph_merged_by(&graph, AT("side1")), AT("merge"));
    assert_true(bb_graph_merged_by(&graph, AT("python")) == BB_NO_COMMIT);
    assert_true(AT("v1.2") == BB_NO_COMMIT);

    const char *merge = NULL;
    assert_ok(fixture, bb_repo_merged_by(&fixture->arena, repo, ID("side2"), ID("bad"), &merge,
                                         &fixture->err));
    assert_string_equal(merge, ID("merge"));
    assert_int_equal(load(fixture, repo, "bad", "good").inside_count, 0);
    bb_repo_free(repo);
}

static void equal_trees_get_equal_hashes(void **state)
{
    struct fixture *fixture = *state;
    struct bb_repo *repo = open_history(fixture);
    struct bb_graph graph = load(fixture, repo, "good", "bad");
    const struct bb_search_commit *commits = graph.commits;
    assert_true(commits[AT("docs")].code == commits[AT("good")].code);
    assert_true(commits[AT("python")].code != commits[AT("good")].code);
    assert_true(commits[AT("python")].binary == commits[AT("good")].binary);
    assert_true(commits[AT("native")].binary != commits[AT("merge")].binary);
    assert_true(commits[AT("undo")].code == commits[AT("merge")].code);
    assert_true(commits[AT("root")].code != commits[AT("good")].code);

    graph = load(fixture, repo, "v1.2", "bad");
    assert_true(graph.commits[graph.good].outside && graph.commits[AT("root")].outside);
    assert_int_equal(graph.inside_count, 9);
    bb_repo_free(repo);
}

static void a_wrong_clock_does_not_widen_the_range(void **state)
{
    struct fixture *fixture = *state;
    struct bb_repo *repo = open_history(fixture);
    git_shell(fixture, "up",
              "git checkout -q -b skewed bad; for n in 1 2 3 4 5 6 7 8; do\n"
              "GIT_COMMITTER_DATE=\"@$((100000 + n)) +0000\" git commit -q --allow-empty -m $n\n"
              "done; git checkout -q -b other docs; save new");
    assert_int_equal(load(fixture, repo, "skewed", "new").inside_count, 1);
    bb_repo_free(repo);
}

static void resolves_names_and_reads_commits(void **state)
{
    struct fixture *fixture = *state;
    struct bb_arena *arena = &fixture->arena;
    struct bb_repo *repo = open_history(fixture);
    const char *bad = git_id(fixture, "up", "bad"), *found = NULL;
    assert_string_equal(ID(git_shell(fixture, "up", "git rev-parse --short bad | tr a-f A-F")),
                        bad);
    assert_string_equal(ID("main~1"), git_id(fixture, "up", "undo"));
    static const char *const ABSENT[] = {"nope", "--all", ":/Last", "bad:lib", "root^", "", "a..b"};
    for (size_t i = 0; i < BB_COUNT(ABSENT); i++)
        assert_null(ID(ABSENT[i]));
    assert_ok(fixture, bb_repo_release(arena, repo, NULL, "1.2+cpu", &found, &fixture->err));
    assert_string_equal(found, git_id(fixture, "up", "release"));
    assert_ok(fixture, bb_repo_release(arena, repo, "r{version}", "1.2", &found, &fixture->err));
    assert_null(found);
    assert_ok(fixture, bb_repo_merge_base(arena, repo, ID("v1.2"), bad, &found, &fixture->err));
    assert_string_equal(found, ID("root"));

    struct bb_commit commit = {0};
    assert_ok(fixture, bb_repo_commit(arena, repo, bad, &commit, &fixture->err));
    assert_string_equal(commit.subject, "Last one");
    assert_string_equal(commit.message, "Last one\n\nBody\n");
    assert_string_equal(commit.author, "Tests");
    bb_repo_free(repo);
}

static void reads_files_and_differences(void **state)
{
    struct fixture *fixture = *state;
    struct bb_arena *arena = &fixture->arena;
    struct bb_error *err = &fixture->err;
    struct bb_repo *repo = open_history(fixture);
    struct bb_bytes bytes = {0};
    const char *target = NULL;
    assert_ok(fixture, bb_repo_read_file(arena, repo, ID("native"), "csrc/a.c", 9, &bytes, err));
    assert_string_equal(bytes.data, "2\n");
    assert_int_equal(bb_repo_read_file(arena, repo, ID("native"), "csrc/a.c", 1, &bytes, err), -1);
    assert_ok(fixture, bb_repo_read_file(arena, repo, ID("bad"), "lib/a.py", 9, &bytes, err));
    assert_null(bytes.data);
    assert_ok(fixture, bb_repo_read_gitlink(arena, repo, ID("bad"), "sub", &target, err));
    assert_string_equal(target, ID("root"));

    struct bb_changed_files files = {0};
    assert_ok(fixture, bb_diff_files(arena, repo, ID("native"), ID("good"), &BB_TEXTS("*.py"),
                                     &BB_TEXTS("test.py"), &files, err));
    assert_int_equal(files.len, 2);
    assert_string_equal(files.items[0].before.data, "2\n");
    assert_string_equal(files.items[0].after.data, "1\n");
    assert_string_equal(files.items[1].path, "lib/new.py");
    assert_null(files.items[1].after.data);

    struct bb_texts paths = {0};
    assert_ok(fixture,
              bb_diff_files(arena, repo, ID("docs"), ID("bad"), &BB_TEXTS("*"), NULL, &files, err));
    BB_EACH (const struct bb_changed_file, file, &files)
        BB_PUSH(arena, &paths, file->path);
    assert_string_equal(bb_texts_join(arena, &paths, "\n"),
                        git_shell(fixture, "up", "git diff --no-renames --name-only docs bad --"));
    bb_repo_free(repo);
}

static const char *revert(struct fixture *fixture, struct bb_repo *repo, const char *commit,
                          const char *onto)
{
    const char *id = NULL;
    assert_ok(fixture,
              bb_repo_revert(&fixture->arena, repo, ID(commit), ID(onto), &id, &fixture->err));
    return id;
}

static void reverts_commits_and_merges(void **state)
{
    struct fixture *fixture = *state;
    struct bb_repo *repo = open_history(fixture);
    const char *undone = revert(fixture, repo, "merge", "bad");
    assert_string_equal(revert(fixture, repo, "merge", "bad"), undone);
    assert_string_equal(
        git_shell(fixture, "up", "git diff --name-only bad $(git rev-parse --glob=bisectbot)"),
        "side");
    assert_null(revert(fixture, repo, "side1", "bad"));
    bb_repo_free(repo);
}

static void reads_addresses(void **state)
{
    static const char *const ADDRESSES[] = {
        "https://example.org/own-er/na.me", "https://x:secret@example.org/own-er/na.me.git/",
        "git@example.org:own-er/na.me.git", "ssh://git@example.org:22/own-er/na.me",
        "http://example.org/git/own-er/na.me"};
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    for (size_t i = 0; i < BB_COUNT(ADDRESSES); i++)
        assert_string_equal(bb_git_url_slug(arena, ADDRESSES[i]), "own-er/na.me");
    assert_null(bb_git_url_slug(arena, "/srv/owner/name"));
    assert_null(bb_git_url_slug(arena, "file:///srv/owner/name"));
    assert_string_equal(bb_git_public_url(arena, ADDRESSES[1]),
                        "https://example.org/own-er/na.me.git/");
}

static void names_the_checkout_after_its_remote(void **state)
{
    static const char *const REMOTES[][2] = {
        {"true", NULL},
        {"git remote add fork git@example.org:me/x", "me/x"},
        {"git remote add origin git@example.org:us/x", "us/x"}};
    struct fixture *fixture = *state;
    for (size_t i = 0; i < BB_COUNT(REMOTES); i++) {
        struct bb_repo *repo = NULL;
        git_shell(fixture, "down", REMOTES[i][0]);
        assert_ok(fixture,
                  bb_repo_open_checkout(fixture_path(fixture, "down"), &repo, &fixture->err));
        assert_true(bb_text_equal(bb_repo_slug(&fixture->arena, repo), REMOTES[i][1]));
        bb_repo_free(repo);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(orders_the_range_and_finds_its_merges),
        fixture_test(equal_trees_get_equal_hashes),
        fixture_test(a_wrong_clock_does_not_widen_the_range),
        fixture_test(resolves_names_and_reads_commits),
        fixture_test(reads_files_and_differences),
        fixture_test(reverts_commits_and_merges),
        fixture_test(reads_addresses),
        fixture_test(names_the_checkout_after_its_remote),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
