#include "bisectbot/app/rank.h"
#include "git_support.h"

static const char START[] =
    "put ops.yaml '- func: kl_div(a)\\n- func: kl_div_backward(a)\\n- func: add(a)'\n"
    "put lib/use.py 'def a():\\n    kl_div_backward(1)\\n\\ndef b():\\n    pass'\n"
    "put lib/edit.py 'class Editor:\\n    def find(self):\\n        return 1\\n\\n"
    "    def edit_file(self):\\n        x = 1\\n        run(\"a\", 2)\\n        raise Failed()'\n"
    "put other/edit.py 'def edit_file():\\n    return 1'\n"
    "put lib/api.py 'LIMIT = 2\\n\\ndef total(n):\\n    return _C.accumulate(n)'\n"
    "put csrc/sum.c 'double accumulate(int n) {\\n  double sum = 0;\\n  return sum;\\n}'\n"
    "put include/lib/pool.h 'struct pool;'; put docs/ops.py 'def kl_div_backward():'; save good\n";

struct ranked {
    struct fixture *fixture;
    struct bb_graph graph;
    struct bb_ranking rankings[2];
};

static struct ranked rank(struct fixture *fixture, const char *script,
                          struct bb_rank_request request)
{
    struct ranked ranked = {.fixture = fixture};
    git_shell(fixture, "up", bb_text_format(&fixture->arena, "%s%s", START, script));
    struct bb_graph_options options = {.good = git_id(fixture, "up", "good"),
                                       .bad = git_id(fixture, "up", "HEAD"),
                                       .ignore = BB_TEXTS("docs/**")};
    request.loop = fixture->loop;
    request.graph = &ranked.graph;
    request.ignore = options.ignore;
    request.failure_count = BB_MAX(request.failure_count, 1);
    assert_ok(fixture, bb_repo_open(fixture_path(fixture, "up"), &request.repo, &fixture->err));
    assert_ok(fixture,
              bb_graph_load(&fixture->arena, request.repo, &options, &ranked.graph, &fixture->err));
    assert_ok(fixture, bb_rank(&fixture->arena, &request, ranked.rankings, &fixture->err));
    bb_repo_free(request.repo);
    return ranked;
}

static int percent(const struct ranked *ranked, size_t failure, const char *tag)
{
    size_t index = bb_graph_find(&ranked->graph, git_id(ranked->fixture, "up", tag));
    return (int)(ranked->rankings[failure].scores[index] * 100 + 0.99);
}

static const struct bb_suspect *top(const struct ranked *ranked, size_t failure)
{
    assert_true(ranked->rankings[failure].suspects.len > 0);
    return &ranked->rankings[failure].suspects.items[0];
}

static struct bb_failure at_frame(struct fixture *fixture, struct bb_frame frame)
{
    struct bb_failure failure = {0};
    BB_PUSH(&fixture->arena, &failure.frames, frame);
    return failure;
}

static void a_removed_definition_outranks_uses_and_words(void **state)
{
    struct bb_failure failures[] = {{.clues = BB_TEXTS("aten::kl_div_backward")},
                                    {.clues = BB_TEXTS("never_seen", "values are not close")}};
    struct ranked ranked =
        rank(*state,
             "echo '    kl_div_backward(2)' >> lib/use.py; save use\n"
             "sed -i /backward/d ops.yaml; save culprit 'Derive gradients'\n"
             "put lib/x.py 1; save words 'Remove kl_div_backward'; rm docs/*; save ignored\n"
             "sed -i s/kl_div/kl/ ops.yaml; save similar",
             (struct bb_rank_request){.failures = failures, .failure_count = 2});
    assert_in_range(percent(&ranked, 0, "culprit"), 75, 90);
    assert_in_range(percent(&ranked, 0, "use") + percent(&ranked, 0, "words"), 0, 2);
    assert_int_equal(percent(&ranked, 0, "ignored") + percent(&ranked, 0, "similar"), 0);
    assert_string_equal(top(&ranked, 0)->change.subject, "Derive gradients");
    assert_string_equal(top(&ranked, 0)->why, "removes kl_div_backward in ops.yaml");
    assert_string_equal(top(&ranked, 0)->lines, "@@ ops.yaml @@\n-- func: kl_div_backward(a)");
    assert_int_equal(ranked.rankings[1].suspects.len, 0);
}

static void a_missing_name_outranks_the_place_where_it_was_missed(void **state)
{
    struct bb_failure failures[] = {
        {.summary = "AttributeError: module 'accumulate' has no attribute 'total'",
         .clues = BB_TEXTS("accumulate", "total")},
        {.summary = "error: 'pool_state' has no member named 'used'",
         .clues = BB_TEXTS("pool_state", "used")}};
    struct ranked ranked =
        rank(*state,
             "rm csrc/sum.c; save owner; sed -i /total/d lib/api.py; save function\n"
             "put p.h 'struct pool_state {\\n  int used;\\n  int a;\\n};'; save declared\n"
             "sed -i /used/d p.h; save member; sed -i 's/int a/long a/' p.h; save other",
             (struct bb_rank_request){.failures = failures, .failure_count = 2});
    assert_in_range(percent(&ranked, 0, "function"), 70, 90);
    assert_in_range(percent(&ranked, 1, "member"), 70, 90);
}

static void a_word_in_a_message_counts_for_little(void **state)
{
    struct bb_failure failure = {.clues = BB_TEXTS("test_loss_curve"),
                                 .tests = BB_TEXTS("Backend.test_loss_curve")};
    struct ranked ranked = rank(*state, "put a 1; save words 'Fix test_loss_curve precision'",
                                (struct bb_rank_request){.failures = &failure});
    assert_in_range(percent(&ranked, 0, "words"), 1, 6);
    assert_string_equal(top(&ranked, 0)->why, "its message mentions test_loss_curve");
}

static void a_changed_function_of_the_traceback_stands_out(void **state)
{
    struct bb_failure failure = at_frame(
        *state, (struct bb_frame){.path = "C:\\venv\\lib\\edit.py", .function = "edit_file"});
    struct ranked ranked =
        rank(*state,
             "sed -i 's/x = 1/x = 2/' lib/edit.py; save culprit\n"
             "sed -i 's/run(\"a\", 2)/run(\\n\"a\",2,\\n)/' lib/edit.py; save layout\n"
             "sed -i 's/return 1/return 2/' lib/edit.py; save neighbour\n"
             "printf '\\n    def more(self):\\n        y = 1\\n' >> lib/edit.py; save appended\n"
             "sed -i 's/return 1/return 2/' other/edit.py; save namesake",
             (struct bb_rank_request){.failures = &failure});
    assert_in_range(percent(&ranked, 0, "culprit"), 55, 80);
    assert_in_range(percent(&ranked, 0, "layout") + percent(&ranked, 0, "neighbour") +
                        percent(&ranked, 0, "appended"),
                    3, 6);
    assert_int_equal(percent(&ranked, 0, "namesake"), 0);
    assert_string_equal(top(&ranked, 0)->lines,
                        "@@ lib/edit.py @@\n-        x = 1\n+        x = 2");
}

static void follows_a_call_one_step(void **state)
{
    struct bb_failure failure = at_frame(
        *state, (struct bb_frame){.path = "t.py", .code = "self.assertEqual(lib.total(9), 1)"});
    struct ranked ranked = rank(*state,
                                "sed -i 's/double sum/float sum/' csrc/sum.c; save culprit\n"
                                "sed -i 's/LIMIT = 2/LIMIT = 3/' lib/api.py; save unused",
                                (struct bb_rank_request){.failures = &failure});
    assert_in_range(percent(&ranked, 0, "culprit"), 20, 50);
    assert_int_equal(percent(&ranked, 0, "unused"), 0);
    assert_string_equal(top(&ranked, 0)->why,
                        "changes accumulate in csrc/sum.c, which the failing total() uses");
}

static void reads_the_line_that_a_crash_only_numbers(void **state)
{
    struct fixture *fixture = *state;
    struct bb_failure failure =
        at_frame(fixture, (struct bb_frame){.path = "/ci/work/test/t.py", .line = 2});
    struct bb_snapshot_options options = {.loop = fixture->loop,
                                          .state_dir = fixture_path(fixture, "state"),
                                          .dir = fixture_path(fixture, "down")};
    struct bb_snapshot downstream = {0};
    fixture_write(fixture, "down/test/t.py", "import lib\nlib._C.accumulate(3)\n");
    assert_ok(fixture, bb_snapshot_take(&fixture->arena, &options, &downstream, &fixture->err));
    struct ranked ranked =
        rank(fixture, "sed -i 's/double sum/float sum/' csrc/sum.c; save culprit",
             (struct bb_rank_request){.failures = &failure, .downstream = &downstream});
    assert_string_equal(top(&ranked, 0)->why, "changes accumulate in csrc/sum.c");
    bb_repo_free(downstream.repo);
}

static void finds_a_moved_header_and_a_new_error_text(void **state)
{
    struct bb_failure failures[] = {{.clues = BB_TEXTS("lib/pool.h")},
                                    {.clues = BB_TEXTS("tiles must be square")}};
    struct ranked ranked =
        rank(*state,
             "git mv include/lib/pool.h 'include/lib/the arena.h'; save moved\n"
             "put 'lib/a b.py' 'raise E(\"tiles must be square\") # \\xff'; save stricter",
             (struct bb_rank_request){.failures = failures, .failure_count = 2});
    assert_string_equal(top(&ranked, 0)->why, "removes include/lib/pool.h");
    assert_string_equal(top(&ranked, 1)->why, "adds \"tiles must be square\" in lib/a b.py");
    assert_contains(top(&ranked, 1)->lines, "# \xef\xbf\xbd");
}

static void a_merge_answers_only_for_its_own_lines(void **state)
{
    struct bb_failure failures[] = {{.clues = BB_TEXTS("kl_div_backward")},
                                    {.clues = BB_TEXTS("LIMIT")}};
    struct ranked ranked =
        rank(*state,
             "git checkout -q -b side; sed -i /backward/d ops.yaml; save culprit\n"
             "git checkout -q main; put a 1; save other; git merge -q --no-commit side\n"
             "sed -i /LIMIT/d lib/api.py; save merge 'Merge the removal of kl_div_backward'",
             (struct bb_rank_request){.failures = failures, .failure_count = 2});
    assert_int_equal(percent(&ranked, 0, "merge"), 0);
    assert_in_range(percent(&ranked, 1, "merge"), 75, 90);
}

static void a_fix_adds_what_was_missing(void **state)
{
    struct bb_failure failure = {.clues = BB_TEXTS("new_api")};
    struct ranked ranked =
        rank(*state, "put lib/new.c 'TORCH_API Tensor new_api(int n);'; save cure",
             (struct bb_rank_request){.failures = &failure, .find_fix = true});
    assert_in_range(percent(&ranked, 0, "cure"), 75, 90);
}

static void a_boost_counts_unless_the_commit_is_ignored(void **state)
{
    struct bb_boost boosts[] = {{1, 0.6, "reverts what the backend needs"}, {2, 0.6, "ignored"}};
    struct ranked ranked =
        rank(*state, "put a 1; save revert; put docs/a 1; save ignored",
             (struct bb_rank_request){
                 .failures = &(struct bb_failure){0}, .boosts = boosts, .boost_count = 2});
    assert_int_equal(percent(&ranked, 0, "revert"), 60);
    assert_int_equal(ranked.rankings[0].suspects.len, 1);
    assert_string_equal(top(&ranked, 0)->why, "reverts what the backend needs");
}

static void goes_on_past_a_file_that_the_repository_lacks(void **state)
{
    struct bb_failure failure = {.clues = BB_TEXTS("kl_div_backward")};
    struct ranked ranked = rank(*state,
                                "sed -i /backward/d ops.yaml; save culprit; put big 1; save big\n"
                                "git mv big moved; echo 2 >> moved; save moved\n"
                                "rm .git/objects/$(git rev-parse big:big | sed 's|..|&/|')",
                                (struct bb_rank_request){.failures = &failure});
    assert_in_range(percent(&ranked, 0, "culprit"), 75, 90);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(a_removed_definition_outranks_uses_and_words),
        fixture_test(a_missing_name_outranks_the_place_where_it_was_missed),
        fixture_test(a_word_in_a_message_counts_for_little),
        fixture_test(a_changed_function_of_the_traceback_stands_out),
        fixture_test(follows_a_call_one_step),
        fixture_test(reads_the_line_that_a_crash_only_numbers),
        fixture_test(finds_a_moved_header_and_a_new_error_text),
        fixture_test(a_merge_answers_only_for_its_own_lines),
        fixture_test(a_fix_adds_what_was_missing),
        fixture_test(a_boost_counts_unless_the_commit_is_ignored),
        fixture_test(goes_on_past_a_file_that_the_repository_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
