#include "decoder.h"

#include "bisectbot/base/decode.h"

#include <string.h>

enum {
    SNIFF_BYTES = 16384
};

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
    struct bb_buf text = {0};
    size_t left = bb_decode_convert(&text, "UTF-8", decoder->utf16, bb_buf_text(&decoder->held),
                                    decoder->held.len);
    pass_on(decoder, bb_buf_text(&text), text.len);
    bb_buf_release(&text);
    bb_buf_consume(&decoder->held, decoder->held.len - left);
}

static void sniff(struct bb_decoder *decoder)
{
    const char *start = bb_buf_text(&decoder->held);
    size_t len = decoder->held.len;
    decoder->utf16 = bb_decode_utf16_name(start, len);
    decoder->sniffed = true;
    decoder->lone_returns = !memchr(start, '\n', len);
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
    bb_buf_release(&decoder->held);
    *decoder = (struct bb_decoder){.take = decoder->take, .context = decoder->context};
}
