/* Base64, for small things such as keys, hashes and signatures. */
#pragma once

#include "bisectbot/base/text.h"

BB_NEVER_NULL char *bb_base64_encode(struct bb_arena *arena, const void *data, size_t len);
/* With '-' and '_' for '+' and '/', and without padding. */
BB_NEVER_NULL char *bb_base64_encode_url(struct bb_arena *arena, const void *data, size_t len);
/* NULL if it is not base64, or is longer than 1 MiB. */
const unsigned char *bb_base64_decode(struct bb_arena *arena, const char *text, size_t *len);
