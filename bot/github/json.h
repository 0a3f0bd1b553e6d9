/* The objects that come both from GitHub's API and in its events. */
#pragma once

#include "bisectbot/base/json.h"
#include "bisectbot/github/issues.h"
#include "bisectbot/github/runs.h"

#include <jansson.h>

struct bb_issue bb_issue_read(struct bb_arena *arena, const json_t *object);
struct bb_comment bb_comment_read(struct bb_arena *arena, const json_t *object);
struct bb_ci_run bb_ci_run_read(struct bb_arena *arena, const json_t *object);
