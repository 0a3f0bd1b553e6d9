/* What the indexes say of the packages that the log names. */
#include "bisection.h"

#include "bisectbot/log/judge.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

static int find_missing(struct bb_bisection *b, const char *package, struct bb_error *err)
{
    struct bb_case *facts = &b->facts;
    const struct bb_listing *listing = NULL;
    const char *version = bb_mentions_find(&facts->log.missing, package);
    if (!version || facts->missing.package)
        return 0;
    if (bb_catalog_list(b->job.catalog, package, &listing, err) < 0)
        return -1;
    const struct bb_release *release = bb_listing_find(listing, version);
    if (release && release->delisted)
        release = NULL;
    if (!release && listing->refused_by) {
        bb_fail(err, "cannot tell whether %s %s is published", package, version);
        bb_error_cause(err, "%s refuses to list it (403)", listing->refused_by);
        return bb_error_hint(err, "check that index's credentials, or remove it from wheels.index");
    }
    facts->missing.package = package;
    facts->missing.version = version;
    facts->missing.listed = !release          ? BB_UNLISTED
                            : release->yanked ? BB_LISTED_YANKED
                            : release->wheel  ? BB_LISTED_NOW
                                              : BB_LISTED_FOR_OTHERS;
    BB_EACH (const struct bb_release *, each, &listing->usable)
        if (!facts->missing.nearest || bb_version_compare(facts->missing.nearest, version) < 0)
            facts->missing.nearest = (*each)->version;
    return 0;
}

int bb_log_find_missing(struct bb_bisection *b, struct bb_error *err)
{
    const struct bb_config *config = b->job.config;
    const struct bb_failures *failures = &b->facts.log.failures;
    if (!b->job.upstream->listing || !failures->len || failures->items[0].kind != BB_KIND_RESOLVE)
        return 0;
    if (find_missing(b, config->wheels.package, err) < 0)
        return -1;
    BB_EACH (const struct bb_sibling_config, sibling, &config->wheels.siblings)
        if (find_missing(b, sibling->package, err) < 0)
            return -1;
    return 0;
}

int bb_log_compare(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_case *facts = &b->facts;
    if (!facts->upstream)
        return 0;
    facts->logged_version = bb_mentions_find(&facts->log.versions, facts->upstream);
    if (facts->log.failures.len)
        facts->shadow =
            bb_reading_shadow(job->arena, &facts->log, facts->log.failures.items, facts->upstream);
    if (!facts->bad.published)
        return 0;

    const char *flavour = facts->logged_version ? strchr(facts->logged_version, '+') : NULL;
    if (flavour && !bb_version_commit(job->arena, facts->logged_version) &&
        !bb_text_ends(facts->bad.version, bb_text_lower(job->arena, flavour)))
        bb_note(b, BB_NOTE_OTHER_FLAVOUR, facts->upstream, facts->logged_version,
                facts->bad.version);
    BB_EACH (const struct bb_sibling_config, sibling, &job->config->wheels.siblings) {
        struct bb_project *project =
            bb_project_of(job, (struct bb_component){BB_PACKAGE, sibling->package});
        const char *logged = bb_mentions_find(&facts->log.versions, sibling->package), *needs = "";
        const struct bb_release *release = NULL;
        enum bb_fit fit = BB_FIT_UNSTATED;
        if (logged && bb_project_find_release(project, logged, NULL, &release, err) < 0)
            return -1;
        if (!release || !release->wheel)
            continue;
        if (bb_catalog_fit(job->catalog, release, facts->upstream, facts->bad.version, &fit, &needs,
                           err) < 0)
            return -1;
        BB_PUSH(job->arena, &facts->logged_siblings,
                (struct bb_mention){project->package, release->version});
        if (fit == BB_FIT_REJECTS) {
            facts->misfit = project->package;
            facts->misfit_needs = needs;
        }
    }
    return 0;
}
