/* TOML, as a tree in an arena. Only strings keep their values. */
#pragma once

#include "bisectbot/base/error.h"

struct bb_toml {
    const char *key;       /* NULL for an array's item, and for the top */
    const char *text;      /* NULL unless it is a string */
    size_t line, column;   /* where the value starts, from 1, in characters */
    struct bb_toml *items; /* of a table or an array */
    size_t len;
};

/* `text` is UTF-8. */
int bb_toml_parse(struct bb_arena *arena, const char *text, struct bb_toml *top,
                  struct bb_error *err);

/* `path` is keys joined by dots. Where there is no such value, the result is an empty one. */
BB_NEVER_NULL const struct bb_toml *bb_toml_get(const struct bb_toml *table, const char *path);
