/* The facts from git and the indexes that a diagnosis asks for. */
#include "bisection.h"

#include "bisectbot/app/rank.h"
#include "bisectbot/os/blobs.h"

#include <string.h>

/* Suspicion of a revert of what the downstream depends on. */
static const double FOLLOWED_REVERT_SCORE = 0.6;

static struct bb_answer *add_answer(struct bb_bisection *b, const struct bb_question *question)
{
    struct bb_case *facts = &b->facts;
    struct bb_answer *answer = BB_NEW(b->job.arena, struct bb_answer);
    *bb_map_insert(b->job.arena, &facts->answered, question->key, strlen(question->key)) =
        facts->answers.len;
    BB_PUSH(b->job.arena, &facts->answers, answer);
    return answer;
}

static bool is_answered(const struct bb_bisection *b, const struct bb_question *question)
{
    return bb_map_find(&b->facts.answered, question->key, strlen(question->key));
}

static struct bb_rank_trace trace_of(struct bb_job *job, const struct bb_axis *axis,
                                     const struct bb_trial *trial)
{
    if (!trial || !trial->result.trace || !bb_blob_verify(job->blobs_dir, trial->result.trace))
        return (struct bb_rank_trace){0};
    return (struct bb_rank_trace){bb_blob_path(job->arena, job->blobs_dir, trial->result.trace),
                                  bb_candidate_find(&trial->candidate, axis->component)->commit};
}

/* One pass over the diffs serves all the plan's failures that ask about this axis. */
static int rank(struct bb_bisection *b, const struct bb_plan *plan, const struct bb_question *first,
                struct bb_answer *first_answer, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_range *range = (const struct bb_range *)first->axis;
    struct bb_failures failures = {0};
    BB_VEC(struct bb_answer *) answers = {0};
    BB_VEC(struct bb_boost) boosts = {0};
    BB_EACH (const struct bb_question, question, &plan->questions) {
        bool alike = question->kind == BB_ASK_RANKING && question->axis == first->axis &&
                     question->find_fix == first->find_fix &&
                     question->failing_trace == first->failing_trace &&
                     question->passing_trace == first->passing_trace;
        if (question != first && (!alike || is_answered(b, question)))
            continue;
        BB_PUSH(job->arena, &failures, *question->failure);
        struct bb_answer *answer = question == first ? first_answer : add_answer(b, question);
        BB_PUSH(job->arena, &answers, answer);
    }
    for (size_t i = 0; i < range->axis.len; i++)
        if (range->axis.followed_by[i])
            BB_PUSH(job->arena, &boosts,
                    (struct bb_boost){i, FOLLOWED_REVERT_SCORE,
                                      bb_text_format(job->arena,
                                                     "reverts a change that %.7s here depends on",
                                                     range->axis.followed_by[i])});
    struct bb_ranking *rankings = bb_arena_alloc(job->arena, answers.len, sizeof(*rankings));
    struct bb_rank_request request = {
        .loop = job->context->loop,
        .repo = range->project->repo,
        .graph = &range->graph,
        .ignore = range->project->source.ignore,
        .failures = failures.items,
        .failure_count = failures.len,
        .boosts = boosts.items,
        .boost_count = boosts.len,
        .find_fix = first->find_fix,
        .downstream = &job->snapshot,
        .failing = trace_of(job, first->axis, first->failing_trace),
        .passing = trace_of(job, first->axis, first->passing_trace),
    };
    if (bb_rank(job->arena, &request, rankings, err) < 0)
        return -1;
    for (size_t i = 0; i < answers.len; i++) {
        BB_EACH (struct bb_suspect, suspect, &rankings[i].suspects)
            if (bb_history_change(job->arena, range->project->history, suspect->change.commit,
                                  &suspect->change, err) < 0)
                return -1;
        *answers.items[i] =
            (struct bb_answer){.scores = rankings[i].scores, .suspects = rankings[i].suspects};
    }
    return 0;
}

static int describe_change(struct bb_bisection *b, const struct bb_question *question,
                           struct bb_answer *answer, struct bb_error *err)
{
    const struct bb_range *range = (const struct bb_range *)question->axis;
    struct bb_history *history = range->project->history;
    size_t commit = bb_graph_find(&range->graph, question->commit),
           merge = bb_graph_merged_by(&range->graph, commit);
    if (bb_history_change(b->job.arena, history, range->graph.ids[commit], &answer->change, err) <
        0)
        return -1;
    return merge == BB_NO_COMMIT ? 0
                                 : bb_history_change(b->job.arena, history, range->graph.ids[merge],
                                                     &answer->merged_by, err);
}

static int read_history(struct bb_bisection *b, const struct bb_question *question,
                        struct bb_answer *answer, struct bb_error *err)
{
    struct bb_arena *arena = b->job.arena;
    struct bb_history *history = b->job.upstream->history;
    const char *commit = bb_text_copy(arena, question->commit);
    struct bb_changes upstream = {0};
    struct bb_change culprit;
    if (bb_history_change(arena, history, commit, &culprit, err) < 0 ||
        bb_history_reverts(arena, history, commit, &answer->reverts, err) < 0 ||
        bb_history_fixes(arena, history, commit, b->facts.bad.commit, &answer->fixes, err) < 0)
        return -1;
    BB_EACH (const struct bb_change, change, &answer->reverts)
        BB_PUSH(arena, &upstream, *change);
    BB_PUSH(arena, &upstream, culprit);
    /* Whoever last touched the failing lines is a lead only when something was taken back. */
    return bb_companions_find(arena, b->finder, &upstream,
                              answer->reverts.len ? question->failure : NULL, &answer->companions,
                              err);
}

static int read_wheels(struct bb_bisection *b, const struct bb_question *question,
                       struct bb_answer *answer, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_project *project = bb_project_of(job, question->component);
    const struct bb_end *ends[] = {&question->from, &question->to};
    for (size_t i = 0; i < BB_COUNT(ends); i++) {
        const struct bb_release *release = NULL;
        const struct bb_metadata *metadata = NULL;
        struct bb_fetched fetched = {.status = BB_FETCH_GONE};
        if (bb_project_find_release(project, ends[i]->version, ends[i]->commit, &release, err) < 0)
            return -1;
        if (!release || !release->wheel)
            continue;
        if (bb_catalog_metadata(job->catalog, release, &metadata, err) < 0 ||
            (project == job->upstream &&
             bb_catalog_fetch(job->catalog, release, &fetched, err) < 0))
            return -1;
        answer->repo_url = metadata->repository ? metadata->repository : answer->repo_url;
        int abi = fetched.status == BB_FETCH_DONE
                      ? bb_wheel_cxx11_abi(
                            bb_blob_path(job->arena, job->blobs_dir, fetched.artifact.sha256))
                      : -1;
        answer->abi[i] = abi < 0 ? NULL : abi ? "1" : "0";
    }
    return 0;
}

static int answer_one(struct bb_bisection *b, const struct bb_plan *plan,
                      const struct bb_question *question, struct bb_error *err)
{
    struct bb_answer *answer = add_answer(b, question);
    switch (question->kind) {
    case BB_ASK_COMMITS:
        return bb_axis_of_commits(b, question, &answer->axis, err);
    case BB_ASK_RELEASES:
        return bb_axis_of_releases(b, question, &answer->axis, err);
    case BB_ASK_EARLIER:
        return bb_axis_of_earlier(b, question, &answer->axis, err);
    case BB_ASK_INSIDE:
        return bb_axis_of_submodule(b, question, &answer->axis, err);
    case BB_ASK_RANKING:
        return rank(b, plan, question, answer, err);
    case BB_ASK_CHANGE:
        return describe_change(b, question, answer, err);
    case BB_ASK_HISTORY:
        return read_history(b, question, answer, err);
    case BB_ASK_LAST_GREEN:
        return bb_last_green_find(b, question->failure, answer, err);
    case BB_ASK_WHEELS:
        break;
    }
    return read_wheels(b, question, answer, err);
}

int bb_answer_questions(struct bb_bisection *b, const struct bb_plan *plan, struct bb_error *err)
{
    BB_EACH (const struct bb_question, question, &plan->questions) {
        if (is_answered(b, question) || answer_one(b, plan, question, err) == 0)
            continue;
        if (!question->optional || err->kind == BB_ERROR_CANCELLED)
            return -1;
        bb_note(b, BB_NOTE_STEP_SKIPPED, bb_error_line(b->job.arena, err));
    }
    return 0;
}
