/* From an index's links to releases, each with the wheel that pip would choose. */
#include "state.h"

#include "parts.h"

#include "bisectbot/net/url.h"

#include <stdlib.h>
#include <string.h>

struct file {
    const struct bb_link *link;
    struct bb_wheel_name name;
    const char *public_version;
    size_t rank; /* of its best tag; 0 if the interpreter cannot install it */
    bool for_this_python;
};

static bool python_allowed(struct bb_arena *arena, const struct bb_catalog *catalog,
                           const char *requires_python)
{
    struct bb_requirement parsed;
    /* As pip does, pass over a requirement that cannot be read. */
    return !requires_python ||
           !bb_requirement_parse(arena, bb_text_format(arena, "python %s", requires_python),
                                 &parsed) ||
           bb_version_matches(catalog->options.python->version, parsed.specifiers);
}

static bool describe(struct bb_arena *arena, const struct bb_catalog *catalog,
                     const struct bb_link *link, struct file *file)
{
    *file = (struct file){.link = link};
    if (!bb_wheel_name_parse(arena, link->name, &file->name))
        return false;
    file->public_version = bb_version_public(arena, file->name.version);
    for (size_t i = 0; i < file->name.tags.len; i++) {
        const char *tag = file->name.tags.items[i];
        const size_t *rank = bb_map_find(&catalog->tag_ranks, tag, strlen(tag));
        if (rank && (!file->rank || *rank < file->rank))
            file->rank = *rank;
        if (bb_map_find(&catalog->pythons, tag, (size_t)(strrchr(tag, '-') - tag)))
            file->for_this_python = true;
    }
    if (file->for_this_python && !python_allowed(arena, catalog, link->requires_python)) {
        file->rank = 0;
        file->for_this_python = false;
    }
    if (catalog->options.python->takes_any_wheel && !file->rank) {
        file->rank = SIZE_MAX;
        file->for_this_python = true;
    }
    return true;
}

/* By version, and within one the best wheel first. */
static int compare_files(const void *left, const void *right)
{
    const struct file *a = left, *b = right;
    int order = bb_version_compare(a->name.version, b->name.version);
    if (order)
        return order;
    if (!a->rank != !b->rank)
        return a->rank ? -1 : 1;
    if (a->link->yanked != b->link->yanked)
        return a->link->yanked ? 1 : -1;
    order = strverscmp(b->name.build, a->name.build);
    if (order)
        return order;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->link > b->link) - (a->link < b->link);
}

static const struct bb_wheel *make_wheel(struct bb_arena *arena, const struct bb_link *link)
{
    const char *url = bb_url_resolve(arena, link->base, link->href);
    /* A page from the network must not be able to name this machine's files. */
    if (!url ||
        (!bb_url_is_http(url) && (bb_url_is_http(link->base) || !bb_url_to_path(arena, url))))
        return NULL;
    struct bb_wheel *wheel = BB_NEW(arena, struct bb_wheel);
    *wheel = (struct bb_wheel){
        .name = bb_text_copy(arena, link->name),
        .url = url,
        .sha256 = bb_text_copy(arena, link->sha256),
        .has_metadata = link->has_metadata && bb_url_is_http(url),
        .metadata_sha256 = bb_text_copy(arena, link->metadata_sha256),
        .commit = bb_text_copy(arena, link->commit),
    };
    return wheel;
}

static struct bb_texts platforms_of(struct bb_arena *arena, const struct file *files, size_t count)
{
    struct bb_texts platforms = {0};
    struct bb_map seen = {0};
    for (const struct file *file = files; file < files + count; file++) {
        for (size_t i = 0; file->for_this_python && i < file->name.platforms.len; i++) {
            const char *platform = file->name.platforms.items[i];
            if (!file->link->yanked &&
                !(*bb_map_insert(arena, &seen, platform, strlen(platform)))++)
                BB_PUSH(arena, &platforms, bb_text_copy(arena, platform));
        }
    }
    return platforms;
}

/* The files are those of one public version. */
static void add_releases(struct bb_arena *arena, const char *package, const struct file *files,
                         size_t count, struct bb_releases *all)
{
    struct bb_texts platforms = platforms_of(arena, files, count);
    for (size_t i = 0; i < count; i++) {
        const struct file *best = &files[i];
        if (i && !bb_version_compare(files[i - 1].name.version, best->name.version))
            continue;
        struct bb_entry *entry = BB_NEW(arena, struct bb_entry);
        entry->release = (struct bb_release){
            .package = package,
            .version = bb_text_copy(arena, best->name.version),
            .date = bb_version_date(best->name.version),
            .yanked = best->link->yanked,
            .wheel = best->rank ? make_wheel(arena, best->link) : NULL,
            .platforms = platforms,
        };
        BB_PUSH(arena, all, &entry->release);
    }
}

static bool is_installable(const struct bb_release *release)
{
    return release->wheel && !release->yanked;
}

static bool same_public_version(struct bb_arena *arena, const char *a, const char *b)
{
    return !bb_version_compare(bb_version_public(arena, a), bb_version_public(arena, b));
}

/* The flavour asked for, if the index has it at all. */
static const char *wanted_flavour(const struct bb_catalog *catalog, const struct bb_releases *all)
{
    const char *wanted = catalog->options.like ? bb_version_flavour(catalog->options.like) : NULL;
    for (size_t i = 0; wanted && wanted[0] && i < all->len; i++)
        if (is_installable(all->items[i]) &&
            bb_text_equal(bb_version_flavour(all->items[i]->version), wanted))
            return wanted;
    return NULL;
}

/* Flavours of one version are one point in history, so one stands for them: the one asked for,
 * else the highest, which pip would install. A search must not wander from +cpu to +cu121. */
static struct bb_releases choose_usable(struct bb_arena *scratch, struct bb_catalog *catalog,
                                        const struct bb_releases *all)
{
    struct bb_releases usable = {0};
    const char *wanted = wanted_flavour(catalog, all);
    for (size_t i = 0; i < all->len; i++) {
        const struct bb_release *release = all->items[i];
        const char *flavour = bb_version_flavour(release->version);
        if (!is_installable(release) ||
            (wanted && flavour && flavour[0] && strcmp(flavour, wanted) != 0))
            continue;
        const char *before = usable.len ? usable.items[usable.len - 1]->version : NULL;
        if (before && flavour && bb_version_flavour(before) &&
            same_public_version(scratch, before, release->version))
            usable.len--;
        BB_PUSH(&catalog->arena, &usable, release);
    }
    return usable;
}

static struct bb_releases make_releases(struct bb_arena *scratch, struct bb_catalog *catalog,
                                        const char *package, const struct bb_links *links)
{
    struct bb_releases releases = {0};
    struct file *files = bb_arena_alloc(scratch, links->len, sizeof(*files));
    size_t count = 0;
    BB_EACH (const struct bb_link, link, links)
        count += describe(scratch, catalog, link, &files[count]);
    qsort(files, count, sizeof(*files), compare_files);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count &&
               !bb_version_compare(files[start].public_version, files[end].public_version))
            end++;
        add_releases(&catalog->arena, package, files + start, end - start, &releases);
    }
    return releases;
}

static bool has_wheel_of(const struct bb_releases *releases, const char *version)
{
    for (size_t i = 0; i < releases->len; i++)
        if (releases->items[i]->wheel && !bb_version_compare(releases->items[i]->version, version))
            return true;
    return false;
}

struct bb_listing bb_listing_make(struct bb_catalog *catalog, const char *package,
                                  const struct bb_links *links, const struct bb_links *cached)
{
    struct bb_arena scratch = {0};
    struct bb_listing listing = {.all = make_releases(&scratch, catalog, package, links)};
    struct bb_releases at_hand = make_releases(&scratch, catalog, package, cached);
    listing.usable = choose_usable(&scratch, catalog, &listing.all);
    for (size_t i = 0; i < at_hand.len; i++) {
        const struct bb_release *release = at_hand.items[i];
        if (release->wheel && !has_wheel_of(&listing.all, release->version)) {
            bb_entry_of(release)->release.delisted = true;
            BB_PUSH(&catalog->arena, &listing.kept, release);
        }
    }
    /* Every night's wheel of a reused version is told apart by its commit. */
    BB_EACH (struct bb_link, link, cached) {
        struct bb_releases one =
            make_releases(&scratch, catalog, package, &(struct bb_links){link, 1, 1});
        struct bb_release *release = one.len ? &bb_entry_of(one.items[0])->release : NULL;
        if (!release || !release->wheel || !link->commit || !bb_version_is_reused(release->version))
            continue;
        release->version =
            bb_text_format(&catalog->arena, "%s+g%.7s", release->version, link->commit);
        release->delisted = true;
        BB_PUSH(&catalog->arena, &listing.kept, release);
    }
    bb_arena_release(&scratch);
    return listing;
}

enum match {
    MATCH_NONE,
    MATCH_DATE,
    MATCH_PUBLIC,
    MATCH_EXACT,
};

static enum match match_release(struct bb_arena *arena, const struct bb_release *release,
                                const char *text)
{
    bool has_local = strchr(text, '+') != NULL;
    if (has_local && !bb_version_compare(release->version, text))
        return MATCH_EXACT;
    /* Another flavour is the same code; another commit is not. */
    if (bb_version_flavour(text) && same_public_version(arena, release->version, text))
        return MATCH_PUBLIC;
    const char *digits = text + strspn(text, ".");
    digits = bb_text_replace(arena, digits + (bb_text_starts(digits, "dev") ? 3 : 0), "-", "");
    return release->date && release->date == bb_date_parse(digits, strlen(digits)) ? MATCH_DATE
                                                                                   : MATCH_NONE;
}

static bool is_among(const struct bb_releases *releases, const struct bb_release *release)
{
    for (size_t i = 0; i < releases->len; i++)
        if (releases->items[i] == release)
            return true;
    return false;
}

const struct bb_release *bb_listing_find(const struct bb_listing *listing, const char *text)
{
    struct bb_arena arena = {0};
    const struct bb_release *best = NULL;
    int best_score = 0;
    for (size_t i = 0; i < listing->kept.len + listing->all.len; i++) {
        const struct bb_release *release = i < listing->kept.len
                                               ? listing->kept.items[i]
                                               : listing->all.items[i - listing->kept.len];
        enum match match = match_release(&arena, release, text);
        if (match == MATCH_NONE)
            continue;
        int score = 3 * (int)match + (release->wheel != NULL) + is_among(&listing->usable, release);
        if (score >= best_score) {
            best = release;
            best_score = score;
        }
    }
    bb_arena_release(&arena);
    return best;
}

int bb_catalog_find(struct bb_catalog *catalog, const char *package, const char *version,
                    const char *commit, const struct bb_release **found, struct bb_error *err)
{
    struct bb_arena *arena = &catalog->arena;
    const struct bb_listing *listing = NULL;
    if (bb_catalog_list(catalog, package, &listing, err) < 0)
        return -1;
    const char *public_version = bb_version_public(arena, version);
    commit = commit ? commit : bb_version_commit(arena, version);
    *found = bb_listing_find(listing, version);
    if (!commit || !bb_version_is_reused(public_version) ||
        (*found && !(*found)->delisted && !bb_version_is_reused((*found)->version)))
        return 0;
    struct bb_releases same = {0};
    BB_PUSH(arena, &same, bb_listing_find(listing, public_version));
    for (size_t i = 0; i < listing->kept.len; i++)
        if (same_public_version(arena, listing->kept.items[i]->version, version))
            BB_PUSH(arena, &same, listing->kept.items[i]);
    *found = NULL;
    for (size_t i = 0; i < same.len && !*found; i++) {
        const struct bb_release_facts *facts = NULL;
        if (!same.items[i] || !same.items[i]->wheel)
            continue;
        if (bb_catalog_inspect(catalog, same.items[i], &facts, err) < 0)
            return -1;
        const char *recorded = facts->info.commit;
        if (recorded && (bb_text_starts(recorded, commit) || bb_text_starts(commit, recorded)))
            *found = same.items[i];
    }
    return 0;
}

bool bb_release_has_platform(const struct bb_release *release, const char *platform)
{
    for (size_t i = 0; i < release->platforms.len; i++)
        if (bb_platform_serves(release->platforms.items[i], platform))
            return true;
    return false;
}
