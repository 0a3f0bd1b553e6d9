/* The downstream's last commit that passed, and whether it had the tests that now fail. */
#include "bisection.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/program.h"

/* Whether the downstream at `commit` holds the name of none of the failing tests. */
static int tests_are_new(struct bb_job *job, const struct bb_failure *failure, const char *commit,
                         bool *are_new, struct bb_error *err)
{
    struct bb_git_call call = {.git_dir = bb_repo_path(job->snapshot.repo)};
    struct bb_capture then = {0}, now = {0};
    *are_new = failure->tests.len > 0;
    for (size_t i = 0; *are_new && i < failure->tests.len; i++) {
        const char *name =
            bb_regex_capture(job->arena, "(\\w+)(?:\\[.*\\])?$", failure->tests.items[i]);
        const char *trees[] = {commit, job->snapshot.commit};
        struct bb_capture *captures[] = {&then, &now};
        for (size_t k = 0; name && k < BB_COUNT(trees); k++) {
            call.args = BB_TEXTS("grep", "-q", "-I", "-w", "-F", "-e", name, trees[k]);
            struct bb_command command = bb_git_command(job->arena, &call);
            if (bb_process_run(job->arena, job->context->loop, &command, NULL, captures[k], err) <
                0)
                return -1;
        }
        /* A generated name stands in neither tree, and so says nothing. */
        *are_new = name && then.status.code == 1 && now.status.code == 0;
    }
    return 0;
}

/* The commit that set the pin which HEAD has. It is the likeliest to have passed. */
static int find_pin_commit(struct bb_job *job, const char **found, struct bb_error *err)
{
    struct bb_pin previous = {0};
    struct bb_commit each = {0};
    const char *held_at = NULL;
    if (bb_pins_previous(job->arena, job->context, "HEAD", &previous, &held_at, err) < 0)
        return -1;
    for (*found = job->snapshot.head;; *found = each.parents.items[0]) {
        struct bb_pin pin = {0};
        if (bb_repo_commit(job->arena, job->snapshot.repo, *found, &each, err) < 0)
            return -1;
        if (!each.parents.len || bb_text_equal(each.parents.items[0], held_at))
            return 0;
        if (!held_at &&
            bb_pins_read(job->arena, job->context, each.parents.items[0], &pin, err) < 0)
            return -1;
        if (!held_at && !bb_pin_name(&pin))
            return 0;
    }
}

int bb_last_green_find(struct bb_bisection *b, const struct bb_failure *failure,
                       struct bb_answer *answer, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const char *ref = b->last_green ? b->last_green : b->pin_held_at;
    if (!ref && job->snapshot.has_history && bb_pin_name(&job->pin) && b->good_is_pinned &&
        find_pin_commit(job, &ref, err) < 0)
        return -1;
    if (!ref)
        return 0;
    if (bb_snapshot_import(job->arena, &job->snapshot_options, &job->snapshot, ref,
                           &answer->last_green, err) < 0)
        return -1;
    return tests_are_new(job, failure, answer->last_green, &answer->tests_are_new, err);
}
