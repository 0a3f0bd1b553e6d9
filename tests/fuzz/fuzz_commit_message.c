/* Reads any bytes as a commit message. What it names must be fit to look up. */
#include "bisectbot/git/message.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct bb_message_reader *reader;
    if (!reader)
        reader = bb_message_reader_new();
    struct bb_arena arena = {0};
    const char *text = bb_text_slice(&arena, (const char *)data, size);
    struct bb_message message = bb_message_read(&arena, reader, "example/ember", text);
    int64_t number = 0;
    if (message.pr && !bb_text_to_count(message.pr, &number))
        abort();
    BB_EACH (const char *, commit, &message.commits)
        if (!bb_text_is_hex(*commit, 7, 40))
            abort();
    bb_arena_release(&arena);
    return 0;
}
