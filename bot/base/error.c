#include "bisectbot/base/error.h"

#include "bisectbot/base/buf.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy first, since an argument may point into the error itself. */
#define FORMAT_INTO(text, format)                                                                  \
    char text[BB_ERROR_TEXT_MAX] = "";                                                             \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(text, sizeof(text), format, arguments);                                              \
    va_end(arguments)

void bb_error_set(struct bb_error *err, enum bb_error_kind kind, const char *format, ...)
{
    FORMAT_INTO(text, format);
    err->kind = kind;
    err->cause_count = 0;
    err->hint[0] = '\0';
    memcpy(err->message, text, sizeof(text));
}

void bb_error_set_errno(struct bb_error *err, const char *format, ...)
{
    int number = errno;
    FORMAT_INTO(text, format);
    bb_error_set(err, BB_ERROR_FAULT, "%s", text);
    bb_error_push_cause(err, "%s", strerror(number));
    if (number == ENOSPC || number == EDQUOT)
        bb_error_set_hint(err, "free some space (`bisectbot gc` trims the caches) and run the same "
                               "command again");
    errno = number;
}

void bb_error_push_message(struct bb_error *err, const char *format, ...)
{
    FORMAT_INTO(text, format);
    /* When the list is full the old message is dropped: the root cause matters more. */
    if (err->cause_count < BB_ERROR_CAUSES_MAX) {
        memmove(err->causes + 1, err->causes, err->cause_count * sizeof(err->causes[0]));
        memcpy(err->causes[0], err->message, sizeof(err->message));
        err->cause_count++;
    }
    memcpy(err->message, text, sizeof(text));
}

void bb_error_push_cause(struct bb_error *err, const char *format, ...)
{
    FORMAT_INTO(text, format);
    if (err->cause_count < BB_ERROR_CAUSES_MAX)
        err->cause_count++;
    memcpy(err->causes[err->cause_count - 1], text, sizeof(text));
}

void bb_error_set_hint(struct bb_error *err, const char *format, ...)
{
    FORMAT_INTO(text, format);
    memcpy(err->hint, text, sizeof(text));
}

const char *bb_error_line(struct bb_arena *arena, const struct bb_error *err)
{
    struct bb_buf line = {0};
    bb_buf_puts(&line, err->message);
    for (size_t i = 0; i < err->cause_count; i++)
        bb_buf_printf(&line, ": %s", err->causes[i]);
    return bb_buf_finish(&line, arena);
}
