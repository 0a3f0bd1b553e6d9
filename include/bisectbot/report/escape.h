/* Keeps outside text as text, wherever it is shown. Each function takes any bytes, treats NULL as
 * empty, gives valid UTF-8, and redacts whatever has the shape of a secret. */
#pragma once

#include "bisectbot/base/text.h"

/* Puts *** for tokens, private keys, credentials in URLs and each of `secrets` (or NULL). */
const char *bb_redact(struct bb_arena *arena, const char *text, const struct bb_texts *secrets);
/* Only `secrets`, and nothing else is changed: for text that is already JSON or Markdown. */
const char *bb_redact_values(struct bb_arena *arena, const char *text,
                             const struct bb_texts *secrets);

/* For a terminal or a CI log: no control codes and no workflow commands. Lines are kept. */
const char *bb_escape_terminal(struct bb_arena *arena, const char *text);

/* Markdown from which no mention, backlink, link, HTML or formatting can come. */

/* Prose, on one line. `Backticked` spans, and words that GitHub would link, become code. */
const char *bb_markdown_text(struct bb_arena *arena, const char *text);
/* One code span. */
const char *bb_markdown_code(struct bb_arena *arena, const char *text);
/* A fenced block, with its last newline. It must start a line. `language` may be NULL. */
const char *bb_markdown_block(struct bb_arena *arena, const char *language, const char *text);
