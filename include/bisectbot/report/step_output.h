/* A step's output as people may see it: redacted as a comment is, with no control codes and no
 * workflow commands. */
#pragma once

#include "bisectbot/base/buf.h"
#include "bisectbot/base/text.h"

const char *bb_step_output_text(struct bb_arena *arena, const char *data, size_t len,
                                const struct bb_texts *secrets);

/* For output that comes in pieces: takes from `pending` what can be shown without splitting a
 * secret, and returns its text. Pass the rest to bb_step_output_text when no more will come. */
const char *bb_step_output_take(struct bb_arena *arena, struct bb_buf *pending,
                                const struct bb_texts *secrets);
