/* What is known of a range before any trial: cached builds, skipped commits and suspects. */
#include "bisection.h"

#include "bisectbot/trial/runs.h"

#include <string.h>

/* Suspicion of a revert of what the downstream depends on. */
static const double FOLLOWED_REVERT_SCORE = 0.6;

static int mark_built(struct bb_bisection *b, struct bb_range *range, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_texts commits;
    if (bb_store_list_parts(job->arena, job->store, job->build_recipe, &commits, err) < 0)
        return -1;
    for (size_t i = 0; i < commits.len; i++) {
        size_t commit = bb_graph_find(&range->graph, commits.items[i]);
        double seconds = 0;
        bool wanted = commit != BB_NO_COMMIT || b->stored_build_seconds <= 0;
        if (!wanted || !bb_run_is_built(job, commits.items[i], &seconds))
            continue;
        b->stored_build_seconds = seconds;
        if (commit != BB_NO_COMMIT)
            range->graph.commits[commit].built = true;
    }
    return 0;
}

int bb_load_upstream_range(struct bb_bisection *b, const struct bb_point *old,
                           struct bb_range *range, struct bb_error *err)
{
    if (bb_range_load_upstream(&b->job, old, &b->new_end, range, err) < 0)
        return -1;
    BB_EACH (const char *, spec, &b->options->skip)
        if (bb_range_skip(&b->job, range, *spec, err) < 0)
            return -1;
    return mark_built(b, range, err);
}

int bb_find_followed_reverts(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_graph *graph = &b->range.graph;
    struct bb_changes undone = {0};
    BB_VEC(size_t) reverts = {0};
    for (size_t i = 0; job->snapshot.head && i < graph->len; i++) {
        struct bb_commit commit;
        struct bb_changes changes = {0};
        if (bb_repo_commit(job->arena, job->repo, graph->ids[i], &commit, err) < 0)
            return -1;
        bool may_revert =
            strcasestr(commit.subject, "revert") || strcasestr(commit.subject, "back out");
        BB_EACH (const struct bb_undo, undo, &b->range.undos)
            may_revert = may_revert || undo->undone_by == i;
        if (may_revert && !graph->commits[i].outside &&
            bb_history_reverts(job->arena, job->history, commit.id, &changes, err) < 0)
            return -1;
        BB_EACH (const struct bb_change, change, &changes) {
            BB_PUSH(job->arena, &undone, *change);
            BB_PUSH(job->arena, &reverts, i);
        }
    }
    const char **followers = bb_arena_alloc(job->arena, undone.len, sizeof(*followers));
    if (undone.len && bb_companions_followers(job->arena, b->finder, &undone, followers, err) < 0)
        return -1;
    for (size_t i = 0; i < reverts.len; i++)
        if (followers[i])
            BB_PUSH(
                job->arena, &b->followed_reverts,
                (struct bb_followed_revert){.revert = reverts.items[i], .follower = followers[i]});
    return 0;
}

static int rank_range(struct bb_bisection *b, struct bb_range *range, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_failures failures = {0};
    BB_VEC(struct bb_inquiry *) inquiries = {0};
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries) {
        if ((*inquiry)->range == range && bb_inquiry_is_live(*inquiry) &&
            !(*inquiry)->ranking.scores) {
            BB_PUSH(job->arena, &inquiries, *inquiry);
            BB_PUSH(job->arena, &failures, (*inquiry)->failure);
        }
    }
    BB_VEC(struct bb_boost) boosts = {0};
    BB_EACH (const struct bb_followed_revert, followed, &b->followed_reverts) {
        const char *why = bb_text_format(job->arena, "reverts a change that %.7s here depends on",
                                         followed->follower);
        if (range == &b->range)
            BB_PUSH(job->arena, &boosts,
                    (struct bb_boost){followed->revert, FOLLOWED_REVERT_SCORE, why});
    }
    struct bb_ranking *rankings = bb_arena_alloc(job->arena, inquiries.len, sizeof(*rankings));
    struct bb_rank_request request = {
        .loop = job->context->loop,
        .repo = range->repo,
        .graph = &range->graph,
        .failures = failures.items,
        .failure_count = failures.len,
        .boosts = boosts.items,
        .boost_count = boosts.len,
        .find_fix = b->options->find_fix,
        .downstream = &job->snapshot,
    };
    if (!range->upstream)
        request.ignore = job->config->upstream.ignore;
    if (bb_rank(job->arena, &request, rankings, err) < 0)
        return -1;
    for (size_t i = 0; i < inquiries.len; i++)
        inquiries.items[i]->ranking = rankings[i];
    return 0;
}

int bb_rank_inquiries(struct bb_bisection *b, struct bb_error *err)
{
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries)
        if (bb_inquiry_is_live(*inquiry) && !(*inquiry)->ranking.scores &&
            rank_range(b, (*inquiry)->range, err) < 0)
            return -1;
    return 0;
}
