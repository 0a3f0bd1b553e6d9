/* Lays each variant over the file and reads the result, so that a mistake in one shows at once. */
#include "keys.h"

#include "bisectbot/base/suggest.h"

#include <fnmatch.h>

enum {
    VARIANTS_MAX = 64
};

/* Maps are joined key by key, an empty value removes its key, and anything else replaces. */
static struct bb_node *lay_over(struct bb_arena *arena, const struct bb_node *below,
                                const struct bb_node *above, struct bb_texts left_out)
{
    struct bb_node *joined = BB_NEW(arena, struct bb_node);
    *joined = (struct bb_node){.kind = BB_NODE_MAP, .line = above->line};
    BB_EACH (const struct bb_node_entry, entry, &below->entries)
        if (!bb_node_get(above, entry->key) && !bb_texts_contain(&left_out, entry->key))
            BB_PUSH(arena, &joined->entries, *entry);
    BB_EACH (const struct bb_node_entry, entry, &above->entries) {
        struct bb_node_entry result = *entry;
        const struct bb_node *old = bb_node_get(below, entry->key);
        if (entry->value->kind == BB_NODE_NULL || bb_texts_contain(&left_out, entry->key))
            continue;
        if (old && old->kind == BB_NODE_MAP && entry->value->kind == BB_NODE_MAP)
            result.value = lay_over(arena, old, entry->value, (struct bb_texts){0});
        BB_PUSH(arena, &joined->entries, result);
    }
    return joined;
}

int bb_read_variants(const struct bb_value *file, struct bb_config *config)
{
    struct bb_arena *arena = file->reader->arena;
    struct bb_value list = bb_value_child(file, "variants");
    struct bb_values items = {0};
    struct bb_texts names = {0};
    if (config->variants.len > VARIANTS_MAX)
        return bb_value_fail(&list, "has more than %d items", VARIANTS_MAX);
    if (config->variants.len && bb_value_items(&list, &items) < 0)
        return -1;
    for (size_t i = 0; i < items.len; i++) {
        struct bb_variant *variant = &config->variants.items[i];
        if (bb_texts_contain(&names, variant->name))
            return bb_value_fail(&items.items[i], "has two named '%s'", variant->name);
        BB_PUSH(arena, &names, variant->name);
        struct bb_config *result = BB_NEW(arena, struct bb_config);
        struct bb_value joined = *file;
        joined.node =
            lay_over(arena, file->node, items.items[i].node, BB_TEXTS("variants", "name", "jobs"));
        if (bb_read_config(&joined, result) < 0)
            return bb_error_cause(file->reader->err, "this is with the variant '%s'",
                                  variant->name);
        result->variant = variant->name;
        result->variants = config->variants;
        variant->config = result;
    }
    return 0;
}

bool bb_config_job_matches(const struct bb_texts *patterns, const char *job)
{
    /* The names of a matrix's jobs often hold brackets, which a pattern would read as a set. */
    BB_EACH (const char *, pattern, patterns)
        if (bb_text_equal(*pattern, job) || fnmatch(*pattern, job, 0) == 0)
            return true;
    return false;
}

const struct bb_config *bb_config_for_job(const struct bb_config *config, const char *job)
{
    BB_EACH (const struct bb_variant, variant, &config->variants)
        if (bb_config_job_matches(&variant->jobs, job))
            return variant->config;
    return config;
}

int bb_config_choose_variant(struct bb_arena *arena, const char *name,
                             const struct bb_config **config, struct bb_error *err)
{
    struct bb_texts names = {0};
    BB_EACH (const struct bb_variant, variant, &(*config)->variants) {
        if (bb_text_equal(variant->name, name)) {
            *config = variant->config;
            return 0;
        }
        BB_PUSH(arena, &names, variant->name);
    }
    const char *meant = bb_suggest(name, &names);
    bb_fail_usage(err, "%s has no variant '%s'", (*config)->path, name);
    if (meant)
        return bb_error_hint(err, "did you mean '%s'?", meant);
    if (!names.len)
        return bb_error_hint(err, "add it under the key `variants`");
    return bb_error_hint(err, "its variants are %s", bb_texts_join(arena, &names, ", "));
}
