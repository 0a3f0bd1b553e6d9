#include "bisectbot/base/base64.h"

#include <openssl/evp.h>
#include <string.h>

enum {
    TEXT_MAX_BYTES = 1 << 20
};

char *bb_base64_encode(struct bb_arena *arena, const void *data, size_t len)
{
    char *text = bb_arena_alloc(arena, len / 3 + 2, 4);
    EVP_EncodeBlock((unsigned char *)text, data, (int)len);
    return text;
}

char *bb_base64_encode_url(struct bb_arena *arena, const void *data, size_t len)
{
    char *text = bb_base64_encode(arena, data, len);
    text[strcspn(text, "=")] = '\0';
    return bb_text_replace(arena, bb_text_replace(arena, text, "+", "-"), "/", "_");
}

const unsigned char *bb_base64_decode(struct bb_arena *arena, const char *text, size_t *len)
{
    size_t text_len = strlen(text);
    if (text_len < 4 || text_len > TEXT_MAX_BYTES)
        return NULL;
    unsigned char *data = bb_arena_alloc(arena, text_len, 1);
    int padded = EVP_DecodeBlock(data, (const unsigned char *)text, (int)text_len);
    if (padded < 3)
        return NULL;
    *len = (size_t)padded - bb_text_ends(text, "=") - bb_text_ends(text, "==");
    return data;
}
