/* What `roll` did, in each format. */
#pragma once

#include "bisectbot/model/roll.h"
#include "bisectbot/report/report.h"

/* Such as "Roll torch to 2.3.0.dev20240309": plain text, for a commit and a pull request. */
const char *bb_roll_title(struct bb_arena *arena, const struct bb_roll *roll);
const char *bb_roll_json(struct bb_arena *arena, const struct bb_roll *roll);
const char *bb_roll_terminal(struct bb_arena *arena, const struct bb_roll *roll,
                             const struct bb_render_options *options);
const char *bb_roll_markdown(struct bb_arena *arena, const struct bb_roll *roll,
                             const struct bb_render_options *options);
