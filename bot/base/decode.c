#include "bisectbot/base/decode.h"

#include "bisectbot/base/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define REPLACEMENT "\xef\xbf\xbd"

/* Without a mark, UTF-16 shows in the NULs beside its ASCII characters. */
const char *bb_decode_utf16_name(const char *bytes, size_t len)
{
    size_t nuls[2] = {0};
    len = BB_MIN(len, 16384);
    for (size_t i = 0; i < len; i++)
        nuls[i % 2] += !bytes[i];
    for (size_t big = 0; len >= 2 && big < 2; big++)
        if (memcmp(bytes, big ? "\xfe\xff" : "\xff\xfe", 2) == 0 ||
            (nuls[!big] > len / 4 && nuls[big] <= len / 16))
            return big ? "UTF-16BE" : "UTF-16LE";
    return NULL;
}

size_t bb_decode_convert(struct bb_buf *out, const char *to, const char *from, const char *bytes,
                         size_t len)
{
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        abort();
    char *in = (char *)bytes;
    for (int problem = 0; len && problem != EINVAL;) {
        char chunk[4096], *end = chunk;
        size_t room = sizeof(chunk);
        problem = iconv(converter, &in, &len, &end, &room) == SIZE_MAX ? errno : 0;
        bb_buf_append(out, chunk, sizeof(chunk) - room);
        if (problem == EILSEQ) {
            bb_buf_puts(out, REPLACEMENT);
            in += BB_MIN(len, 2);
            len -= BB_MIN(len, 2);
        }
    }
    iconv_close(converter);
    return len;
}

char *bb_decode_text(struct bb_arena *arena, const char *bytes, size_t len)
{
    struct bb_buf narrow = {0};
    const char *wide = bb_decode_utf16_name(bytes, len);
    if (wide && bb_decode_convert(&narrow, "UTF-8", wide, bytes, len))
        bb_buf_puts(&narrow, REPLACEMENT);
    char *text = bb_text_utf8(arena, wide ? bb_buf_text(&narrow) : bytes, wide ? narrow.len : len);
    bb_buf_release(&narrow);
    while (bb_text_starts(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    return bb_text_replace(arena, bb_text_replace(arena, text, "\r\n", "\n"), "\r", "\n");
}
