/* Path globs, read as in .gitignore. `*`, `?` and `[a-z]` stay within one name, and two stars
 * between slashes cross folders. A glob with no slash before its end matches in any folder, one
 * that matches a folder matches all that is in it, and a leading `!` takes back earlier matches. */
#pragma once

#include "bisectbot/base/text.h"

/* A zeroed one matches nothing. */
struct bb_globs {
    struct bb_glob *items;
    size_t len, cap;
};

/* `patterns` may be NULL. */
struct bb_globs bb_globs_compile(struct bb_arena *arena, const struct bb_texts *patterns);
/* `path` names a file, from the top of its tree. */
bool bb_globs_match(const struct bb_globs *globs, const char *path);
