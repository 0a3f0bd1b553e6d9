#include "bisectbot/trial/indexes.h"

#include <string.h>

static struct bb_texts pinned_indexes(struct bb_arena *arena, const struct bb_context *context,
                                      const struct bb_pin *pin)
{
    struct bb_texts indexes = {0};
    struct bb_pin committed = {0};
    struct bb_error ignored;
    if (bb_pins_read(arena, context, "HEAD", &committed, &ignored) < 0 ||
        (!bb_pin_name(&committed) && bb_pin_name(pin)))
        committed = *pin;
    BB_EACH (const char *, index, &committed.values.indexes)
        BB_PUSH(arena, &indexes,
                strstr(*index, "://") ? *index : bb_path_join(arena, context->dir, *index));
    return indexes;
}

struct bb_catalog *bb_indexes_open(struct bb_arena *arena, const struct bb_context *context,
                                   const struct bb_python *python, const struct bb_pin *pin)
{
    const struct bb_config *config = context->config;
    struct bb_catalog_options options = {
        .loop = context->loop,
        .sink = context->sink,
        .state_dir = context->state_dir,
        .python = python,
        .indexes = config->wheels.indexes,
        .pip_dir = context->dir,
        .like = pin->values.version,
    };
    if (!options.indexes.len)
        options.indexes = pinned_indexes(arena, context, pin);
    /* A nightly must not be mixed with the releases on pip's index. */
    if (config->wheels.package)
        BB_PUSH(arena, &options.own_indexes,
                (struct bb_package_indexes){config->wheels.package, options.indexes});
    BB_EACH (const struct bb_sibling_config, sibling, &config->wheels.siblings)
        BB_PUSH(arena, &options.own_indexes,
                (struct bb_package_indexes){sibling->package, options.indexes});
    BB_EACH (const struct bb_dependency_config, dependency, &config->dependencies)
        BB_PUSH(arena, &options.own_indexes,
                (struct bb_package_indexes){dependency->package, dependency->indexes});
    return bb_catalog_new(&options);
}
