#include "support.h"

#include "bisectbot/store/queue.h"

static struct bb_queue *open_queue(struct fixture *fixture)
{
    struct bb_queue *queue = bb_queue_open(fixture->dir, &fixture->err);
    assert_ok(fixture, queue ? 0 : -1);
    return queue;
}

static bool add(struct fixture *fixture, struct bb_queue *queue, const char *event, int64_t lane)
{
    struct bb_delivery delivery = {
        .repo = "o/r", .event = event, .name = "issue_comment", .payload = "{}", .lane = lane};
    bool added = false;
    assert_ok(fixture, bb_queue_add(queue, &delivery, &added, &fixture->err));
    return added;
}

static int64_t claim(struct fixture *fixture, struct bb_queue *queue, enum bb_stage stage,
                     int64_t now)
{
    struct bb_delivery delivery;
    assert_ok(fixture,
              bb_queue_claim(&fixture->arena, queue, stage, now, &delivery, &fixture->err));
    return delivery.id;
}

static void a_lane_runs_in_order_and_a_job_blocks_no_triage(void **state)
{
    struct fixture *fixture = *state;
    struct bb_queue *queue = open_queue(fixture);
    assert_true(add(fixture, queue, "a", 1) && add(fixture, queue, "b", 1) &&
                add(fixture, queue, "c", 2));
    assert_false(add(fixture, queue, "a", 1));
    assert_int_equal(claim(fixture, queue, BB_STAGE_TRIAGE, 0), 1);
    assert_int_equal(claim(fixture, queue, BB_STAGE_TRIAGE, 0), 3);
    assert_int_equal(claim(fixture, queue, BB_STAGE_TRIAGE, 0), 0);
    assert_ok(fixture, bb_queue_promote(queue, 1, &fixture->err));
    assert_int_equal(claim(fixture, queue, BB_STAGE_JOB, 0), 1);
    /* Its triage worker may be seen to end only now. */
    assert_ok(fixture, bb_queue_release(queue, 1, BB_STAGE_TRIAGE, 0, &fixture->err));
    assert_int_equal(claim(fixture, queue, BB_STAGE_JOB, 1000), 0);
    assert_int_equal(claim(fixture, queue, BB_STAGE_TRIAGE, 0), 2);
    bb_queue_close(queue);
}

static void retries_slow_down_and_end(void **state)
{
    static const int64_t pauses[] = {5, 20, 80, 320, 1280};
    struct fixture *fixture = *state;
    struct bb_queue *queue = open_queue(fixture);
    struct bb_queue_counts counts;
    add(fixture, queue, "a", 1);
    assert_int_equal(claim(fixture, queue, BB_STAGE_TRIAGE, 0), 1);
    for (size_t i = 0; i < BB_COUNT(pauses); i++) {
        assert_ok(fixture, bb_queue_release(queue, 1, BB_STAGE_TRIAGE, 0, &fixture->err));
        assert_int_equal(claim(fixture, queue, BB_STAGE_TRIAGE, pauses[i] - 1), 0);
        assert_int_equal(claim(fixture, queue, BB_STAGE_TRIAGE, pauses[i]), 1);
    }
    assert_ok(fixture, bb_queue_release(queue, 1, BB_STAGE_TRIAGE, 0, &fixture->err));
    assert_ok(fixture, bb_queue_count(queue, &counts, &fixture->err));
    assert_int_equal(counts.failed, 1);
    assert_true(add(fixture, queue, "a", 1));
    bb_queue_close(queue);
}

static void a_restart_takes_up_what_was_running(void **state)
{
    struct fixture *fixture = *state;
    struct bb_queue *queue = open_queue(fixture);
    int64_t caught_up = 0;
    assert_true(add(fixture, queue, "a", 1) && add(fixture, queue, "b", 2));
    assert_ok(fixture,
              bb_queue_finish(queue, claim(fixture, queue, BB_STAGE_TRIAGE, 0), &fixture->err));
    assert_int_equal(claim(fixture, queue, BB_STAGE_TRIAGE, 0), 2);
    assert_ok(fixture, bb_queue_caught_up_to(queue, "o/r", 100, &caught_up, &fixture->err));
    assert_ok(fixture, bb_queue_advance(queue, "o/r", 50, &fixture->err));
    bb_queue_close(queue);
    queue = open_queue(fixture);
    assert_ok(fixture, bb_queue_recover(queue, 200, &fixture->err));
    assert_int_equal(claim(fixture, queue, BB_STAGE_TRIAGE, 300), 2);
    assert_false(add(fixture, queue, "a", 1));
    assert_ok(fixture, bb_queue_caught_up_to(queue, "O/R", 300, &caught_up, &fixture->err));
    assert_int_equal(caught_up, 100);
    bb_queue_close(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(a_lane_runs_in_order_and_a_job_blocks_no_triage),
        fixture_test(retries_slow_down_and_end),
        fixture_test(a_restart_takes_up_what_was_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
