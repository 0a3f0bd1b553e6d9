#include "bisectbot/protocol/message.h"

#include <assert.h>
#include <string.h>

union message {
    struct bb_setup setup;
    struct bb_request request;
    struct bb_result result;
    struct bb_runner_check check;
    struct bb_error error;
    struct bb_worker_note note;
    struct bb_source_want want;
    struct bb_source_refs refs;
};

/* Whatever decodes must survive another round unchanged. */
static void decode(const struct bb_wire_frame *frame)
{
    struct bb_arena arena = {0};
    struct bb_error err;
    union message message;
    if (bb_message_decode(&arena, frame->type, frame, &message, &err) == 0) {
        const char *text = bb_message_encode(&arena, frame->type, &message);
        struct bb_wire_frame again = {frame->type, text, strlen(text)};
        int status = bb_message_decode(&arena, frame->type, &again, &message, &err);
        assert(status == 0 && !strcmp(text, bb_message_encode(&arena, frame->type, &message)));
    }
    bb_arena_release(&arena);
}

/* The input is a stream that arrives in pieces, and also one bare payload after its type. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char with_payload[] = "SQRKEBNGP";
    struct bb_frame_reader reader = {.greeted = size % 2};
    struct bb_wire_frame frame;
    struct bb_error err;
    int found = 0;
    for (size_t at = 0; at < size && found >= 0; at += 61) {
        bb_buf_append(&reader.input, data + at, BB_MIN(size - at, 61));
        while ((found = bb_frame_next(&reader, &frame, &err)) > 0)
            if (strchr(with_payload, (int)frame.type))
                decode(&frame);
    }
    bb_buf_release(&reader.input);
    if (size && data[0] && strchr(with_payload, data[0]))
        decode(&(struct bb_wire_frame){data[0], (const char *)data + 1, size - 1});
    return 0;
}
