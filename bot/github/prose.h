/* Tells what a comment says from what it only quotes or shows. */
#pragma once

#include "bisectbot/base/text.h"

/* The lines of Markdown outside quotes, code blocks and HTML comments, trimmed. Where the reading
 * is in doubt, a line is left out. */
struct bb_texts bb_prose_lines(struct bb_arena *arena, const char *markdown);
