/* Versions, requirements and wheel names. The input is up to three lines. */
#include "bisectbot/wheel/version.h"

#include <assert.h>
#include <string.h>

static int sign_of(const char *a, const char *b)
{
    int order = bb_version_compare(a, b);
    return (order > 0) - (order < 0);
}

static void check_version(struct bb_arena *arena, const char *text)
{
    const char *normal = bb_version_normalize(arena, text);
    bb_version_date(text);
    /* Spelling it out can take a version past the limit on length. */
    if (normal && bb_version_valid(normal)) {
        assert(sign_of(normal, text) == 0);
        assert(!strcmp(bb_version_normalize(arena, normal), normal));
        assert(bb_version_matches(text, bb_text_format(arena, "==%s", normal)));
    }
}

static void read_as_everything(struct bb_arena *arena, const char *text, const char *other)
{
    struct bb_requirement requirement;
    struct bb_wheel_name name;
    check_version(arena, text);
    if (bb_requirement_parse(arena, text, &requirement))
        bb_version_matches(other, requirement.specifiers);
    if (bb_wheel_name_parse(arena, text, &name)) {
        assert(!strchr(text, '/'));
        bb_platform_serves(name.platforms.items[0], other);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_arena arena = {0};
    struct bb_texts lines =
        bb_text_split(&arena, bb_text_slice(&arena, (const char *)data, size), '\n');
    while (lines.len < 3)
        BB_PUSH(&arena, &lines, "1.0");
    const char *a = lines.items[0], *b = lines.items[1], *c = lines.items[2];
    read_as_everything(&arena, a, b);
    assert(sign_of(a, b) == -sign_of(b, a));
    assert(sign_of(a, b) > 0 || sign_of(b, c) > 0 || sign_of(a, c) <= 0);
    bb_arena_release(&arena);
    return 0;
}
