/* What a mistyped command, flag or key was meant to be. */
#pragma once

#include "bisectbot/base/text.h"

/* The nearest of the known words, or NULL if none is near enough to be a slip. */
const char *bb_suggest(const char *typed, const struct bb_texts *known);
