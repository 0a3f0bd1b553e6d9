/* The stream between the pool, a relay and a worker. Each side opens with a greeting, which may
 * follow what a login script prints, and goes on in frames:
 *
 *     TYPE LENGTH \n  PAYLOAD \n
 *
 * TYPE is one letter and LENGTH is eight hex digits. The last newline is for srun, which forwards
 * whole lines. */
#pragma once

#include "bisectbot/base/buf.h"
#include "bisectbot/base/error.h"

#define BB_GREETING_START "bisectbot-worker "
/* The number changes whenever a message does. */
#define BB_GREETING_VERSION BB_VERSION "/2"
#define BB_GREETING BB_GREETING_START BB_GREETING_VERSION "\n"

enum {
    BB_FRAME_MAX_BYTES = 64 << 20,
    BB_FRAME_NOISE_MAX_BYTES = 64 << 10, /* before the greeting */
};

/* message.h has the payloads. */
enum bb_frame_type {
    BB_FRAME_SETUP = 'S',   /* to a worker, once */
    BB_FRAME_REQUEST = 'Q', /* answered by RESULT or ERROR */
    BB_FRAME_CHECK = 'C',   /* answered by CHECKED or ERROR */
    BB_FRAME_RESULT = 'R',
    BB_FRAME_CHECKED = 'K',
    BB_FRAME_ERROR = 'E',  /* this request failed */
    BB_FRAME_BROKEN = 'B', /* the runner failed, and the sender is about to end */
    BB_FRAME_NOTE = 'N',
    BB_FRAME_OUTPUT = 'O', /* a running step's number as one digit, then more of its output */
    BB_FRAME_SHELL = 'I',  /* the path of the pipe that a shell is about to read */
    BB_FRAME_HEARTBEAT = 'H',
    BB_FRAME_WANT_BLOB = 'W',   /* a SHA-256; answered by DATA frames */
    BB_FRAME_WANT_SOURCE = 'G', /* answered by SOURCE, then a git pack in DATA frames */
    BB_FRAME_SOURCE = 'P',
    BB_FRAME_DATA = 'D', /* an empty one ends the file */
};

struct bb_wire_frame {
    enum bb_frame_type type;
    const char *data; /* borrowed until the reader's next call */
    size_t len;
};

/* A zeroed one is ready. Append what arrives to `input`, and release that in the end. */
struct bb_frame_reader {
    struct bb_buf input;
    size_t taken;
    bool greeted;
};

void bb_frame_append(struct bb_buf *out, enum bb_frame_type type, const void *data, size_t len);
/* 1 with a frame, 0 if more input is needed, or -1. Another version is a usage error. */
int bb_frame_next(struct bb_frame_reader *reader, struct bb_wire_frame *frame,
                  struct bb_error *err);
