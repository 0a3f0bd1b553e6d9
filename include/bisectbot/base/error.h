/* Errors. A function that can fail returns 0 or -1 and, on -1, has filled the caller's bb_error.
 * The error owns no memory. Every macro here yields -1, so that it can be returned. */
#pragma once

#include "bisectbot/base/memory.h"

enum bb_error_kind {
    BB_ERROR_FAULT,     /* bisectbot could not do its work */
    BB_ERROR_USAGE,     /* the command or the configuration is wrong */
    BB_ERROR_CANCELLED, /* a signal or a request stopped the work */
};

enum {
    BB_ERROR_TEXT_MAX = 1024,
    BB_ERROR_CAUSES_MAX = 4
};

struct bb_error {
    enum bb_error_kind kind;
    char message[BB_ERROR_TEXT_MAX];
    char causes[BB_ERROR_CAUSES_MAX][BB_ERROR_TEXT_MAX]; /* outermost first */
    size_t cause_count;
    char hint[BB_ERROR_TEXT_MAX];
};

/* Start a new error. bb_fail_errno gives errno's text as the cause. */
#define bb_fail(err, ...) (bb_error_set(err, BB_ERROR_FAULT, __VA_ARGS__), bb_failed())
#define bb_fail_usage(err, ...) (bb_error_set(err, BB_ERROR_USAGE, __VA_ARGS__), bb_failed())
#define bb_fail_errno(err, ...) (bb_error_set_errno(err, __VA_ARGS__), bb_failed())

/* Add to an error. Wrapping puts a new message on top and makes the old one its first cause. */
#define bb_error_wrap(err, ...) (bb_error_push_message(err, __VA_ARGS__), bb_failed())
#define bb_error_cause(err, ...) (bb_error_push_cause(err, __VA_ARGS__), bb_failed())
#define bb_error_hint(err, ...) (bb_error_set_hint(err, __VA_ARGS__), bb_failed())

/* The message and its causes on one line. */
const char *bb_error_line(struct bb_arena *arena, const struct bb_error *err);

BB_PRINTF(3, 4)
void bb_error_set(struct bb_error *err, enum bb_error_kind kind, const char *format, ...);
BB_PRINTF(2, 3) void bb_error_set_errno(struct bb_error *err, const char *format, ...);
BB_PRINTF(2, 3) void bb_error_push_message(struct bb_error *err, const char *format, ...);
BB_PRINTF(2, 3) void bb_error_push_cause(struct bb_error *err, const char *format, ...);
BB_PRINTF(2, 3) void bb_error_set_hint(struct bb_error *err, const char *format, ...);

/* Inline, so that compilers and analysers see the status. */
static inline int bb_failed(void)
{
    return -1;
}
