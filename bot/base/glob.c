#include "bisectbot/base/glob.h"

#include <string.h>

struct bb_glob {
    struct bb_texts names; /* what lies between the slashes */
    bool negated;
};

static bool is_any_depth(const char *name)
{
    return strcmp(name, "**") == 0;
}

/* Rewrites the pattern so that it has only to match the first names of a path. */
static struct bb_glob compile(struct bb_arena *arena, const char *pattern)
{
    struct bb_glob glob = {.negated = pattern[0] == '!'};
    pattern += glob.negated;
    const char *slash = strchr(pattern, '/');
    if (!slash || !slash[1])
        BB_PUSH(arena, &glob.names, "**");
    struct bb_texts names = bb_text_split(arena, pattern, '/');
    for (size_t i = 0; i < names.len; i++)
        if (names.items[i][0] && strcmp(names.items[i], ".") != 0)
            BB_PUSH(arena, &glob.names, names.items[i]);
    if (bb_text_ends(pattern, "/") ||
        (glob.names.len && is_any_depth(glob.names.items[glob.names.len - 1])))
        BB_PUSH(arena, &glob.names, "*");
    return glob;
}

struct bb_globs bb_globs_compile(struct bb_arena *arena, const struct bb_texts *patterns)
{
    struct bb_globs globs = {0};
    for (size_t i = 0; patterns && i < patterns->len; i++) {
        const char *pattern = patterns->items[i];
        if (pattern[strspn(pattern, "!./")])
            BB_PUSH(arena, &globs, compile(arena, pattern));
    }
    return globs;
}

/* `set` follows a '[', and `end` is its ']'. */
static bool in_set(const char *set, const char *end, unsigned char byte)
{
    bool negated = *set == '!' || *set == '^';
    for (set += negated; set < end; set++) {
        unsigned char low = (unsigned char)*set;
        if (set[1] == '-' && set + 2 < end)
            set += 2;
        if (low <= byte && byte <= (unsigned char)*set)
            return !negated;
    }
    return negated;
}

/* The rest of the pattern if its first element matches the byte, else NULL. */
static const char *match_byte(const char *pattern, char byte)
{
    if (*pattern == '[') {
        const char *first = pattern + 1 + (pattern[1] == '!' || pattern[1] == '^');
        const char *end = *first ? strchr(first + 1, ']') : NULL;
        if (end)
            return in_set(pattern + 1, end, (unsigned char)byte) ? end + 1 : NULL;
    }
    if (*pattern == '\\' && pattern[1])
        return pattern[1] == byte ? pattern + 2 : NULL;
    return *pattern == '?' || *pattern == byte ? pattern + 1 : NULL;
}

/* Here and in match_path only the last star is ever retried, so no pattern takes exponential time.
 * fnmatch would depend on the locale, and need a copy of each name. */
static bool match_name(const char *pattern, const char *name)
{
    const char *after_star = NULL, *retry = NULL;
    while (*name && *name != '/') {
        const char *rest = NULL;
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if ((rest = match_byte(pattern, *name))) {
            pattern = rest;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static const char *next_name(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

static bool match_path(const struct bb_texts *names, const char *path)
{
    size_t at = 0, after_stars = 0;
    const char *retry = NULL;
    while (at < names->len && path) {
        if (is_any_depth(names->items[at])) {
            after_stars = ++at;
            retry = path;
        } else if (match_name(names->items[at], path)) {
            at++;
            path = next_name(path);
        } else {
            at = after_stars;
            path = retry = retry ? next_name(retry) : NULL;
        }
    }
    return at == names->len;
}

bool bb_globs_match(const struct bb_globs *globs, const char *path)
{
    for (size_t i = globs->len; i-- > 0;)
        if (match_path(&globs->items[i].names, path))
            return !globs->items[i].negated;
    return false;
}
