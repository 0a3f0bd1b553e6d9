#include "bisectbot/trial/lineup.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

enum {
    NEARBY_RELEASES = 8 /* how far to look for a release that has the sibling */
};

int bb_lineup_neighbours(struct bb_job *job, const char *commit, const struct bb_published **before,
                         const struct bb_published **after, struct bb_error *err)
{
    *before = *after = NULL;
    for (size_t i = job->published.len; i-- > 0 && !*before;) {
        const struct bb_published *wheel = job->published.items[i];
        bool holds = false, precedes = false;
        if (!wheel->commit)
            continue;
        if (bb_repo_is_ancestor(job->repo, commit, wheel->commit, &holds, err) < 0 ||
            (!holds && bb_repo_is_ancestor(job->repo, wheel->commit, commit, &precedes, err) < 0))
            return -1;
        if (holds)
            *after = wheel;
        else if (precedes)
            *before = wheel;
    }
    return 0;
}

/* The sibling made for a version or, on a day that has none, for the nearest one. */
static int nearest_sibling(struct bb_job *job, const char *sibling, const char *version,
                           const struct bb_release **found, struct bb_error *err)
{
    const char *package = job->config->wheels.package;
    const struct bb_releases *all = &job->listing->usable;
    size_t place = 0;
    *found = NULL;
    if (version && bb_catalog_sibling(job->catalog, sibling, package, version, found, err) < 0)
        return -1;
    while (place < all->len &&
           (!version || bb_version_compare(all->items[place]->version, version) < 0))
        place++;
    for (size_t step = 1; !*found && step <= 2 * (size_t)NEARBY_RELEASES; step++) {
        /* Before, after, before, and so on; an index below 0 wraps and is passed over. */
        size_t at = step % 2 ? place - (step + 1) / 2 : place + step / 2 - 1;
        if (at < all->len && bb_catalog_sibling(job->catalog, sibling, package,
                                                all->items[at]->version, found, err) < 0)
            return -1;
    }
    return 0;
}

static int no_sibling(const struct bb_job *job, const char *sibling, const char *version,
                      struct bb_error *err)
{
    bb_fail_usage(err, "the index has no wheel of %s that goes with %s %s", sibling,
                  bb_job_name(job), version ? version : "from source");
    return bb_error_hint(err, "check wheels.siblings and wheels.index, or give the sibling a "
                              "`repo` and a `build`");
}

int bb_lineup_siblings_of(struct bb_job *job, const char *version, const char **siblings,
                          struct bb_error *err)
{
    struct bb_texts lines = {0};
    BB_EACH (const struct bb_sibling_config, sibling, &job->config->wheels.siblings) {
        const struct bb_release *release = NULL;
        if (nearest_sibling(job, sibling->package, version, &release, err) < 0)
            return -1;
        if (release)
            BB_PUSH(job->arena, &lines,
                    bb_text_format(job->arena, "%s==%s", sibling->package, release->version));
    }
    *siblings = lines.len ? bb_texts_join(job->arena, &lines, "\n") : NULL;
    return 0;
}

bool bb_lineup_has_fixed_sibling(const struct bb_job *job)
{
    BB_EACH (const struct bb_sibling_config, sibling, &job->config->wheels.siblings)
        if (!sibling->repo)
            return true;
    return false;
}

static int named_sibling(struct bb_job *job, const char *siblings, const char *package,
                         const struct bb_release **found, struct bb_error *err)
{
    struct bb_texts lines = bb_text_split(job->arena, siblings, '\n');
    const char *prefix = bb_text_format(job->arena, "%s==", package);
    const struct bb_listing *listing = NULL;
    if (bb_catalog_list(job->catalog, package, &listing, err) < 0)
        return -1;
    BB_EACH (const char *, line, &lines)
        if (bb_text_starts(*line, prefix))
            *found = bb_listing_find(listing, *line + strlen(prefix));
    if (*found && !(*found)->wheel)
        *found = NULL;
    return 0;
}

static struct bb_mirror *sibling_mirror(struct bb_job *job, const struct bb_sibling_config *sibling,
                                        struct bb_error *err)
{
    size_t place = (size_t)(sibling - job->config->wheels.siblings.items);
    while (job->sibling_mirrors.len <= place)
        BB_PUSH(job->arena, &job->sibling_mirrors, NULL);
    struct bb_mirror **mirror = &job->sibling_mirrors.items[place];
    if (!*mirror)
        *mirror = bb_mirror_open(&(struct bb_mirror_options){.loop = job->context->loop,
                                                             .sink = *job->sink,
                                                             .state_dir = job->context->state_dir,
                                                             .url = sibling->repo},
                                 err);
    return *mirror;
}

static int newest_until(struct bb_job *job, struct bb_mirror *mirror, int64_t time,
                        const char **found, struct bb_error *err)
{
    struct bb_commit commit;
    for (*found = bb_mirror_tip(mirror);; *found = commit.parents.items[0]) {
        if (bb_repo_commit(job->arena, bb_mirror_repo(mirror), *found, &commit, err) < 0)
            return -1;
        if (commit.time <= time || !commit.parents.len)
            return 0;
    }
}

/* The commit of the sibling's matching wheel or, without one, its newest at the upstream's time. */
static int choose_source(struct bb_job *job, struct bb_sibling *sibling, const char *upstream,
                         struct bb_error *err)
{
    struct bb_mirror *mirror = sibling_mirror(job, sibling->config, err);
    const struct bb_release_facts *facts = NULL;
    const char **commit = &sibling->source.commit;
    struct bb_commit built;
    if (!mirror ||
        (sibling->release && bb_catalog_inspect(job->catalog, sibling->release, &facts, err) < 0))
        return -1;
    sibling->source.git_dir = bb_repo_path(bb_mirror_repo(mirror));
    sibling->source.url = sibling->config->repo;
    if (facts && facts->info.commit &&
        bb_mirror_resolve(job->arena, mirror, facts->info.commit, commit, err) < 0)
        return -1;
    if (*commit)
        return 0;
    if (bb_repo_commit(job->arena, job->repo, upstream, &built, err) < 0)
        return -1;
    return newest_until(job, mirror, built.time, commit, err);
}

static int add_siblings(struct bb_job *job, const struct bb_candidate *candidate,
                        const char *version, struct bb_lineup *lineup, struct bb_error *err)
{
    BB_EACH (const struct bb_sibling_config, config, &job->config->wheels.siblings) {
        struct bb_sibling sibling = {.config = config};
        if (candidate->siblings &&
            named_sibling(job, candidate->siblings, config->package, &sibling.release, err) < 0)
            return -1;
        if (!sibling.release &&
            nearest_sibling(job, config->package, version, &sibling.release, err) < 0)
            return -1;
        if (config->repo && lineup->build_commit) {
            if (choose_source(job, &sibling,
                              candidate->like ? candidate->like : lineup->build_commit, err) < 0)
                return -1;
        } else if (!sibling.release) {
            return no_sibling(job, config->package, version, err);
        }
        BB_PUSH(job->arena, &lineup->siblings, sibling);
    }
    return 0;
}

static int find_wheel(struct bb_job *job, const char *version, const struct bb_published **wheel,
                      struct bb_error *err)
{
    const struct bb_release *release = job->listing ? bb_listing_find(job->listing, version) : NULL;
    if (!release || !release->wheel)
        return bb_fail(err, "the index has no wheel of %s %s", bb_job_name(job), version);
    return bb_job_locate(job, release, wheel, err);
}

int bb_lineup_make(struct bb_job *job, const struct bb_candidate *candidate,
                   struct bb_lineup *lineup, struct bb_error *err)
{
    const char *beneath = bb_candidate_beneath(candidate);
    enum bb_origin origin = candidate->base ? candidate->base_from : candidate->from;
    const struct bb_published *before = NULL, *after = NULL;
    *lineup = (struct bb_lineup){.version = candidate->version};
    if (origin == BB_FROM_WHEEL) {
        if (find_wheel(job, candidate->version, &lineup->wheel, err) < 0)
            return -1;
        return add_siblings(job, candidate, candidate->version, lineup, err);
    }
    if (origin == BB_FROM_BUILD && !job->config->test.source)
        lineup->build_commit = beneath;
    if (bb_lineup_neighbours(job, candidate->like ? candidate->like : beneath, &before, &after,
                             err) < 0)
        return -1;
    if (before || after)
        lineup->version = (after ? after : before)->release->version;
    lineup->build_part = candidate->like ? bb_text_format(job->arena, "%s as %s", beneath,
                                                          lineup->version ? lineup->version : "")
                                         : beneath;
    /* A build takes the siblings of the wheel before it, even at a commit that has a wheel of its
     * own. Otherwise a fault in the new sibling would first show at that commit, and blame it. */
    return add_siblings(job, candidate, before ? before->release->version : lineup->version, lineup,
                        err);
}

int bb_lineup_describe(struct bb_job *job, const struct bb_candidate *candidate, const char **text,
                       struct bb_error *err)
{
    struct bb_lineup lineup;
    if (bb_lineup_make(job, candidate, &lineup, err) < 0)
        return -1;
    *text = bb_text_format(job->arena, "version %s", lineup.version ? lineup.version : "unknown");
    BB_EACH (const struct bb_sibling, sibling, &lineup.siblings)
        *text = bb_text_format(job->arena, "%s with %s %s", *text, sibling->config->package,
                               sibling->source.commit ? bb_job_short(job, sibling->source.commit)
                                                      : sibling->release->version);
    return 0;
}

int bb_lineup_digest(struct bb_job *job, const struct bb_candidate *candidate, const char **digest,
                     struct bb_error *err)
{
    struct bb_lineup lineup;
    struct bb_releases wheels = {0};
    struct bb_texts hashes = {0};
    *digest = NULL;
    if (bb_lineup_make(job, candidate, &lineup, err) < 0)
        return -1;
    if (lineup.wheel)
        BB_PUSH(job->arena, &wheels, lineup.wheel->release);
    BB_EACH (const struct bb_sibling, sibling, &lineup.siblings)
        if (!sibling->source.commit)
            BB_PUSH(job->arena, &wheels, sibling->release);
    BB_EACH (const struct bb_release *, wheel, &wheels) {
        struct bb_fetched fetched = {.status = BB_FETCH_GONE};
        if (bb_catalog_is_cached(job->catalog, *wheel) &&
            bb_catalog_fetch(job->catalog, *wheel, &fetched, err) < 0)
            return -1;
        if (fetched.status != BB_FETCH_DONE)
            return 0;
        BB_PUSH(job->arena, &hashes, fetched.artifact.sha256);
    }
    struct bb_digest *all = bb_digest_new();
    bb_digest_fields(all, &hashes);
    *digest = bb_digest_finish(all, job->arena);
    return 0;
}
