/* Steps' output, of which a flood keeps only the start and the end. A zeroed one is empty. */
#pragma once

#include "bisectbot/base/buf.h"
#include "bisectbot/protocol/message.h"

#include <inttypes.h>

#define BB_OUTPUT_CUT BB_OUTPUT_CUT_START "%" PRIu64 " bytes here]\n"

enum {
    BB_OUTPUT_HEAD_BYTES = 8 << 20,
    BB_OUTPUT_TAIL_BYTES = 24 << 20,
};

struct bb_output {
    struct bb_buf head, tail;
    uint64_t dropped_bytes;
    void (*copy)(void *context, const char *data, size_t len); /* optional: sees each append */
    void *context;
};

void bb_output_append(struct bb_output *output, const char *data, size_t len);
/* Joins the two parts, at line ends and around a line that counts what is left out. The result is
 * borrowed until the next change. */
const struct bb_buf *bb_output_join(struct bb_output *output);
/* It is empty afterwards. */
void bb_output_release(struct bb_output *output);
