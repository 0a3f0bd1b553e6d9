/* Small text files, as people save them. */
#pragma once

#include "bisectbot/base/memory.h"

/* Valid UTF-8 with LF line ends and no byte order mark, from UTF-8 or from UTF-16 of either order,
 * marked or not. Each NUL or invalid byte becomes U+FFFD. */
BB_NEVER_NULL char *bb_decode_text(struct bb_arena *arena, const char *bytes, size_t len);
