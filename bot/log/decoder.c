#include "decoder.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

enum {
    SNIFF_BYTES = 16384,
    PIECE_BYTES = 16384,
};

/* Without a BOM, UTF-16 shows in the NULs beside its ASCII characters. */
static const char *utf16_name(const char *data, size_t len)
{
    if (len >= 2 && memcmp(data, "\xff\xfe", 2) == 0)
        return "UTF-16LE";
    if (len >= 2 && memcmp(data, "\xfe\xff", 2) == 0)
        return "UTF-16BE";
    size_t nuls[2] = {0};
    for (size_t i = 0; i < len; i++)
        nuls[i % 2] += !data[i];
    if (nuls[1] > len / 4 && nuls[0] <= len / 16)
        return "UTF-16LE";
    return nuls[0] > len / 4 && nuls[1] <= len / 16 ? "UTF-16BE" : NULL;
}

static void pass_on(struct bb_decoder *decoder, const char *data, size_t len)
{
    const char *newline = decoder->lone_returns ? memchr(data, '\n', len) : NULL;
    const char *end = newline ? newline : data + len;
    const char *rest = data;
    for (const char *at; decoder->lone_returns && (at = memchr(rest, '\r', (size_t)(end - rest)));
         rest = at + 1) {
        decoder->take(decoder->context, rest, (size_t)(at - rest));
        decoder->take(decoder->context, "\n", 1);
    }
    decoder->lone_returns &= !newline;
    decoder->take(decoder->context, rest, len - (size_t)(rest - data));
}

static void convert_held(struct bb_decoder *decoder)
{
    char *in = decoder->held.data;
    size_t in_left = decoder->held.len;
    while (in_left >= 2) {
        char piece[PIECE_BYTES];
        char *out = piece;
        size_t out_left = sizeof(piece);
        int problem =
            iconv(decoder->converter, &in, &in_left, &out, &out_left) == SIZE_MAX ? errno : 0;
        pass_on(decoder, piece, sizeof(piece) - out_left);
        if (problem == EINVAL)
            break;
        if (problem == EILSEQ) {
            pass_on(decoder, "\xef\xbf\xbd", 3);
            in += 2;
            in_left -= 2;
        }
    }
    bb_buf_consume(&decoder->held, decoder->held.len - in_left);
}

static void sniff(struct bb_decoder *decoder)
{
    const char *start = bb_buf_text(&decoder->held);
    size_t len = decoder->held.len;
    const char *name = utf16_name(start, len);
    decoder->sniffed = true;
    decoder->lone_returns = !memchr(start, '\n', len);
    if (name) {
        decoder->converter = iconv_open("UTF-8", name);
        decoder->utf16 = (intptr_t)decoder->converter != -1;
    }
    if (decoder->utf16) {
        convert_held(decoder);
    } else {
        pass_on(decoder, start, len);
        bb_buf_release(&decoder->held);
    }
}

void bb_decoder_feed(struct bb_decoder *decoder, const char *data, size_t len)
{
    while (len && (!decoder->sniffed || decoder->utf16)) {
        size_t part = BB_MIN(len, SNIFF_BYTES - decoder->held.len);
        bb_buf_append(&decoder->held, data, part);
        data += part;
        len -= part;
        if (decoder->sniffed)
            convert_held(decoder);
        else if (decoder->held.len == SNIFF_BYTES)
            sniff(decoder);
    }
    if (len)
        pass_on(decoder, data, len);
}

void bb_decoder_finish(struct bb_decoder *decoder)
{
    if (!decoder->sniffed)
        sniff(decoder);
    if (decoder->utf16)
        iconv_close(decoder->converter);
    bb_buf_release(&decoder->held);
    *decoder = (struct bb_decoder){.take = decoder->take, .context = decoder->context};
}
