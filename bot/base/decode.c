#include "bisectbot/base/decode.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/text.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Without a mark, ASCII at the start gives UTF-16 away: every other byte is 0. */
static const char *wide_encoding(const char *bytes, size_t len)
{
    if (len < 2)
        return NULL;
    if (memcmp(bytes, "\xff\xfe", 2) == 0 || (len >= 4 && bytes[0] && !bytes[1] && !bytes[3]))
        return "UTF-16LE";
    if (memcmp(bytes, "\xfe\xff", 2) == 0 || (len >= 4 && !bytes[0] && bytes[1] && !bytes[2]))
        return "UTF-16BE";
    return NULL;
}

static char *from_wide(struct bb_arena *arena, const char *encoding, const char *bytes, size_t len)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return bb_text_utf8(arena, bytes, len);
    struct bb_buf narrow = {0};
    char *in = (char *)bytes;
    while (len) {
        char chunk[4096] = "";
        char *out = chunk;
        size_t room = sizeof(chunk);
        bool invalid = iconv(converter, &in, &len, &out, &room) == (size_t)-1 && errno != E2BIG;
        bb_buf_append(&narrow, chunk, sizeof(chunk) - room);
        if (invalid) {
            size_t unit = BB_MIN(len, 2);
            bb_buf_puts(&narrow, "\xef\xbf\xbd");
            in += unit;
            len -= unit;
        }
    }
    iconv_close(converter);
    char *text = bb_text_utf8(arena, bb_buf_text(&narrow), narrow.len);
    bb_buf_release(&narrow);
    return text;
}

char *bb_decode_text(struct bb_arena *arena, const char *bytes, size_t len)
{
    const char *encoding = wide_encoding(bytes, len);
    char *text =
        encoding ? from_wide(arena, encoding, bytes, len) : bb_text_utf8(arena, bytes, len);
    while (bb_text_starts(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    return bb_text_replace(arena, bb_text_replace(arena, text, "\r\n", "\n"), "\r", "\n");
}
