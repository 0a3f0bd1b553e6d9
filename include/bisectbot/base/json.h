/* Reading JSON in which any field may be missing, null or of another type. A `path` is keys joined
 * by dots. The values are jansson's. */
#pragma once

#include "bisectbot/base/text.h"

#include <stdint.h>

struct json_t;

/* NULL unless it is JSON. */
struct json_t *bb_field_load(const char *text, size_t len);
/* Writes the value out and releases it. */
const char *bb_field_dump(struct bb_arena *arena, struct json_t *value);
/* A new array. */
struct json_t *bb_texts_to_json(const struct bb_texts *texts);

/* NULL, 0, false or empty where there is no such value. */
const struct json_t *bb_field(const struct json_t *object, const char *path);
const char *bb_field_text(struct bb_arena *arena, const struct json_t *object, const char *path);
struct bb_texts bb_field_texts(struct bb_arena *arena, const struct json_t *object,
                               const char *path);
bool bb_field_is(const struct json_t *object, const char *path, const char *text);
int64_t bb_field_number(const struct json_t *object, const char *path);
/* Only a full commit id, so that it can be given to git. */
const char *bb_field_commit(struct bb_arena *arena, const struct json_t *object, const char *path);
int64_t bb_field_time(const struct json_t *object, const char *path);
