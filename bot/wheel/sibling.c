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
    const struct bb_texts *requirements = NULL;
    struct bb_texts wanted = {0};
    const char *name = bb_package_normalize(arena, package);
    if (sibling->wheel && bb_catalog_requirements(catalog, sibling, &requirements, err) < 0)
        return -1;
    for (size_t i = 0; requirements && i < requirements->len; i++) {
        struct bb_requirement one;
        if (bb_requirement_parse(arena, requirements->items[i], &one) &&
            !strcmp(one.package, name) && one.specifiers[0] &&
            (!one.marker || bb_marker_holds(one.marker, &catalog->options.python->markers)))
            BB_PUSH(arena, &wanted, one.specifiers);
    }
    *specifiers = requirements ? bb_texts_join(arena, &wanted, ",") : NULL;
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

struct hunt {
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

static int probe_near(struct hunt *hunt, const struct bb_releases *releases, int date,
                      struct bb_error *err)
{
    BB_VEC(struct neighbour) near = {0};
    for (size_t i = 0; i < releases->len; i++)
        if (releases->items[i]->date)
            BB_PUSH(&hunt->arena, &near,
                    (struct neighbour){releases->items[i],
                                       day_of(releases->items[i]->date) - day_of(date)});
    if (near.len)
        qsort(near.items, near.len, sizeof(*near.items), compare_neighbours);
    for (size_t i = 0; i < BB_MIN(near.len, NEAR_PROBES_MAX) && !hunt->accepting; i++) {
        const struct bb_release *release = near.items[i].release;
        const char *wanted = NULL;
        if (i && labs(near.items[i].days) > NEAR_DAYS)
            break;
        if (specifiers_of(hunt->catalog, release, hunt->package, &wanted, err) < 0)
            return -1;
        if (wanted && !wanted[0] && !hunt->unstated)
            hunt->unstated = release;
        if (wanted && wanted[0] && bb_version_matches(hunt->version, wanted))
            hunt->accepting = release;
    }
    return 0;
}

/* Later siblings ask for later upstreams, so the newest that accepts is found by halving. */
static int probe_by_halves(struct hunt *hunt, struct bb_releases left, struct bb_error *err)
{
    bool stated = false;
    while (left.len) {
        size_t middle = left.len / 2;
        const struct bb_release *release = left.items[middle];
        const char *wanted = NULL;
        if (specifiers_of(hunt->catalog, release, hunt->package, &wanted, err) < 0)
            return -1;
        if (!wanted) {
            memmove(left.items + middle, left.items + middle + 1,
                    (--left.len - middle) * sizeof(const struct bb_release *));
            continue;
        }
        int side = wanted[0] ? bb_version_side(hunt->version, wanted) : 0;
        if (wanted[0] && side == 0)
            hunt->accepting = release;
        /* An old wheel that names no version is no match where later ones name others. */
        hunt->unstated = wanted[0] || stated ? NULL : release;
        stated = stated || wanted[0];
        left.items += side < 0 ? 0 : middle + 1;
        left.len = side < 0 ? middle : left.len - middle - 1;
    }
    return 0;
}

static struct bb_releases choose(struct hunt *hunt, const struct bb_releases *releases,
                                 bool prereleases)
{
    struct bb_releases chosen = {0};
    for (size_t i = 0; i < releases->len; i++)
        if (bb_version_is_prerelease(releases->items[i]->version) == prereleases)
            BB_PUSH(&hunt->arena, &chosen, releases->items[i]);
    return chosen;
}

static int hunt_in(struct hunt *hunt, const struct bb_releases *releases, struct bb_error *err)
{
    int date = bb_version_date(hunt->version);
    bool prerelease = bb_version_is_prerelease(hunt->version);
    if (date && probe_near(hunt, releases, date, err) < 0)
        return -1;
    /* Its own kind first: a release goes with a release, and a nightly with a nightly. */
    for (int round = 0; round < 2 && !hunt->accepting && !hunt->unstated; round++)
        if (probe_by_halves(hunt, choose(hunt, releases, prerelease == !round), err) < 0)
            return -1;
    return 0;
}

int bb_catalog_sibling(struct bb_catalog *catalog, const char *sibling, const char *package,
                       const char *version, const struct bb_release **found, struct bb_error *err)
{
    struct hunt hunt = {.catalog = catalog, .package = package, .version = version};
    const struct bb_listing *listing = NULL;
    int status = bb_catalog_list(catalog, sibling, &listing, err);
    if (status == 0)
        status = hunt_in(&hunt, &listing->usable, err);
    if (status == 0 && !hunt.accepting && !hunt.unstated)
        status = hunt_in(&hunt, &listing->kept, err);
    *found = hunt.accepting ? hunt.accepting : hunt.unstated;
    bb_arena_release(&hunt.arena);
    return status;
}
