#include "bisectbot/model/event.h"

#include "bisectbot/base/text.h"

void bb_sink_emit(const struct bb_sink *sink, const struct bb_event *event)
{
    if (sink->emit)
        sink->emit(sink->context, event);
}

void bb_sink_say(const struct bb_sink *sink, enum bb_event_kind kind, const char *format, ...)
{
    struct bb_arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    struct bb_event event = {.kind = kind, .text = bb_text_vformat(&arena, format, arguments)};
    va_end(arguments);
    bb_sink_emit(sink, &event);
    bb_arena_release(&arena);
}
