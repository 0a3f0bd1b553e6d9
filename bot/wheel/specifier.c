#include "parts.h"

#include <string.h>

/* One clause, such as ">=2.1" or "!=2.2.*". */
struct clause {
    const char *sign;
    bool wildcard;
    struct bb_version_parts bound;
};

static bool parse_clause(struct bb_arena *arena, const char *text, struct clause *clause)
{
    size_t len = strspn(text, "<>=!~");
    char *bound = bb_text_trim(arena, text + len);
    *clause = (struct clause){.sign = bb_text_slice(arena, text, len),
                              .wildcard = bb_text_ends(bound, ".*")};
    if (clause->wildcard)
        bound[strlen(bound) - 2] = '\0';
    return bb_version_parse(bound, &clause->bound);
}

static bool equals(const struct bb_version_parts *version, const struct clause *clause)
{
    if (clause->wildcard)
        return !bb_parts_compare_release(version, &clause->bound, clause->bound.release_len);
    struct bb_version_parts compared = *version;
    if (!clause->bound.local.len)
        compared.local.len = 0;
    return !bb_parts_compare(&compared, &clause->bound);
}

/* "<2.0" does not let in 2.0's own pre-releases. */
static bool is_below(const struct bb_version_parts *version, struct bb_version_parts bound)
{
    bound.has_dev = bound.has_dev || !bound.pre_kind;
    return bb_parts_compare(version, &bound) < 0;
}

/* ">2.0" does not let in 2.0's own post-releases. */
static bool is_above(struct bb_version_parts version, const struct bb_version_parts *bound)
{
    if (version.has_post && !bound->has_post && !bound->has_dev) {
        version.has_post = version.has_dev = false;
        version.post.len = version.dev.len = 0;
    }
    return bb_parts_compare(&version, bound) > 0;
}

static bool meets(struct bb_version_parts version, const struct clause *clause)
{
    const struct bb_version_parts *bound = &clause->bound;
    if (!strcmp(clause->sign, "==="))
        return !bb_parts_compare(&version, bound);
    if (!strcmp(clause->sign, "==") || !strcmp(clause->sign, "!="))
        return equals(&version, clause) == (clause->sign[0] == '=');
    version.local.len = 0;
    int order = bb_parts_compare(&version, bound);
    if (!strcmp(clause->sign, "~="))
        return bound->release_len > 1 && order >= 0 &&
               !bb_parts_compare_release(&version, bound, bound->release_len - 1);
    if (!strcmp(clause->sign, "<"))
        return is_below(&version, *bound);
    if (!strcmp(clause->sign, ">"))
        return is_above(version, bound);
    return (!strcmp(clause->sign, "<=") && order <= 0) ||
           (!strcmp(clause->sign, ">=") && order >= 0);
}

static int side_of_clause(struct bb_arena *arena, const struct bb_version_parts *version,
                          const char *text)
{
    struct clause clause;
    if (!text[0])
        return 0;
    if (!parse_clause(arena, text, &clause))
        return 1;
    if (meets(*version, &clause))
        return 0;
    if (clause.sign[0] == '<' || clause.sign[0] == '>')
        return clause.sign[0] == '<' ? 1 : -1;
    return bb_parts_compare(version, &clause.bound) < 0 ? -1 : 1;
}

int bb_version_side(const char *version, const char *specifiers)
{
    struct bb_arena arena = {0};
    struct bb_version_parts parts;
    struct bb_texts clauses = bb_text_split(&arena, specifiers, ',');
    int side = bb_version_parse(version, &parts) ? 0 : -1;
    for (size_t i = 0; !side && i < clauses.len; i++)
        side = side_of_clause(&arena, &parts, bb_text_trim(&arena, clauses.items[i]));
    bb_arena_release(&arena);
    return side;
}

bool bb_version_matches(const char *version, const char *specifiers)
{
    return bb_version_side(version, specifiers) == 0;
}
