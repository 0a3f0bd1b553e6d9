/* A reading beside the last passing log, and beside what it says was installed. */
#include "bisectbot/log/judge.h"

#include <string.h>

static const char *const site_names[] = {"/site-packages/", "/dist-packages/"};

/* torch ships torchgen and functorch, but torchvision is a package of its own. */
static bool ships_with(const struct bb_reading *reading, const char *module, const char *package)
{
    return bb_text_equal(module, package) ||
           (strstr(module, package) && !bb_mentions_find(&reading->versions, module) &&
            (bb_text_ends(module, "gen") || bb_text_ends(module, package)));
}

/* The folder that holds the installed copy of the package that the path is in, or NULL. */
static const char *site_of(struct bb_arena *arena, const struct bb_reading *reading,
                           const char *path, const char *package)
{
    path = bb_text_replace(arena, path, "\\", "/");
    for (size_t i = 0; i < BB_COUNT(site_names); i++) {
        const char *site = strstr(path, site_names[i]);
        if (!site)
            continue;
        const char *module = site + strlen(site_names[i]);
        if (ships_with(reading, bb_text_slice(arena, module, strcspn(module, "/")), package))
            return bb_text_slice(arena, path, (size_t)(module - path) - 1);
    }
    return NULL;
}

/* pip and Python both write some folders relative to the current one, which the log does not name,
 * so a relative path is taken for any folder that ends like it. */
static bool is_folder(struct bb_arena *arena, const char *site, const char *named)
{
    const char *paths[] = {site, named};
    for (size_t i = 0; i < BB_COUNT(paths); i++) {
        const char *path = bb_text_lower(arena, bb_text_replace(arena, paths[i], "\\", "/"));
        while (bb_text_starts(path, "./") || bb_text_starts(path, "../"))
            path = strchr(path, '/') + 1;
        paths[i] = bb_text_format(arena, "/%s", path + (path[0] == '/'));
    }
    return bb_text_ends(paths[0], paths[1]) || (site[0] != '/' && bb_text_ends(paths[1], paths[0]));
}

const char *bb_reading_shadow(struct bb_arena *arena, const struct bb_reading *reading,
                              const struct bb_failure *failure, const char *package)
{
    const char *module = bb_text_replace(arena, bb_text_lower(arena, package), "-", "_");
    const char *old = bb_mentions_find(&reading->old_copies, package);
    const char *intended = bb_mentions_find(&reading->installed_in, package);
    BB_EACH (const struct bb_frame, frame, &failure->frames) {
        const char *site = site_of(arena, reading, frame->path, module);
        if (site &&
            (intended ? !is_folder(arena, site, intended) : old && is_folder(arena, site, old)))
            return site;
    }
    return NULL;
}

static bool holds(const struct bb_reading *reading, const struct bb_failure *failure)
{
    return bb_failures_find(&reading->failures, failure) ||
           bb_failures_find(&reading->swallowed, failure) ||
           bb_failures_find(&reading->minor, failure);
}

void bb_reading_apply_baseline(struct bb_arena *arena, struct bb_reading *reading,
                               const struct bb_reading *baseline)
{
    struct bb_failures ranked = {0};
    BB_EACH (const struct bb_failure, failure, &reading->swallowed)
        BB_PUSH(arena, &reading->failures, *failure);
    BB_EACH (struct bb_failure, failure, &reading->failures) {
        /* The reader has compared guesses and faults more closely, by their lines. */
        if (!failure->guess.made && failure->kind != BB_KIND_INFRA)
            failure->in_baseline |= holds(baseline, failure);
        if (!failure->in_baseline)
            BB_PUSH(arena, &ranked, *failure);
    }
    BB_EACH (const struct bb_failure, failure, &reading->failures)
        if (failure->in_baseline)
            BB_PUSH(arena, &ranked, *failure);
    reading->failures = ranked;
    reading->swallowed = (struct bb_failures){0};
}

struct bb_drifts bb_reading_drift(struct bb_arena *arena, const struct bb_reading *before,
                                  const struct bb_reading *after)
{
    struct bb_drifts drifts = {0};
    BB_EACH (const struct bb_mention, now, &after->versions) {
        const char *then = bb_mentions_find(&before->versions, now->name);
        if (then && !bb_text_equal(then, now->value))
            BB_PUSH(arena, &drifts, (struct bb_drift){now->name, then, now->value});
    }
    return drifts;
}
