/* Progress. Only cli/ prints: every other folder tells a sink what it is doing. */
#pragma once

#include "bisectbot/model/activity.h"

#include <stdint.h>

enum bb_event_kind {
    BB_EVENT_INFO,
    BB_EVENT_DETAIL, /* shown with --verbose */
    BB_EVENT_WARNING,
    BB_EVENT_TRANSFER, /* `text` names the file */
    BB_EVENT_RUNNING,  /* every second while runners work, and once more when they have stopped */
};

/* Borrowed for the length of the call. The text may come from outside. */
struct bb_event {
    enum bb_event_kind kind;
    const char *text;
    int64_t done_bytes, total_bytes; /* the total is 0 while unknown */
    bool finished;
    const struct bb_activities *running; /* the longest-running step first */
};

/* A zeroed sink drops every event. */
struct bb_sink {
    void (*emit)(void *context, const struct bb_event *event);
    void *context;
};

void bb_sink_emit(const struct bb_sink *sink, const struct bb_event *event);
BB_PRINTF(3, 4)
void bb_sink_say(const struct bb_sink *sink, enum bb_event_kind kind, const char *format, ...);

#define bb_info(sink, ...) bb_sink_say(sink, BB_EVENT_INFO, __VA_ARGS__)
#define bb_detail(sink, ...) bb_sink_say(sink, BB_EVENT_DETAIL, __VA_ARGS__)
#define bb_warn(sink, ...) bb_sink_say(sink, BB_EVENT_WARNING, __VA_ARGS__)
