/* Strings and lists of strings, in arenas. Nothing here depends on the locale. */
#pragma once

#include "bisectbot/base/memory.h"

#include <stdarg.h>
#include <stdint.h>

struct bb_texts {
    const char **items;
    size_t len, cap;
};

/* A literal list, which lasts as long as the enclosing block. */
#define BB_TEXTS(...)                                                                              \
    ((struct bb_texts){.items = (const char *[]){__VA_ARGS__},                                     \
                       .len = sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)})

/* An array as a list, only to be read. */
#define BB_TEXTS_OF(array)                                                                         \
    ((struct bb_texts){.items = (const char **)(array), .len = BB_COUNT(array)})

/* NULL stays NULL. */
char *bb_text_copy(struct bb_arena *arena, const char *text);
BB_NEVER_NULL char *bb_text_slice(struct bb_arena *arena, const char *start, size_t len);
BB_NEVER_NULL BB_PRINTF(2, 3) char *bb_text_format(struct bb_arena *arena, const char *format, ...);
BB_NEVER_NULL BB_PRINTF(2, 0) char *bb_text_vformat(struct bb_arena *arena, const char *format,
                                                    va_list arguments);
BB_NEVER_NULL char *bb_text_trim(struct bb_arena *arena, const char *text);
BB_NEVER_NULL char *bb_text_lower(struct bb_arena *arena, const char *text);
BB_NEVER_NULL char *bb_text_replace(struct bb_arena *arena, const char *text, const char *old,
                                    const char *new_text);
/* One word of a command that is shown to be pasted into a shell, quoted if it needs that. */
BB_NEVER_NULL const char *bb_text_shell_word(struct bb_arena *arena, const char *text);
/* Valid UTF-8: each NUL or invalid byte becomes U+FFFD. */
BB_NEVER_NULL char *bb_text_utf8(struct bb_arena *arena, const char *bytes, size_t len);
/* The last name in a repository's address or path: "docs.github.io" for ".../docs.github.io.git".
 */
BB_NEVER_NULL char *bb_text_repo_name(struct bb_arena *arena, const char *address);

/* NULL equals only NULL. */
bool bb_text_equal(const char *a, const char *b);
bool bb_text_starts(const char *text, const char *prefix);
bool bb_text_ends(const char *text, const char *suffix);
/* Whether the text is between `min` and `max` hex digits, and nothing else. */
bool bb_text_is_hex(const char *text, size_t min, size_t max);
/* Reads a whole text of decimal digits. */
bool bb_text_to_count(const char *text, int64_t *count);
/* The same, but 0 for any other text, and for NULL. */
int64_t bb_text_count_or_zero(const char *text);
/* The plural ending for a count: "" or "s". */
const char *bb_text_plural(size_t count);

/* Empty pieces are kept, except after a final separator. */
struct bb_texts bb_text_split(struct bb_arena *arena, const char *text, char separator);
BB_NEVER_NULL char *bb_texts_join(struct bb_arena *arena, const struct bb_texts *texts,
                                  const char *separator);
bool bb_texts_contain(const struct bb_texts *texts, const char *text);
/* Adds the text, borrowed, unless the list holds it already. */
void bb_texts_add(struct bb_arena *arena, struct bb_texts *texts, const char *text);
/* Adds each of `more`, borrowed, in the same way. */
void bb_texts_merge(struct bb_arena *arena, struct bb_texts *texts, struct bb_texts more);
/* Puts all of `more`, borrowed, at the end. */
void bb_texts_append(struct bb_arena *arena, struct bb_texts *texts, struct bb_texts more);
/* Copies the texts too. */
struct bb_texts bb_texts_copy(struct bb_arena *arena, const struct bb_texts *texts);
void bb_texts_sort(struct bb_texts *texts);

static inline bool bb_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}
