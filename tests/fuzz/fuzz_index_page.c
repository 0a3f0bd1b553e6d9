/* An index's page, from its bytes to a listing. */
#include "wheel/state.h"

#include "bisectbot/net/url.h"
#include "bisectbot/wheel/version.h"

#include <assert.h>
#include <string.h>

static void check_listing(struct bb_arena *arena, const struct bb_listing *listing)
{
    for (size_t i = 0; i < BB_MIN(listing->usable.len, 16); i++) {
        const struct bb_release *release = listing->usable.items[i];
        assert(bb_url_is_http(release->wheel->url) && !strchr(release->wheel->name, '/'));
        assert(!i ||
               bb_version_compare(listing->usable.items[i - 1]->version, release->version) < 0);
        assert(bb_listing_find(listing, release->version));
        bb_url_shown(arena, release->wheel->url);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_python python = {.version = "3.11.7"};
    struct bb_catalog catalog = {.options = {.python = &python, .like = "1+cpu"}};
    struct bb_arena *arena = &catalog.arena;
    struct bb_links links = {0}, cached = {0};
    struct bb_error err;
    *bb_map_insert(arena, &catalog.tag_ranks, "py3-none-any", strlen("py3-none-any")) = 1;
    bb_map_insert(arena, &catalog.pythons, "py3-none", strlen("py3-none"));
    if (bb_page_parse(arena, "http://user:word@127.0.0.1/simple/up/", (const char *)data, size,
                      &links, &err) == 0) {
        struct bb_listing listing = bb_listing_make(&catalog, "up", &links, &cached);
        check_listing(arena, &listing);
    }
    bb_arena_release(arena);
    return 0;
}
