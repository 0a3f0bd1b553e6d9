/* A project's published releases: in a row of their own, or placed among its commits. */
#include "bisection.h"

#include "bisectbot/wheel/version.h"

#include <time.h>

enum {
    DAY_S = 86400,
    NIGHTLY_LAG_DAYS = 7, /* a nightly is cut from a branch that can lag behind its date */
    WHEEL_FAULTS_MAX = 3, /* more mean that the index is down, and builds are no remedy for that */
    ASSUMED_BYTES_PER_S = 20 << 20,
};

static bool is_between(const char *version, const char *from, const char *to)
{
    return (!from || bb_version_compare(version, from) > 0) &&
           (!to || bb_version_compare(version, to) < 0);
}

bool bb_release_lies_between(const struct bb_release *release, const char *from, const char *to)
{
    bool final_ends =
        !(from && bb_version_is_prerelease(from)) && !(to && bb_version_is_prerelease(to));
    return is_between(release->version, from, to) &&
           (!final_ends || release->date || !bb_version_is_prerelease(release->version));
}

/* What the upstream's wheel in `rest` requires of the package, or "". */
static int find_specifiers(struct bb_job *job, const struct bb_question *question,
                           const char **specifiers, struct bb_error *err)
{
    const struct bb_revision *upstream =
        question->rest ? bb_candidate_find(question->rest, job->upstream->component) : NULL;
    const struct bb_release *release = NULL;
    enum bb_fit fit;
    *specifiers = "";
    if (!upstream || !upstream->version || question->component.kind != BB_PACKAGE)
        return 0;
    if (bb_project_find_release(job->upstream, upstream->version, NULL, &release, err) < 0)
        return -1;
    return release && release->wheel
               ? bb_catalog_fit(job->catalog, release, question->component.name,
                                question->from.version, &fit, specifiers, err)
               : 0;
}

int bb_axis_of_releases(struct bb_bisection *b, const struct bb_question *question,
                        const struct bb_axis **axis, struct bb_error *err)
{
    struct bb_arena *arena = b->job.arena;
    struct bb_project *project = bb_project_of(&b->job, question->component);
    const char *from = question->from.version, *to = question->to.version, *specifiers = "";
    struct bb_texts versions = {0};
    *axis = NULL;
    if (bb_project_list(project, err) < 0 ||
        find_specifiers(&b->job, question, &specifiers, err) < 0)
        return -1;
    if (!project->listing || !bb_project_uses_wheels(project) || bb_text_equal(from, to))
        return 0;
    /* A package that follows the upstream is tried beside a wheel that asks for another version. */
    if (to && !bb_version_matches(to, specifiers))
        specifiers = "";
    const struct bb_releases *usable = &project->listing->usable;
    bool descends = to && bb_version_compare(to, from) < 0;
    BB_PUSH(arena, &versions, bb_text_copy(arena, from));
    for (size_t i = 0; i < usable->len; i++) {
        const struct bb_release *release = usable->items[descends ? usable->len - 1 - i : i];
        if (bb_release_lies_between(release, descends ? to : from, descends ? from : to) &&
            bb_version_matches(release->version, specifiers))
            BB_PUSH(arena, &versions, release->version);
    }
    if (to)
        BB_PUSH(arena, &versions, bb_text_copy(arena, to));

    struct bb_range *range = BB_NEW(arena, struct bb_range);
    range->project = project;
    range->axis = bb_axis_of_versions(arena, project->component, &versions);
    range->axis.descends = descends;
    *axis = &range->axis;
    return 0;
}

/* The YYYYMMDD that lies some days after a commit. */
static int date_after(struct bb_project *project, const char *id, int64_t days, int *date,
                      struct bb_error *err)
{
    struct bb_commit commit;
    struct tm parts = {0};
    if (bb_repo_commit(project->job->arena, project->repo, id, &commit, err) < 0)
        return -1;
    time_t when = (time_t)(commit.time + days * DAY_S);
    gmtime_r(&when, &parts);
    *date = (parts.tm_year + 1900) * 10000 + (parts.tm_mon + 1) * 100 + parts.tm_mday;
    return 0;
}

/* Sets `*commit` to the wheel's place in the range, or to BB_NO_COMMIT. */
static int place_wheel(struct bb_range *range, const struct bb_release *release, bool is_end,
                       size_t *commit, struct bb_error *err)
{
    struct bb_project *project = range->project;
    struct bb_axis *axis = &range->axis;
    const struct bb_published *wheel = NULL;
    const char *tagged = NULL;
    *commit = BB_NO_COMMIT;
    /* Reading a wheel's commit costs requests, which a tag outside the range spares. */
    if (!is_end && !release->date &&
        bb_repo_release(project->job->arena, project->repo, project->source.tag, release->version,
                        &tagged, err) < 0)
        return -1;
    if (tagged && bb_graph_find(&range->graph, tagged) == BB_NO_COMMIT)
        return 0;
    if (bb_project_locate(project, release, &wheel, err) < 0)
        return -1;
    *commit = bb_graph_find(&range->graph, wheel->commit);
    if (*commit == BB_NO_COMMIT || !bb_project_uses_wheels(project))
        return 0;
    axis->wheel_count += !axis->versions[*commit];
    /* Several nightlies can come from one commit. The first stands for all but an end's own. */
    if (is_end || !axis->versions[*commit])
        axis->versions[*commit] = release->version;
    axis->commits[*commit].published = true;
    axis->download_seconds = (double)wheel->size_bytes / ASSUMED_BYTES_PER_S;
    return 0;
}

int bb_range_place_wheels(struct bb_range *range, const struct bb_end *from,
                          const struct bb_end *to, struct bb_error *err)
{
    struct bb_project *project = range->project;
    const struct bb_end *ends[] = {from, to};
    int first_date = 0, last_date = 0;
    size_t faults = 0, commit = BB_NO_COMMIT;
    if (!project->listing)
        return 0;
    if (date_after(project, from->commit, -1, &first_date, err) < 0 ||
        date_after(project, to->commit, NIGHTLY_LAG_DAYS, &last_date, err) < 0)
        return -1;
    BB_EACH (const struct bb_release *, each, &project->listing->usable) {
        const struct bb_release *release = *each;
        bool in_time = (from->version || release->date >= first_date) &&
                       (to->version || release->date <= last_date);
        if (!is_between(release->version, from->version, to->version) ||
            (release->date && !in_time))
            continue;
        if (place_wheel(range, release, false, &commit, err) == 0) {
            range->axis.branch_releases +=
                commit == BB_NO_COMMIT && !release->date && from->version &&
                !bb_version_date(from->version) &&
                bb_release_lies_between(release, from->version, to->version);
            continue;
        }
        if (err->kind == BB_ERROR_CANCELLED || ++faults == WHEEL_FAULTS_MAX)
            return -1;
        bb_warn(project->job->sink, "going on without %s: %s", release->version,
                bb_error_line(project->job->arena, err));
    }
    for (size_t i = 0; i < BB_COUNT(ends); i++) {
        const struct bb_release *release = NULL;
        if (ends[i]->version &&
            bb_project_find_release(project, ends[i]->version, ends[i]->commit, &release, err) < 0)
            return -1;
        if (release && release->wheel && place_wheel(range, release, true, &commit, err) < 0)
            return -1;
    }
    return 0;
}
