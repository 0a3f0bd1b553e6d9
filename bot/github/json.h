/* Reading GitHub's JSON, in which any field may be missing, null or of another type. A `path` is
 * keys joined by dots. */
#pragma once

#include "bisectbot/github/issues.h"
#include "bisectbot/github/runs.h"

#include <jansson.h>

/* NULL unless it is JSON. */
json_t *bb_field_load(const char *text, size_t len);
/* Writes the value out and releases it. */
const char *bb_field_dump(struct bb_arena *arena, json_t *value);

/* NULL, 0 or false where there is no such value. */
const json_t *bb_field(const json_t *object, const char *path);
const char *bb_field_text(struct bb_arena *arena, const json_t *object, const char *path);
bool bb_field_is(const json_t *object, const char *path, const char *text);
int64_t bb_field_number(const json_t *object, const char *path);
/* Only a full commit id, so that it can be given to git. */
const char *bb_field_commit(struct bb_arena *arena, const json_t *object, const char *path);
int64_t bb_field_time(const json_t *object, const char *path);

/* The objects that come both from the API and in events. */
struct bb_issue bb_issue_read(struct bb_arena *arena, const json_t *object);
struct bb_comment bb_comment_read(struct bb_arena *arena, const json_t *object);
struct bb_ci_run bb_ci_run_read(struct bb_arena *arena, const json_t *object);
