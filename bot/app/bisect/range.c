#include "range.h"

#include "bisectbot/wheel/version.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    DAY_S = 86400,
    /* A nightly is cut from a branch that can lag behind its date. */
    NIGHTLY_LAG_DAYS = 7,
    WHEEL_FAULTS_MAX = 3, /* more mean that the index is down, and builds are no remedy for that */
    ASSUMED_BYTES_PER_S = 20 << 20,
};

struct window {
    const char *old_version, *new_version;
    int first_date, last_date;
};

int bb_range_date(struct bb_job *job, const char *id, int64_t days_later, int *date,
                  struct bb_error *err)
{
    struct bb_commit commit;
    struct tm parts = {0};
    if (bb_repo_commit(job->arena, job->repo, id, &commit, err) < 0)
        return -1;
    time_t when = (time_t)(commit.time + days_later * DAY_S);
    gmtime_r(&when, &parts);
    *date = (parts.tm_year + 1900) * 10000 + (parts.tm_mon + 1) * 100 + parts.tm_mday;
    return 0;
}

/* Reading a wheel's commit costs requests, so only those that can be in the range are read. */
static int may_be_inside(struct bb_job *job, const struct bb_range *range,
                         const struct window *window, const struct bb_release *release,
                         bool *inside, struct bb_error *err)
{
    const char *tagged = NULL;
    *inside =
        (!window->old_version || bb_version_compare(release->version, window->old_version) >= 0) &&
        (!window->new_version || bb_version_compare(release->version, window->new_version) <= 0);
    if (release->date)
        *inside = *inside && (window->old_version || release->date >= window->first_date) &&
                  (window->new_version || release->date <= window->last_date);
    else if (*inside && bb_repo_release(job->arena, job->repo, job->config->upstream.tag,
                                        release->version, &tagged, err) < 0)
        return -1;
    if (tagged)
        *inside = bb_graph_find(&range->graph, tagged) != BB_NO_COMMIT;
    return 0;
}

static int place_wheel(struct bb_job *job, struct bb_range *range, const struct bb_release *release,
                       bool is_end, struct bb_error *err)
{
    const struct bb_published *wheel = NULL;
    if (bb_job_locate(job, release, &wheel, err) < 0)
        return -1;
    size_t commit = bb_graph_find(&range->graph, wheel->commit);
    if (commit == BB_NO_COMMIT || !bb_job_uses_wheels(job))
        return 0;
    range->wheel_count += !range->releases[commit];
    /* Several nightlies can come from one commit. The first stands for all but an end's own. */
    if (is_end || !range->releases[commit])
        range->releases[commit] = release;
    range->graph.commits[commit].published = true;
    range->download_seconds = (double)wheel->size_bytes / ASSUMED_BYTES_PER_S;
    return 0;
}

static int place_wheels(struct bb_job *job, const struct bb_point *old,
                        const struct bb_point *new_end, struct bb_range *range,
                        struct bb_error *err)
{
    struct window window = {.old_version = old->end.version, .new_version = new_end->end.version};
    size_t faults = 0;
    if (bb_range_date(job, old->end.commit, -1, &window.first_date, err) < 0 ||
        bb_range_date(job, new_end->end.commit, NIGHTLY_LAG_DAYS, &window.last_date, err) < 0)
        return -1;
    BB_EACH (const struct bb_release *, release, &job->listing->usable) {
        bool inside = false;
        if (may_be_inside(job, range, &window, *release, &inside, err) < 0)
            return -1;
        if (!inside || place_wheel(job, range, *release, false, err) == 0)
            continue;
        if (err->kind == BB_ERROR_CANCELLED || ++faults == WHEEL_FAULTS_MAX)
            return -1;
        bb_warn(job->sink, "going on without %s: %s", (*release)->version,
                bb_error_line(job->arena, err));
    }
    if (old->release && place_wheel(job, range, old->release, true, err) < 0)
        return -1;
    return new_end->release ? place_wheel(job, range, new_end->release, true, err) : 0;
}

static int load_graph(struct bb_job *job, const struct bb_graph_options *options,
                      struct bb_range *range, struct bb_error *err)
{
    struct bb_graph *graph = &range->graph;
    if (bb_graph_load(job->arena, range->repo, options, graph, err) < 0)
        return -1;
    range->releases = bb_arena_alloc(job->arena, graph->len, sizeof(const struct bb_release *));
    struct bb_texts ids = {.items = graph->ids, .len = graph->len};
    if (bb_history_pair(job->arena, range->history, &ids, &range->undos, err) < 0)
        return -1;
    BB_EACH (const struct bb_undo, undo, &range->undos)
        graph->commits[undo->commit].undone_by = undo->undone_by;
    return 0;
}

int bb_range_load_upstream(struct bb_job *job, const struct bb_point *old,
                           const struct bb_point *new_end, struct bb_range *range,
                           struct bb_error *err)
{
    struct bb_graph_options options = {.good = old->end.commit,
                                       .bad = new_end->end.commit,
                                       .ignore = job->config->upstream.ignore,
                                       .overlay = job->config->build.overlay};
    *range = (struct bb_range){.repo = job->repo, .history = job->history};
    if (load_graph(job, &options, range, err) < 0)
        return -1;
    return job->catalog ? place_wheels(job, old, new_end, range, err) : 0;
}

int bb_range_load_downstream(struct bb_job *job, const char *old, const char *github,
                             const struct bb_candidate *upstream, struct bb_range *range,
                             struct bb_error *err)
{
    const struct bb_snapshot *snapshot = &job->snapshot;
    struct bb_repo *checkout = NULL;
    struct bb_graph_options options = {
        .good = old, .bad = snapshot->head, .prefix = snapshot->prefix};
    *range = (struct bb_range){.repo = snapshot->repo, .upstream = upstream};
    if (bb_snapshot_need_range(snapshot, old, err) < 0)
        return -1;
    if (!github && bb_repo_open_checkout(job->context->dir, &checkout, err) < 0)
        return -1;
    if (checkout)
        github = bb_repo_slug(job->arena, checkout);
    bb_repo_free(checkout);
    range->history = bb_history_new(snapshot->repo, snapshot->head, github);
    return load_graph(job, &options, range, err);
}

static int resolve_skipped(struct bb_job *job, const char *ref, const char **commit,
                           struct bb_error *err)
{
    const struct bb_release *release = job->listing ? bb_listing_find(job->listing, ref) : NULL;
    const struct bb_published *wheel = NULL;
    if (release ? bb_job_locate(job, release, &wheel, err) < 0
                : bb_mirror_resolve(job->arena, job->mirror, ref, commit, err) < 0)
        return -1;
    if (wheel)
        *commit = wheel->commit;
    if (*commit)
        return bb_mirror_nightly_source(job->arena, job->mirror, *commit, commit, err);
    bb_fail_usage(err, "cannot skip '%s': the upstream has no such commit, tag or version", ref);
    return bb_error_hint(err, "--skip takes REF or A..B, which is what follows A, up to B");
}

int bb_range_skip(struct bb_job *job, struct bb_range *range, const char *spec,
                  struct bb_error *err)
{
    const char *dots = strstr(spec, ".."), *first = NULL, *last = NULL;
    struct bb_graph part = {.len = 1, .ids = &last, .commits = &(struct bb_search_commit){0}};
    if (resolve_skipped(job, dots ? dots + 2 : spec, &last, err) < 0)
        return -1;
    if (dots &&
        (resolve_skipped(job, bb_text_slice(job->arena, spec, (size_t)(dots - spec)), &first, err) <
             0 ||
         bb_graph_load(job->arena, job->repo,
                       &(struct bb_graph_options){.good = first, .bad = last}, &part, err) < 0))
        return -1;
    for (size_t i = 0; i < part.len; i++) {
        size_t commit = bb_graph_find(&range->graph, part.ids[i]);
        if (commit != BB_NO_COMMIT && !part.commits[i].outside)
            range->graph.commits[commit].skipped = true;
    }
    return 0;
}

const bool *bb_range_descendants(struct bb_arena *arena, const struct bb_range *range,
                                 size_t commit)
{
    bool *descends = bb_arena_alloc(arena, range->graph.len, sizeof(*descends));
    descends[commit] = true;
    for (size_t i = commit + 1; i < range->graph.len; i++)
        for (size_t k = 0; k < range->graph.commits[i].parent_count; k++)
            descends[i] = descends[i] || descends[range->graph.commits[i].parents[k]];
    return descends;
}

struct bb_candidate bb_range_candidate(const struct bb_range *range, const struct bb_probe *probe)
{
    const struct bb_graph *graph = &range->graph;
    struct bb_candidate candidate = {.commit = graph->ids[probe->commit], .from = probe->from};
    if (range->upstream) {
        candidate = *range->upstream;
        candidate.downstream = graph->ids[probe->commit];
    } else if (probe->from == BB_FROM_WHEEL) {
        candidate.version = range->releases[probe->commit]->version;
    } else if (probe->from == BB_FROM_OVERLAY) {
        candidate.base = graph->ids[probe->base];
        candidate.base_from = probe->base_from;
        candidate.mixed =
            graph->commits[probe->base].binary != graph->commits[probe->commit].binary;
        if (probe->base_from == BB_FROM_WHEEL)
            candidate.version = range->releases[probe->base]->version;
    }
    return candidate;
}

bool bb_range_probe(const struct bb_range *range, const struct bb_candidate *candidate,
                    struct bb_probe *probe)
{
    const struct bb_graph *graph = &range->graph;
    if (range->upstream) {
        *probe = (struct bb_probe){.commit = bb_graph_find(graph, candidate->downstream),
                                   .from = BB_FROM_SOURCE};
        return probe->commit != BB_NO_COMMIT &&
               bb_text_equal(candidate->commit, range->upstream->commit);
    }
    *probe = (struct bb_probe){.commit = bb_graph_find(graph, candidate->commit),
                               .from = candidate->from,
                               .base = bb_graph_find(graph, candidate->base),
                               .base_from = candidate->base_from};
    size_t beneath = candidate->base ? probe->base : probe->commit;
    if (candidate->downstream || candidate->like || probe->commit == BB_NO_COMMIT ||
        beneath == BB_NO_COMMIT)
        return false;
    /* A published wheel speaks for its commit only beside its own siblings. */
    return !candidate->version ||
           (!candidate->siblings && range->releases[beneath] &&
            bb_text_equal(range->releases[beneath]->version, candidate->version));
}
