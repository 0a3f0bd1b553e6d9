/* Texts in JSON objects. What is absent or of another type is NULL or empty. */
#pragma once

#include "bisectbot/base/text.h"

#include <jansson.h>

const char *bb_member_text(struct bb_arena *arena, const json_t *object, const char *key);
struct bb_texts bb_member_texts(struct bb_arena *arena, const json_t *object, const char *key);
json_t *bb_texts_to_json(const struct bb_texts *texts);
