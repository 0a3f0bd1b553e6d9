#include "state.h"

#include <limits.h>
#include <string.h>

static bool holds_work_of(const struct bb_pool_slot *slot, const struct bb_task *task)
{
    return task->kind == BB_REQUEST_TEST && (bb_text_equal(slot->candidate, task->candidate) ||
                                             bb_text_equal(slot->built, task->builds));
}

/* A runner that has failed the task counts for more than one that it should avoid. */
static unsigned dislike(const struct bb_task *task, const struct bb_runner *runner)
{
    if (!bb_runner_fits(runner, task))
        return UINT_MAX;
    return 2 * task->failures[runner - task->pool->runners.items] +
           bb_text_equal(runner->config->name, task->avoid_runner);
}

/* A slot that has done this kind of work has its environment and its kept folders. Among those, the
 * one that was used longest ago is the least likely to be wanted for a repeat. */
static bool is_better(const struct bb_pool_slot *slot, const struct bb_pool_slot *other,
                      const struct bb_task *task)
{
    int64_t used_ms = slot->used_ms[task->kind], other_ms = other->used_ms[task->kind];
    if (holds_work_of(slot, task) != holds_work_of(other, task))
        return holds_work_of(slot, task);
    if (!used_ms != !other_ms)
        return used_ms;
    return used_ms < other_ms;
}

/* Whether to wait for a busy slot that holds the candidate, and not set it up a second time. */
static bool is_worth_waiting_for(const struct bb_pool_slot *slot, const struct bb_task *task)
{
    return slot->task && holds_work_of(slot, task) && (slot->slow_setup || task->builds);
}

struct bb_pool_slot *bb_placement_choose(const struct bb_task *task, int64_t now_ms)
{
    const struct bb_pool *pool = task->pool;
    struct bb_pool_slot *best = NULL;
    unsigned least = UINT_MAX - 1;
    bool wait = false;
    BB_EACH (const struct bb_runner, runner, &pool->runners)
        least = BB_MIN(least, dislike(task, runner));
    BB_EACH (struct bb_pool_slot, slot, &pool->slots) {
        if (dislike(task, slot->runner) > least || slot->runner->resume_ms > now_ms)
            continue;
        wait = wait || is_worth_waiting_for(slot, task);
        if (!slot->task && !slot->link.stopping && (!best || is_better(slot, best, task)))
            best = slot;
    }
    return wait && best && !holds_work_of(best, task) ? NULL : best;
}
