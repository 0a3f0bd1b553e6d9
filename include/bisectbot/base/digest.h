/* SHA-256, for content addresses and for the keys of jobs, builds and trials. */
#pragma once

#include "bisectbot/base/text.h"

enum {
    BB_DIGEST_HEX_SIZE = 65 /* with the NUL */
};

struct bb_digest;

struct bb_digest *bb_digest_new(void);
void bb_digest_update(struct bb_digest *digest, const void *data, size_t len);
/* Add one field of a key. Fields cannot run into each other, and NULL differs from "". */
void bb_digest_field(struct bb_digest *digest, const char *text);
void bb_digest_fields(struct bb_digest *digest, const struct bb_texts *texts);
/* Frees the digest and returns it in lower-case hex. */
const char *bb_digest_finish(struct bb_digest *digest, struct bb_arena *arena);

const char *bb_digest_of(struct bb_arena *arena, const void *data, size_t len);
