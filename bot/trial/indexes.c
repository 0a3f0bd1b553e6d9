#include "bisectbot/trial/indexes.h"

#include <string.h>

static struct bb_texts pinned_indexes(struct bb_arena *arena, const struct bb_context *context,
                                      const struct bb_pin *pin)
{
    struct bb_texts indexes = {0};
    struct bb_pin committed = {0};
    struct bb_error ignored;
    if (bb_pins_read(arena, context, "HEAD", &committed, &ignored) < 0 || !bb_pin_name(&committed))
        committed = *pin;
    BB_EACH (const char *, index, &committed.values.indexes)
        BB_PUSH(arena, &indexes,
                strstr(*index, "://") ? *index : bb_path_join(arena, context->dir, *index));
    return indexes;
}

/* For its indexes, or for the certificates that it trusts. */
static bool needs_pip(const struct bb_texts *indexes)
{
    BB_EACH (const char *, index, indexes)
        if (bb_text_starts(*index, "https:"))
            return true;
    return !indexes->len;
}

struct bb_catalog *bb_indexes_open(struct bb_arena *arena, const struct bb_context *context,
                                   const struct bb_python *python, const struct bb_pin *pin)
{
    const struct bb_texts *configured = &context->config->wheels.indexes;
    struct bb_catalog_options options = {
        .loop = context->loop,
        .sink = context->sink,
        .state_dir = context->state_dir,
        .python = python,
        .indexes = configured->len ? *configured : pinned_indexes(arena, context, pin),
        .like = pin->values.version,
    };
    if (needs_pip(&options.indexes))
        options.pip = bb_python_ask_pip(arena, context->loop, python, context->dir);
    return bb_catalog_new(&options);
}
