/* The links on a page of an index, in HTML (PEP 503) or JSON (PEP 691). */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/base/text.h"

enum {
    BB_PAGE_BYTES_MAX = 64 << 20
};

struct bb_link {
    const char *name;        /* a wheel's file name */
    const char *base, *href; /* left unresolved, since most links are never followed */
    const char *sha256, *metadata_sha256, *requires_python;
    const char *commit; /* never from a page */
    bool yanked, has_metadata;
};

struct bb_links {
    struct bb_link *items;
    size_t len, cap;
};

/* Adds the page's links to wheels. `url` must outlive them. */
int bb_page_parse(struct bb_arena *arena, const char *url, const char *text, size_t len,
                  struct bb_links *links, struct bb_error *err);
