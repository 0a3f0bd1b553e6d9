/* A short run of the worlds that tests/bench/bench_diagnose.c plays at length. */
#include "support.h"
#include "worlds.h"

#include "bisectbot/report/report.h"

#include <string.h>

enum {
    ROUNDS = 120
};

static void test_no_world_ends_in_a_false_claim(void **state)
{
    size_t provable = 0, named = 0;
    unsigned troubles = 0;
    (void)state;
    for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
        struct bb_arena arena = {0};
        struct world_verdict verdict = world_play(&arena, seed, false);
        bb_arena_release(&arena);
        if (verdict.false_claim)
            fail_msg("seed %llu claims falsely: %s", (unsigned long long)seed, verdict.false_claim);
        troubles |= verdict.troubles;
        provable += verdict.provable;
        named += verdict.provable && verdict.named;
    }
    assert_int_equal(troubles, (1U << WORLD_TROUBLES) - 1);
    assert_true(named * 10 >= provable * 9);
}

/* In each, a machine that drifts, a cache or a false overlay makes a range without the culprit look
 * right to the search alone. */
static void test_a_range_holds_the_culprit(void **state)
{
    static const uint64_t seeds[] = {286, 760, 894, 942, 1186, 1340};
    (void)state;
    for (size_t i = 0; i < BB_COUNT(seeds); i++) {
        struct bb_arena arena = {0};
        assert_null(world_play(&arena, seeds[i], false).false_claim);
        bb_arena_release(&arena);
    }
}

static void test_every_statement_has_words(void **state)
{
    struct fixture *f = *state;
    for (enum bb_says what = 0; what < BB_SAYS_COUNT; what++) {
        struct bb_statements list = {0};
        bb_statements_add(&f->arena, &list, what, "1", "2", "3", "4", "5", BB_NO_MORE_ARGS);
        const char *text = bb_statements_text(&f->arena, &list);
        assert_true(text[0]);
        assert_null(strpbrk(text, what == BB_DO_ADD_DEPENDENCY ? "?[]" : "?[]{}"));
    }
}

static void test_advice_is_worded_for_its_reader(void **state)
{
    struct fixture *f = *state;
    struct bb_finding finding = {.cause = BB_CAUSE_NOT_REPRODUCED};
    struct bb_report made = {.status = BB_STATUS_INCONCLUSIVE, .findings = {&finding, 1, 1}},
                     report;
    bb_statements_add(&f->arena, &finding.grounds, BB_SAY_STOPS_EARLIER, "a build of 1234567",
                      "try --fresh @all", BB_NO_MORE_ARGS);
    bb_statements_add(&f->arena, &finding.actions, BB_DO_RERUN_ROLL, BB_NO_MORE_ARGS);
    const char *json = bb_report_json(&f->arena, &made);
    assert_ok(f, bb_report_parse(&f->arena, json, strlen(json), &report, &f->err));

    const char *comment = bb_report_markdown(
        &f->arena, &report, &(struct bb_render_options){.resume = "/bisect continue"});
    assert_non_null(strstr(comment, "bisect with `/bisect fresh`."));
    assert_non_null(
        strstr(comment, "A build of 1234567 did not get as far as this failure: try --fresh"));
    assert_non_null(strstr(bb_report_terminal(&f->arena, &report, NULL), "`--fresh`."));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_world_ends_in_a_false_claim),
        cmocka_unit_test(test_a_range_holds_the_culprit),
        fixture_test(test_every_statement_has_words),
        fixture_test(test_advice_is_worded_for_its_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
