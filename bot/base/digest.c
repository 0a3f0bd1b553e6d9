#include "bisectbot/base/digest.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct bb_digest {
    EVP_MD_CTX *state;
};

struct bb_digest *bb_digest_new(void)
{
    struct bb_digest *digest = bb_alloc(1, sizeof(*digest));
    digest->state = EVP_MD_CTX_new();
    if (!digest->state || !EVP_DigestInit_ex(digest->state, EVP_sha256(), NULL))
        abort();
    return digest;
}

void bb_digest_update(struct bb_digest *digest, const void *data, size_t len)
{
    if (!EVP_DigestUpdate(digest->state, data, len))
        abort();
}

void bb_digest_field(struct bb_digest *digest, const char *text)
{
    bb_digest_update(digest, text ? "+" : "-", 1);
    if (text)
        bb_digest_update(digest, text, strlen(text) + 1);
}

void bb_digest_fields(struct bb_digest *digest, const struct bb_texts *texts)
{
    for (size_t i = 0; i < texts->len; i++)
        bb_digest_field(digest, texts->items[i]);
    bb_digest_update(digest, "]", 1);
}

const char *bb_digest_finish(struct bb_digest *digest, struct bb_arena *arena)
{
    unsigned char raw[EVP_MAX_MD_SIZE];
    if (!EVP_DigestFinal_ex(digest->state, raw, NULL))
        abort();
    EVP_MD_CTX_free(digest->state);
    free(digest);
    char *hex = bb_arena_alloc(arena, BB_DIGEST_HEX_SIZE, 1);
    for (size_t i = 0; i < BB_DIGEST_HEX_SIZE / 2; i++)
        snprintf(hex + 2 * i, 3, "%02x", raw[i]);
    return hex;
}

const char *bb_digest_of(struct bb_arena *arena, const void *data, size_t len)
{
    struct bb_digest *digest = bb_digest_new();
    bb_digest_update(digest, data, len);
    return bb_digest_finish(digest, arena);
}
