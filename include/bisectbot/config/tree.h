/* A YAML document as a tree, with its aliases and merge keys resolved. Scalars stay text, so that
 * `3.10` and `no` mean what they say. */
#pragma once

#include "bisectbot/base/error.h"

enum {
    BB_CONFIG_BYTES_MAX = 256 << 10,
    BB_CONFIG_DEPTH_MAX = 32,
    BB_CONFIG_EXPANDED_MAX = 4 << 20, /* bytes, with every alias written out */
};

enum bb_node_kind {
    BB_NODE_NULL,
    BB_NODE_SCALAR,
    BB_NODE_LIST,
    BB_NODE_MAP,
};

struct bb_node_entry {
    const char *key; /* NULL in a list */
    size_t line;
    const struct bb_node *value;
};

struct bb_node {
    enum bb_node_kind kind;
    size_t line;
    const char *text; /* of a scalar */
    BB_VEC(struct bb_node_entry) entries;
    size_t expanded_bytes;
};

/* `text` is UTF-8, and `path` names it in messages. */
int bb_tree_parse(struct bb_arena *arena, const char *path, const char *text,
                  const struct bb_node **root, struct bb_error *err);
/* The value of a key, or NULL if there is none or `map` is no map. */
const struct bb_node *bb_node_get(const struct bb_node *map, const char *key);
/* The text of a key's value, or NULL if that is no scalar. */
const char *bb_node_text(const struct bb_node *map, const char *key);
