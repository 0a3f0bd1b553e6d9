/* Fitting text to a terminal of 80 columns. */
#pragma once

#include "bisectbot/base/text.h"

/* `lead` and then `text`, ending in a line break. Later lines start with `indent` spaces. A word
 * or a piece of `code` is never split, so it may stick out. Redact the text first: a secret that
 * holds a space would no longer be recognised. */
const char *bb_wrap(struct bb_arena *arena, const char *lead, size_t indent, const char *text);
