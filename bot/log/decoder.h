/* Turns a stream in UTF-8 or UTF-16, with any line ends, into bytes whose lines end in LF. */
#pragma once

#include "bisectbot/base/buf.h"

/* Zero it, then set `take` and `context`. */
struct bb_decoder {
    void (*take)(void *context, const char *data, size_t len);
    void *context;
    struct bb_buf held; /* the first bytes, or part of a UTF-16 character */
    const char *utf16;  /* its name, or NULL for UTF-8 */
    bool sniffed;
    bool lone_returns; /* lines have ended in CR alone so far */
};

void bb_decoder_feed(struct bb_decoder *decoder, const char *data, size_t len);
/* Passes on what is held, frees everything, and is ready for another stream. */
void bb_decoder_finish(struct bb_decoder *decoder);
