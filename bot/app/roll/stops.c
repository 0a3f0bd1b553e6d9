#include "stops.h"

#include "bisectbot/git/program.h"
#include "bisectbot/wheel/version.h"

#include <stdlib.h>
#include <string.h>

enum {
    EXPIRY_MARGIN = 7, /* nightlies */
    OBJECTIONS_SHOWN = 3,
};

#define NOTE(route, ...)                                                                           \
    bb_texts_add((route)->job->arena, (route)->notes,                                              \
                 bb_text_format((route)->job->arena, __VA_ARGS__))

/* The version in a tag of the form that upstream.tag gives, or NULL. */
static const char *version_of_tag(const struct bb_job *job, const char *tag)
{
    const char *form = job->config->upstream.tag;
    const char *hole = form ? strstr(form, "{version}") : NULL;
    tag += bb_text_starts(tag, "tags/") ? strlen("tags/") : 0;
    size_t before = hole ? (size_t)(hole - form) : *tag == 'v';
    const char *after = hole ? hole + strlen("{version}") : "";
    if (strlen(tag) <= before + strlen(after) || (hole && strncmp(tag, form, before) != 0) ||
        !bb_text_ends(tag, after))
        return NULL;
    const char *version =
        bb_text_slice(job->arena, tag + before, strlen(tag) - before - strlen(after));
    return strchr(version, '.') && bb_version_valid(version) ? version : NULL;
}

static int resolve_commit(struct bb_job *job, const char *ref, const char **commit,
                          struct bb_error *err)
{
    if (!job->upstream->mirror)
        return 0;
    if (bb_mirror_resolve(job->arena, job->upstream->mirror, ref, commit, err) < 0)
        return -1;
    return *commit
               ? bb_mirror_nightly_source(job->arena, job->upstream->mirror, *commit, commit, err)
               : 0;
}

static int locate_version(struct bb_job *job, const char *version, struct bb_pin_target *place,
                          struct bb_error *err)
{
    const struct bb_release *release =
        job->upstream->listing ? bb_listing_find(job->upstream->listing, version) : NULL;
    const struct bb_published *published = NULL;
    *place = (struct bb_pin_target){.version = release ? release->version : version};
    if (!job->upstream->repo)
        return 0;
    if (release && bb_project_locate(job->upstream, release, &published, err) < 0)
        return -1;
    if (!published || !published->commit)
        return bb_repo_release(job->arena, job->upstream->repo, job->config->upstream.tag, version,
                               &place->commit, err);
    place->commit = published->commit;
    place->wheel_commit = published->wheel_commit;
    return 0;
}

static int locate_pin(struct bb_route *route, const struct bb_pin *pin, struct bb_error *err)
{
    struct bb_job *job = route->job;
    const char *ref = pin->values.commit ? pin->values.commit : pin->values.ref;
    const char *version = pin->values.version;
    struct bb_pin_target place = {0};
    if (!version && pin->values.ref)
        version = version_of_tag(job, pin->values.ref);
    if ((version && locate_version(job, version, &place, err) < 0) ||
        (ref && resolve_commit(job, ref, &route->from.commit, err) < 0))
        return -1;
    if (place.commit && pin->values.commit && !bb_text_equal(place.commit, route->from.commit))
        NOTE(route, "%s held %.10s, but %s was built from %.10s", pin->commit_file,
             pin->values.commit, version, place.wheel_commit ? place.wheel_commit : place.commit);
    route->from.version = version;
    if (place.commit)
        route->from.commit = place.commit;
    /* A nightly that has left the index may still be named by the commit beside it. */
    route->pinned = place.commit || !route->from.commit ? bb_pin_name(pin) : route->from.commit;
    return 0;
}

static int list_tagged(struct bb_job *job, struct bb_texts *versions, struct bb_error *err)
{
    const char *out = NULL;
    struct bb_git_call call = {
        .args = BB_TEXTS("for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags"),
        .git_dir = bb_repo_path(job->upstream->repo)};
    if (bb_git_run(job->arena, job->context->loop, &call, &out, err) < 0)
        return -1;
    struct bb_texts tags = bb_text_split(job->arena, out, '\n');
    BB_EACH (const char *, tag, &tags) {
        const char *version = version_of_tag(job, *tag);
        if (version)
            BB_PUSH(job->arena, versions, version);
    }
    return 0;
}

static int by_version(const void *a, const void *b)
{
    return bb_version_compare(*(const char *const *)a, *(const char *const *)b);
}

/* A project that pins a final release does not want release candidates. Nightlies are listed only
 * where it has asked for their index. */
static bool is_ahead(const struct bb_route *route, const char *version)
{
    struct bb_arena *arena = route->job->arena;
    const char *from = route->from.version;
    if (!from)
        return true;
    bool unwanted = !bb_version_is_prerelease(from) && bb_version_is_prerelease(version) &&
                    !bb_version_date(version);
    return !unwanted && bb_version_compare(bb_version_public(arena, version),
                                           bb_version_public(arena, from)) > 0;
}

int bb_route_plan(struct bb_route *route, const struct bb_pin *pin, struct bb_error *err)
{
    struct bb_job *job = route->job;
    struct bb_texts all = {0};
    if (locate_pin(route, pin, err) < 0)
        return -1;
    route->follows_branch = !job->upstream->listing && !route->from.version;
    if (job->upstream->listing && !job->upstream->listing->usable.len) {
        bb_fail(err, "the index has no wheel of %s for Python %s", job->upstream->component.name,
                job->python.version);
        return bb_error_hint(err, "check wheels.index and test.python with `bisectbot doctor`");
    }
    for (size_t i = 0; job->upstream->listing && i < job->upstream->listing->usable.len; i++)
        BB_PUSH(job->arena, &all, job->upstream->listing->usable.items[i]->version);
    if (!job->upstream->listing && !route->follows_branch && list_tagged(job, &all, err) < 0)
        return -1;
    if (all.len)
        qsort((void *)all.items, all.len, sizeof(*all.items), by_version);
    BB_EACH (const char *, version, &all)
        if (is_ahead(route, *version))
            BB_PUSH(job->arena, &route->versions, *version);
    return 0;
}

static const char *lacking_platform(const struct bb_job *job, const struct bb_release *release)
{
    BB_EACH (const char *, platform, &job->config->wheels.platforms)
        if (!bb_release_has_platform(release, *platform))
            return bb_text_format(job->arena, "%s %s is not published for %s", release->package,
                                  release->version, *platform);
    return NULL;
}

static int match_siblings(struct bb_job *job, const struct bb_release *release,
                          struct bb_stop *stop, struct bb_error *err)
{
    stop->objection =
        release->wheel ? lacking_platform(job, release) : "it has no wheel for this Python";
    for (size_t i = 0; i < job->config->wheels.siblings.len && !stop->objection; i++) {
        const char *package = job->config->wheels.siblings.items[i].package;
        const struct bb_release *sibling = NULL;
        if (bb_catalog_sibling(job->catalog, package, job->config->wheels.package, release->version,
                               &sibling, err) < 0)
            return -1;
        stop->objection = sibling ? lacking_platform(job, sibling)
                                  : bb_text_format(job->arena, "no %s goes with it", package);
        if (sibling)
            BB_PUSH(job->arena, &stop->target.siblings,
                    (struct bb_sibling_pin){package, sibling->version});
    }
    return 0;
}

struct bb_stop bb_route_commit(const struct bb_route *route, const char *commit)
{
    return (struct bb_stop){.reachable = commit != NULL,
                            .revision = {.component = route->job->upstream->component,
                                         .commit = commit,
                                         .from = bb_project_unpublished(route->job->upstream)},
                            .target = {.commit = commit}};
}

int bb_route_stop(const struct bb_route *route, const char *version, struct bb_stop *stop,
                  struct bb_error *err)
{
    struct bb_job *job = route->job;
    const struct bb_release *release =
        job->upstream->listing ? bb_listing_find(job->upstream->listing, version) : NULL;
    struct bb_stop matched = {0};
    struct bb_pin_target place = {0};
    if ((release && match_siblings(job, release, &matched, err) < 0) ||
        (!matched.objection && locate_version(job, version, &place, err) < 0))
        return -1;
    *stop = bb_route_commit(route, place.commit);
    stop->target = place;
    stop->target.siblings = matched.target.siblings;
    stop->objection = matched.objection;
    if (!place.commit && !stop->objection && job->upstream->repo)
        stop->objection = "the upstream has no commit or tag for it";
    stop->reachable = !stop->objection;
    if (release && bb_project_uses_wheels(job->upstream))
        stop->revision = (struct bb_revision){.component = job->upstream->component,
                                              .commit = place.commit,
                                              .from = BB_FROM_WHEEL,
                                              .version = release->version};
    return 0;
}

static int named_end(const struct bb_route *route, const char *ref, struct bb_stop *stop,
                     struct bb_error *err)
{
    struct bb_job *job = route->job;
    const char *version = version_of_tag(job, ref);
    version = version ? version : ref;
    bool listed = job->upstream->listing && bb_listing_find(job->upstream->listing, version);
    if (listed || (!job->upstream->listing && bb_version_valid(version) && strchr(version, '.'))) {
        if (bb_route_stop(route, version, stop, err) < 0)
            return -1;
        return stop->objection ? bb_fail_usage(err, "cannot roll to %s: %s", ref, stop->objection)
                               : 0;
    }
    const char *commit = NULL;
    if (resolve_commit(job, ref, &commit, err) < 0)
        return -1;
    *stop = bb_route_commit(route, commit);
    if (!commit)
        bb_fail_usage(err, "'%s' is neither a version on the index nor a commit of the upstream",
                      ref);
    else if (job->pin.values.version || stop->revision.from == BB_FROM_WHEEL)
        bb_fail_usage(err, "'%s' is a commit, and this project needs a published version", ref);
    else
        return 0;
    return bb_error_hint(err, "`bisectbot roll --dry-run` shows the newest version");
}

static int newest_end(const struct bb_route *route, struct bb_stop *stop, struct bb_error *err)
{
    size_t passed_over = 0;
    if (route->follows_branch)
        *stop = bb_route_commit(route, bb_mirror_tip(route->job->upstream->mirror));
    for (size_t i = route->versions.len; i-- > 0 && !stop->reachable;) {
        if (bb_route_stop(route, route->versions.items[i], stop, err) < 0)
            return -1;
        if (stop->objection && ++passed_over <= OBJECTIONS_SHOWN)
            NOTE(route, "passed over %s: %s", route->versions.items[i], stop->objection);
    }
    /* Without a version to compare, only the history says which way is forward. */
    bool behind = false;
    if (!route->from.version && route->from.commit && stop->revision.commit &&
        bb_repo_is_ancestor(route->job->upstream->repo, stop->revision.commit, route->from.commit,
                            &behind, err) < 0)
        return -1;
    if (behind)
        *stop = (struct bb_stop){0};
    return 0;
}

int bb_route_end(const struct bb_route *route, const char *ref, struct bb_stop *stop,
                 struct bb_error *err)
{
    *stop = (struct bb_stop){0};
    return ref ? named_end(route, ref, stop, err) : newest_end(route, stop, err);
}

void bb_route_check_expiry(const struct bb_route *route, const char *version)
{
    const struct bb_listing *listing = route->job->upstream->listing;
    if (!listing || !version || !bb_version_date(version))
        return;
    size_t nightlies = 0;
    size_t older = 0;
    BB_EACH (const struct bb_release *, release, &listing->all) {
        nightlies += (*release)->date != 0;
        older += (*release)->date && (*release)->date < bb_version_date(version);
    }
    if (!bb_listing_find(listing, version))
        NOTE(route, "the pinned %s has left the index, so it can no longer be installed", version);
    else if (older < BB_MIN((size_t)EXPIRY_MARGIN, (nightlies + 2) / 4))
        NOTE(
            route,
            "the pinned %s may soon leave the index: it is among the oldest of %zu nightlies there",
            version, nightlies);
}
