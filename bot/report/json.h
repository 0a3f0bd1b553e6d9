/* The pieces of JSON that the reports of all commands share. Each returns a new reference. */
#pragma once

#include "bisectbot/model/report.h"

#include <jansson.h>

/* Any bytes become valid UTF-8, less secrets. NULL becomes null. */
json_t *bb_json_text(const char *text);
json_t *bb_json_texts(const struct bb_texts *texts);

json_t *bb_json_failure(const struct bb_failure *failure);
json_t *bb_json_drift(const struct bb_drift *drift);
/* null where there is neither a commit nor a pull request. */
json_t *bb_json_change(const struct bb_change *change);
json_t *bb_json_companion(const struct bb_companion *companion);

/* Takes the value, and returns it indented and with a last newline. */
const char *bb_json_finish(struct bb_arena *arena, json_t *value);
