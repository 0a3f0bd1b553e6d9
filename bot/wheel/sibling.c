/* Chooses the sibling's wheel that goes with a version of the upstream. Dates only say where to
 * look first: a sibling's nightly may be built against the upstream's of the day before. */
#include "parts.h"
#include "state.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    NEAR_DAYS = 3,
    NEAR_PROBES_MAX = 8,
};

/* NULL in `*specifiers` if the wheel is gone. */
static int specifiers_of(struct bb_catalog *catalog, const struct bb_release *sibling,
                         const char *package, const char **specifiers, struct bb_error *err)
{
    struct bb_arena *arena = &catalog->arena;
    const struct bb_metadata *metadata = NULL;
    struct bb_texts wanted = {0};
    const char *name = bb_package_normalize(arena, package);
    if (bb_catalog_metadata(catalog, sibling, &metadata, err) < 0)
        return -1;
    BB_EACH (const struct bb_requirement, one, &metadata->requirements)
        if (!strcmp(one->package, name) && one->specifiers[0])
            BB_PUSH(arena, &wanted, one->specifiers);
    *specifiers = metadata->gone ? NULL : bb_texts_join(arena, &wanted, ",");
    return 0;
}

int bb_catalog_fit(struct bb_catalog *catalog, const struct bb_release *sibling,
                   const char *package, const char *version, enum bb_fit *fit,
                   const char **specifiers, struct bb_error *err)
{
    const char *wanted = NULL;
    if (specifiers_of(catalog, sibling, package, &wanted, err) < 0)
        return -1;
    if (!wanted || !wanted[0])
        *fit = BB_FIT_UNSTATED;
    else
        *fit = bb_version_matches(version, wanted) ? BB_FIT_ACCEPTS : BB_FIT_REJECTS;
    if (specifiers)
        *specifiers = wanted ? wanted : "";
    return 0;
}

struct lookup {
    struct bb_arena arena;
    struct bb_catalog *catalog;
    const char *package, *version;
    const struct bb_release *accepting, *unstated;
};

static long day_of(int date)
{
    struct tm day = {
        .tm_year = date / 10000 - 1900, .tm_mon = date / 100 % 100 - 1, .tm_mday = date % 100};
    return (long)(timegm(&day) / 86400);
}

struct neighbour {
    const struct bb_release *release;
    long days; /* after the upstream's date */
};

/* The nearest first, and a later one before an earlier: siblings are built after the upstream. */
static int compare_neighbours(const void *left, const void *right)
{
    const struct neighbour *a = left, *b = right;
    if (labs(a->days) != labs(b->days))
        return labs(a->days) < labs(b->days) ? -1 : 1;
    if (a->days != b->days)
        return a->days > b->days ? -1 : 1;
    return bb_version_compare(b->release->version, a->release->version);
}

static int probe_near(struct lookup *lookup, const struct bb_releases *releases, int date,
                      struct bb_error *err)
{
    BB_VEC(struct neighbour) near = {0};
    for (size_t i = 0; i < releases->len; i++)
        if (releases->items[i]->date)
            BB_PUSH(&lookup->arena, &near,
                    (struct neighbour){releases->items[i],
                                       day_of(releases->items[i]->date) - day_of(date)});
    if (near.len)
        qsort(near.items, near.len, sizeof(*near.items), compare_neighbours);
    for (size_t i = 0; i < BB_MIN(near.len, NEAR_PROBES_MAX) && !lookup->accepting; i++) {
        const struct bb_release *release = near.items[i].release;
        const char *wanted = NULL;
        if (i && labs(near.items[i].days) > NEAR_DAYS)
            break;
        if (specifiers_of(lookup->catalog, release, lookup->package, &wanted, err) < 0)
            return -1;
        if (wanted && !wanted[0] && !lookup->unstated)
            lookup->unstated = release;
        if (wanted && wanted[0] && bb_version_matches(lookup->version, wanted))
            lookup->accepting = release;
    }
    return 0;
}

/* Later siblings ask for later upstreams, so the newest that accepts is found by halving. */
static int probe_by_halves(struct lookup *lookup, struct bb_releases left, struct bb_error *err)
{
    bool stated = false;
    while (left.len) {
        size_t middle = left.len / 2;
        const struct bb_release *release = left.items[middle];
        const char *wanted = NULL;
        if (specifiers_of(lookup->catalog, release, lookup->package, &wanted, err) < 0)
            return -1;
        if (!wanted) {
            memmove(left.items + middle, left.items + middle + 1,
                    (--left.len - middle) * sizeof(const struct bb_release *));
            continue;
        }
        int side = wanted[0] ? bb_version_side(lookup->version, wanted) : 0;
        if (wanted[0] && side == 0)
            lookup->accepting = release;
        /* An old wheel that names no version is no match where later ones name others. */
        lookup->unstated = wanted[0] || stated ? NULL : release;
        stated = stated || wanted[0];
        left.items += side < 0 ? 0 : middle + 1;
        left.len = side < 0 ? middle : left.len - middle - 1;
    }
    return 0;
}

static struct bb_releases choose(struct lookup *lookup, const struct bb_releases *releases,
                                 bool prereleases)
{
    struct bb_releases chosen = {0};
    for (size_t i = 0; i < releases->len; i++)
        if (bb_version_is_prerelease(releases->items[i]->version) == prereleases)
            BB_PUSH(&lookup->arena, &chosen, releases->items[i]);
    return chosen;
}

static int look_in(struct lookup *lookup, const struct bb_releases *releases, struct bb_error *err)
{
    int date = bb_version_date(lookup->version);
    bool prerelease = bb_version_is_prerelease(lookup->version);
    if (date && probe_near(lookup, releases, date, err) < 0)
        return -1;
    /* Its own kind first: a release goes with a release, and a nightly with a nightly. */
    for (int round = 0; round < 2 && !lookup->accepting && !lookup->unstated; round++)
        if (probe_by_halves(lookup, choose(lookup, releases, prerelease == !round), err) < 0)
            return -1;
    return 0;
}

int bb_catalog_sibling(struct bb_catalog *catalog, const char *sibling, const char *package,
                       const char *version, const struct bb_release **found, struct bb_error *err)
{
    struct lookup lookup = {.catalog = catalog, .package = package, .version = version};
    const struct bb_listing *listing = NULL;
    int status = bb_catalog_list(catalog, sibling, &listing, err);
    if (status == 0)
        status = look_in(&lookup, &listing->usable, err);
    if (status == 0 && !lookup.accepting && !lookup.unstated)
        status = look_in(&lookup, &listing->kept, err);
    *found = lookup.accepting ? lookup.accepting : lookup.unstated;
    bb_arena_release(&lookup.arena);
    return status;
}
