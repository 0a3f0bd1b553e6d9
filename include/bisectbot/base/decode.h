/* Bytes to text, and back. Every file and log that people save goes through here. */
#pragma once

#include "bisectbot/base/buf.h"

/* "UTF-16LE" or "UTF-16BE" if the first bytes show it, and otherwise NULL, for UTF-8. */
const char *bb_decode_utf16_name(const char *bytes, size_t len);

/* Appends the bytes in another encoding, by iconv's names. What is not valid UTF-16 becomes U+FFFD.
 * Returns how many bytes at the end are only part of a character, for a stream to keep. */
size_t bb_decode_convert(struct bb_buf *out, const char *to, const char *from, const char *bytes,
                         size_t len);

/* Valid UTF-8 with LF line ends and no byte order mark, from UTF-8 or from UTF-16 of either order,
 * marked or not. Each NUL or invalid byte becomes U+FFFD. */
BB_NEVER_NULL char *bb_decode_text(struct bb_arena *arena, const char *bytes, size_t len);
