/* The interpreter, and whether the index has what a search would ask of it. */
#include "exam.h"

#include "bisectbot/pin/lock.h"
#include "bisectbot/runner/pool.h"
#include "bisectbot/trial/indexes.h"

#include "bisectbot/net/url.h"

static const char *shown_indexes(struct bb_arena *arena, const struct bb_catalog *catalog)
{
    const struct bb_texts *indexes = bb_catalog_indexes(catalog);
    struct bb_texts shown = {0};
    for (size_t i = 0; i < indexes->len; i++)
        BB_PUSH(arena, &shown, bb_url_shown(arena, indexes->items[i]));
    return bb_texts_join(arena, &shown, ", ");
}

static void check_newest(struct bb_exam *exam, struct bb_catalog *catalog,
                         const struct bb_release *newest)
{
    const struct bb_release_facts *facts = NULL;
    if (bb_catalog_inspect(catalog, newest, &facts, &exam->err) < 0)
        bb_exam_fail(exam, "wheel", "check wheels.index");
    else if (facts->gone)
        bb_exam_flag(exam, "wheel", BB_HEALTH_FAILED,
                     "check that the host that the index links to can be reached from here",
                     "the index lists %s, and its host does not serve it", newest->wheel->name);
    else if (facts->info.commit)
        bb_exam_ok(exam, "wheel", "%s was built from %.7s", newest->version, facts->info.commit);
    else if (newest->date)
        bb_exam_flag(exam, "wheel", BB_HEALTH_WARNING, "set upstream.tag if nightlies are tagged",
                     "%s records no commit, so nightlies cannot be placed in the history",
                     newest->version);
    else
        bb_exam_ok(exam, "wheel", "%s records no commit, so tags are used", newest->version);
}

static void check_pinned(struct bb_exam *exam, const struct bb_listing *listing)
{
    const char *version = exam->pin.values.version;
    const struct bb_release *pinned = version ? bb_listing_find(listing, version) : NULL;
    if (version && (!pinned || !pinned->wheel || pinned->delisted))
        bb_exam_flag(exam, "index", BB_HEALTH_WARNING, "move the pin with `bisectbot roll`",
                     "it has no wheel of the pinned %s for this machine; %s", version,
                     pinned && pinned->delisted ? "the cache has the last copy"
                                                : "the good end would need a build");
}

static void check_platforms(struct bb_exam *exam, const struct bb_listing *listing)
{
    const struct bb_texts *platforms = &exam->config->wheels.platforms;
    for (size_t i = 0; i < platforms->len; i++) {
        bool published = false;
        for (size_t j = 0; j < listing->usable.len && !published; j++)
            published = bb_release_has_platform(listing->usable.items[j], platforms->items[i]);
        if (!published)
            bb_exam_flag(exam, "index", BB_HEALTH_FAILED, "correct wheels.platforms",
                         "no version is published for %s, so `roll` would find nothing",
                         platforms->items[i]);
    }
}

/* Of the newest few: a sibling is built some hours after its upstream. */
static void check_sibling(struct bb_exam *exam, struct bb_catalog *catalog, const char *sibling,
                          const struct bb_releases *usable)
{
    enum {
        NEWEST = 5
    };
    for (size_t i = 1; i <= BB_MIN(usable->len, NEWEST); i++) {
        const struct bb_release *release = usable->items[usable->len - i], *found = NULL;
        if (bb_catalog_sibling(catalog, sibling, release->package, release->version, &found,
                               &exam->err) < 0) {
            bb_exam_fail(exam, "sibling", "check wheels.siblings");
            return;
        }
        if (found) {
            bb_exam_ok(exam, "sibling", "%s %s goes with %s %s", sibling, found->version,
                       release->package, release->version);
            return;
        }
    }
    bb_exam_flag(exam, "sibling", BB_HEALTH_FAILED, "check wheels.siblings and wheels.index",
                 "no wheel of %s goes with the newest versions of %s", sibling,
                 exam->config->wheels.package);
}

static void check_index(struct bb_exam *exam, struct bb_catalog *catalog)
{
    const char *package = exam->config->wheels.package,
               *indexes = shown_indexes(exam->arena, catalog);
    const struct bb_listing *listing = NULL;
    if (bb_catalog_list(catalog, package, &listing, &exam->err) < 0) {
        bb_exam_fail(exam, "index", "check wheels.index");
        return;
    }
    const struct bb_releases *usable = &listing->usable;
    if (!usable->len) {
        bb_exam_flag(exam, "index", BB_HEALTH_FAILED,
                     listing->all.len ? "set test.python to a version that wheels are published for"
                                      : "check wheels.index and wheels.package",
                     "there is no wheel of %s%s at %s", package,
                     listing->all.len ? " for this Python and platform" : "", indexes);
        return;
    }
    const struct bb_release *newest = usable->items[usable->len - 1];
    bb_exam_ok(exam, "index", "%zu version%s of %s, from %s to %s, at %s", usable->len,
               bb_text_plural(usable->len), package, usable->items[0]->version, newest->version,
               indexes);
    check_pinned(exam, listing);
    check_platforms(exam, listing);
    check_newest(exam, catalog, newest);
    BB_EACH (const struct bb_sibling_config, sibling, &exam->config->wheels.siblings)
        check_sibling(exam, catalog, sibling->package, usable);
}

static void check_lock(struct bb_exam *exam, const struct bb_python *python)
{
    struct bb_lock lock;
    if (bb_lock_read(exam->arena, exam->context, python, NULL, &lock, &exam->err) < 0) {
        bb_exam_fail(exam, "packages", "check pin.file and test.requirements");
        return;
    }
    BB_EACH (const char *, problem, &lock.problems)
        bb_exam_flag(exam, "packages", BB_HEALTH_WARNING, "correct that file", "%s", *problem);
    if (lock.len)
        bb_exam_ok(exam, "packages", "%zu %s pinned", lock.len, lock.len == 1 ? "is" : "are");
    else if (!bb_exam_has_upstream(exam))
        bb_exam_flag(exam, "packages", BB_HEALTH_WARNING,
                     "set pin.file to a lock file, or name an upstream",
                     "none is pinned, so only the logs can show which versions moved");
}

void bb_exam_wheels(struct bb_exam *exam)
{
    const struct bb_context *context = exam->context;
    struct bb_python python;
    const char *image_id = NULL;
    if (bb_runners_python(exam->arena, context, &python, &image_id, &exam->err) < 0) {
        if (exam->config->wheels.package || !exam->config->upstream.repo)
            bb_exam_fail(exam, "interpreter", "check test.python");
        return;
    }
    bb_exam_ok(exam, "interpreter", "Python %s at %s, for wheels up to %s", python.version,
               python.executable, python.tags.items[0]);
    check_lock(exam, &python);
    if (!exam->config->wheels.package)
        return;
    struct bb_catalog *catalog = bb_indexes_open(exam->arena, context, &python, &exam->pin);
    check_index(exam, catalog);
    bb_catalog_free(catalog);
}
