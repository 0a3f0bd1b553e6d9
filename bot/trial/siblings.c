/* Which wheels or commits of the siblings go with a revision of the upstream. */
#include "inputs.h"

#include "bisectbot/wheel/version.h"

enum {
    NEARBY_RELEASES = 8 /* how far to look for a release that has the sibling */
};

/* On a day that has no sibling, that of the nearest day. */
static int nearest_release(struct bb_job *job, const char *sibling, const char *version,
                           const struct bb_release **found, struct bb_error *err)
{
    const struct bb_releases *all = &job->upstream->listing->usable;
    size_t place = 0;
    while (place < all->len &&
           (!version || bb_version_compare(all->items[place]->version, version) < 0))
        place++;
    for (size_t step = 1; !*found && step <= 2 * (size_t)NEARBY_RELEASES; step++) {
        /* Before, after, before, and so on; an index below 0 wraps and is passed over. */
        size_t at = step % 2 ? place - (step + 1) / 2 : place + step / 2 - 1;
        if (at < all->len && bb_catalog_sibling(job->catalog, sibling, job->upstream->package,
                                                all->items[at]->version, found, err) < 0)
            return -1;
    }
    return 0;
}

/* The commit of the sibling's matching wheel or, without one, its newest at the upstream's time. */
static int choose_commit(struct bb_job *job, const char *upstream, struct bb_input *sibling,
                         struct bb_error *err)
{
    struct bb_project *project = sibling->project;
    const struct bb_published *published = NULL;
    struct bb_commit built, commit;
    if (bb_project_connect(project, err) < 0 ||
        (sibling->release && bb_project_locate(project, sibling->release, &published, err) < 0))
        return -1;
    sibling->commit = published ? published->commit : NULL;
    if (sibling->commit)
        return 0;
    if (bb_repo_commit(job->arena, job->upstream->repo, upstream, &built, err) < 0)
        return -1;
    for (sibling->commit = bb_mirror_tip(project->mirror);;
         sibling->commit = commit.parents.items[0]) {
        if (bb_repo_commit(job->arena, project->repo, sibling->commit, &commit, err) < 0)
            return -1;
        if (commit.time <= built.time || !commit.parents.len)
            return 0;
    }
}

int bb_inputs_add_siblings(struct bb_job *job, struct bb_trial *trial, const char *version,
                           struct bb_inputs *inputs, struct bb_error *err)
{
    const struct bb_revision *upstream =
        bb_candidate_find(&trial->candidate, job->upstream->component);
    BB_EACH (const struct bb_sibling_config, config, &job->config->wheels.siblings) {
        struct bb_input sibling = {
            .project = bb_project_of(job, (struct bb_component){BB_PACKAGE, config->package})};
        const char *name = sibling.project->package;
        if (bb_candidate_find(&trial->candidate, sibling.project->component))
            continue;
        if (version && bb_catalog_sibling(job->catalog, name, job->upstream->package, version,
                                          &sibling.release, err) < 0)
            return -1;
        if (!sibling.release)
            trial->missing_sibling = name;
        if (nearest_release(job, name, version, &sibling.release, err) < 0)
            return -1;
        sibling.version = sibling.release ? sibling.release->version : NULL;
        if (config->repo && inputs->upstream.build_commit) {
            if (choose_commit(job, upstream->like ? upstream->like : bb_revision_beneath(upstream),
                              &sibling, err) < 0)
                return -1;
            sibling.release = NULL;
            sibling.build_name = sibling.build_commit = sibling.commit;
        } else if (!sibling.release) {
            bb_fail_usage(err, "the index has no wheel of %s that goes with %s %s", config->package,
                          job->upstream->package, version ? version : "from source");
            return bb_error_hint(err, "check wheels.siblings and wheels.index, or give the sibling "
                                      "a `repo` and a `build`");
        }
        BB_PUSH(job->arena, &inputs->packages, sibling);
        BB_PUSH(job->arena, &trial->siblings,
                (struct bb_mention){name, sibling.commit ? sibling.commit : sibling.version});
    }
    return 0;
}
