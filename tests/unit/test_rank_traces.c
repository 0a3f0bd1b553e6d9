/* The ranking from traces, which the real tracer records at both ends of real histories. */
#include "bisectbot/app/rank.h"
#include "git_support.h"

static const char CART[] = "RATE = 2\n"
                           "UNUSED = 1\n"
                           "class Cart:\n"
                           "    def total(self, n, rounded=False):\n"
                           "        n = scale(n)\n"
                           "        n += 1\n"
                           "        if n > 100:\n"
                           "            n = 100\n"
                           "        return n\n"
                           "    def describe(self):\n"
                           "        return 'cart'\n"
                           "def scale(n):\n"
                           "    n = abs(n)\n"
                           "    return n.__mul__(RATE)\n";

/* Commits that touch the file that runs, or its neighbours, and change nothing that matters. */
#define BYSTANDERS                                                                                 \
    "edit \"s/'cart'/'basket'/\"; save idle_function\n"                                            \
    "edit 's/n = 100/n = 99/'; save idle_line\n"                                                   \
    "edit 's/UNUSED = 1/UNUSED = 2/'; save idle_constant\n"                                        \
    "put src/shop/other.py 'def total(n): return 1'; save other_file\n"

/* The library is installed, so its paths are not the repository's. */
static const char TRACE[] =
    "trace() {\n"
    "  rm -rf ../site-packages; mkdir -p ../site-packages ../bisectbot-trace\n"
    "  git archive \"$1:src\" | tar -x -C ../site-packages; : > ../bisectbot-trace/lines\n"
    "  BISECT_TRACE=../bisectbot-trace/lines PYTHONPATH=\"$tracer:$PWD/../site-packages\" \\\n"
    "    python3 -B -c 'from shop.cart import Cart; Cart().total(3)' 2>/dev/null || :\n"
    "  TMPDIR=.. sh \"$tracer/collect.sh\" > \"../$2\"\n"
    "}\n"
    "trace good old; trace HEAD new";

struct ranked {
    struct fixture *fixture;
    struct bb_graph graph;
    struct bb_ranking ranking;
};

/* A trace that the request names is used in place of the recorded one. */
static struct ranked rank(struct fixture *fixture, const char *script,
                          struct bb_rank_request request)
{
    struct ranked ranked = {.fixture = fixture};
    fixture_shell(fixture, "rm -rf up; git init -q -b main up");
    fixture_write(fixture, "up/src/shop/cart.py", CART);
    git_shell(fixture, "up",
              bb_text_format(&fixture->arena,
                             "edit() { sed -i \"$1\" src/shop/cart.py; }; tracer='%s'\n"
                             "put csrc/a.c 'int multiply(int n) {\\n  return n;\\n}'\n"
                             "put src/shop/__init__.py ''; save good\n%s\n%s",
                             BB_SOURCE_DIR "/bot/worker/tracer", script, TRACE));
    struct bb_graph_options options = {.good = git_id(fixture, "up", "good"),
                                       .bad = git_id(fixture, "up", "HEAD")};
    struct bb_failure no_clues = {0};
    request.loop = fixture->loop;
    request.graph = &ranked.graph;
    request.failures = request.failures ? request.failures : &no_clues;
    request.failure_count = 1;
    if (!request.failing.path) {
        request.failing.path = fixture_path(fixture, request.find_fix ? "old" : "new");
        request.passing.path = fixture_path(fixture, request.find_fix ? "new" : "old");
    }
    assert_ok(fixture, bb_repo_open(fixture_path(fixture, "up"), &request.repo, &fixture->err));
    assert_ok(fixture,
              bb_graph_load(&fixture->arena, request.repo, &options, &ranked.graph, &fixture->err));
    assert_ok(fixture, bb_rank(&fixture->arena, &request, &ranked.ranking, &fixture->err));
    bb_repo_free(request.repo);
    return ranked;
}

static int percent(const struct ranked *ranked, const char *tag)
{
    size_t index = bb_graph_find(&ranked->graph, git_id(ranked->fixture, "up", tag));
    return (int)(ranked->ranking.scores[index] * 100 + 0.5);
}

static const struct bb_suspect *assert_culprit_leads(const struct ranked *ranked, const char *why)
{
    assert_true(ranked->ranking.suspects.len > 0);
    const struct bb_suspect *top = &ranked->ranking.suspects.items[0];
    assert_string_equal(top->change.subject, "culprit");
    assert_string_equal(top->why, why);
    return top;
}

static void a_line_that_ran_outweighs_its_idle_neighbours(void **state)
{
    struct ranked ranked = rank(*state, "edit 's/n += 1/n += 2/'; save culprit\n" BYSTANDERS,
                                (struct bb_rank_request){0});
    const struct bb_suspect *top = assert_culprit_leads(
        &ranked, "changes lines of total() in src/shop/cart.py that the failing test runs");
    assert_string_equal(top->lines, "@@ src/shop/cart.py @@\n-n += 1\n+n += 2");
    assert_in_range(percent(&ranked, "culprit"), 70, 95);
    assert_in_range(percent(&ranked, "idle_line"), 1, 3);
    assert_int_equal(percent(&ranked, "idle_function") + percent(&ranked, "idle_constant") +
                         percent(&ranked, "other_file"),
                     0);
}

static void quotes_only_the_changed_lines_of_a_long_statement(void **state)
{
    struct ranked ranked = rank(
        *state,
        "edit 's/RATE = 2/RATE = max(\\n    1,\\n    2,\\n)/'; save good_again; git tag -f good\n"
        "edit 's/    2,/    3,/'; save culprit\n" BYSTANDERS,
        (struct bb_rank_request){0});
    const struct bb_suspect *top = assert_culprit_leads(
        &ranked, "changes RATE in src/shop/cart.py, which is used by lines that the test runs");
    assert_string_equal(top->lines, "@@ src/shop/cart.py @@\n-2,\n+3,");
}

static void says_how_the_test_meets_each_kind_of_change(void **state)
{
    static const struct {
        const char *edit, *why;
    } CASES[] = {
        {"/n += 1/d",
         "changes lines of total() in src/shop/cart.py that the test ran when it passed"},
        {"s/RATE = 2/RATE = 3/",
         "changes RATE in src/shop/cart.py, which is used by lines that the test runs"},
        {"s/=False/=True/",
         "changes the definition of total() in src/shop/cart.py, which the test runs"},
        {"5{h;d};6G",
         "reorders or indents lines of total() in src/shop/cart.py, which the test runs"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < BB_COUNT(CASES); i++) {
        const char *script =
            bb_text_format(&fixture->arena, "%sedit '%s'; save culprit", BYSTANDERS, CASES[i].edit);
        struct ranked ranked = rank(fixture, script, (struct bb_rank_request){0});
        assert_culprit_leads(&ranked, CASES[i].why);
    }
}

static void later_layout_moves_and_merges_take_no_blame(void **state)
{
    struct ranked ranked =
        rank(*state,
             "git checkout -q -b side; edit 's/abs(n)/-abs(n)/'; save culprit\n"
             "git checkout -q main; edit '1i # A shop.'; save comment\n"
             "git merge -q side -m merge; git tag merge\n"
             "edit 's/-abs(n)/(\\n  -abs(n)  # why\\n)/; s/scale(n):/scale(n: int) -> int:/'\n"
             "edit 's/$/\\r/'; save layout\n"
             "git mv src/shop/cart.py src/shop/core.py\n"
             "put src/shop/cart.py 'from shop.core import Cart'; save moved",
             (struct bb_rank_request){0});
    assert_in_range(percent(&ranked, "culprit"), 60, 95);
    assert_int_equal(
        percent(&ranked, "comment") + percent(&ranked, "merge") + percent(&ranked, "layout"), 0);
    assert_in_range(percent(&ranked, "moved"), 0, 20);
}

static void a_fix_is_sought_from_the_other_side(void **state)
{
    struct ranked ranked = rank(*state, BYSTANDERS "edit '/n += 1/d'; save culprit",
                                (struct bb_rank_request){.find_fix = true});
    assert_culprit_leads(&ranked,
                         "changes lines of total() in src/shop/cart.py that the failing test runs");
}

static void a_native_frame_outweighs_python_that_merely_ran(void **state)
{
    struct fixture *fixture = *state;
    struct bb_failure crash = {0};
    BB_PUSH(&fixture->arena, &crash.frames,
            (struct bb_frame){.path = "/build/csrc/a.c", .function = "multiply", .line = 2});
    struct ranked ranked = rank(fixture,
                                "edit 's/n += 1/n += 2/'; save python\n"
                                "sed -i 's/return n/return 1 \\/ n/' csrc/a.c; save culprit\n"
                                "put csrc/b.c 'int b;'; save compiled; put README 1; save text",
                                (struct bb_rank_request){.failures = &crash});
    assert_culprit_leads(&ranked, "changes multiply() in csrc/a.c, which is in the traceback");
    assert_in_range(percent(&ranked, "compiled"), 2, 20);
    assert_int_equal(percent(&ranked, "text"), 0);
}

static void an_unusable_trace_leaves_the_clues_alone(void **state)
{
    struct fixture *fixture = *state;
    struct bb_failure failure = {.clues = BB_TEXTS("describe")};
    const char *paths[] = {
        fixture_path(fixture, "absent"),
        fixture_write(fixture, "foreign", "7\n@/site-packages/cart.py\n5\n\xff\n@\ni\n")};
    for (size_t i = 0; i < BB_COUNT(paths); i++) {
        struct ranked ranked =
            rank(fixture, "edit 's/n += 1/n += 2/'; save ran; edit 10,11d; save culprit",
                 (struct bb_rank_request){.failures = &failure, .failing.path = paths[i]});
        assert_culprit_leads(&ranked, "removes describe in src/shop/cart.py");
        assert_int_equal(percent(&ranked, "ran"), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(a_line_that_ran_outweighs_its_idle_neighbours),
        fixture_test(quotes_only_the_changed_lines_of_a_long_statement),
        fixture_test(says_how_the_test_meets_each_kind_of_change),
        fixture_test(later_layout_moves_and_merges_take_no_blame),
        fixture_test(a_fix_is_sought_from_the_other_side),
        fixture_test(a_native_frame_outweighs_python_that_merely_ran),
        fixture_test(an_unusable_trace_leaves_the_clues_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
