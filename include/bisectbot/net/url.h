/* URLs. */
#pragma once

#include "bisectbot/base/text.h"

/* Whether it starts with http:// or https://. */
bool bb_url_is_http(const char *url);

/* The URL as messages may show it: without credentials, query or fragment. Paths pass unchanged. */
const char *bb_url_shown(struct bb_arena *arena, const char *url);

/* The absolute URL for a link on the page at `base`, without its fragment, or NULL. Its escapes are
 * kept. The page's credentials pass only to links with the same origin. */
const char *bb_url_resolve(struct bb_arena *arena, const char *base, const char *link);

/* In lower case, or NULL if it is no URL. The origin is SCHEME://HOST:PORT. */
const char *bb_url_host(struct bb_arena *arena, const char *url);
const char *bb_url_origin(struct bb_arena *arena, const char *url);

/* Escapes everything but letters, digits and "-._~", for a path segment or a query value. */
const char *bb_url_escape(struct bb_arena *arena, const char *text);
/* NULL if the result would hold a control character. */
const char *bb_url_unescape(struct bb_arena *arena, const char *text);

/* Between absolute paths and file:// URLs. The path is NULL for any other URL. */
const char *bb_url_from_path(struct bb_arena *arena, const char *path);
const char *bb_url_to_path(struct bb_arena *arena, const char *url);
