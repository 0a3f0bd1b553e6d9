#include "trace.h"

#include "bisectbot/base/embedded.h"

#include <string.h>

enum {
    COLLECT_TIMEOUT_MS = 120000
};

void bb_trace_script(const struct bb_work *work, struct bb_script *script)
{
    static const char *const FILES[] = {"sitecustomize.py", "start.sh"};
    struct bb_arena *arena = work->slot->arena;
    const char *dir = bb_slot_path(work->slot, "inputs/tracer");
    for (size_t i = 0; i < BB_COUNT(FILES); i++) {
        const char *text = bb_embedded(bb_path_join(arena, "bot/worker/tracer", FILES[i]));
        struct bb_error ignored;
        if (bb_file_write(bb_path_join(arena, dir, FILES[i]), text, strlen(text), &ignored) < 0)
            return;
    }
    BB_PUSH(arena, &script->env, bb_text_format(arena, "BISECT_TRACER=%s", dir));
    /* On the script's first line, so that its lines keep their numbers. */
    script->text = bb_text_format(arena, ". \"$BISECT_TRACER/start.sh\" || :; %s", script->text);
}

void bb_trace_collect(struct bb_work *work)
{
    struct bb_launch launch = {
        .argv = BB_TEXTS("sh", "-c", bb_embedded("bot/worker/tracer/collect.sh")),
        .dir = work->downstream.dir,
        .timeout_ms = COLLECT_TIMEOUT_MS,
    };
    struct bb_capture capture;
    struct bb_error ignored;
    if (bb_launch_helper(work->slot, &launch, &capture, &ignored) == 0 && capture.out_len)
        bb_work_store(work, capture.out, capture.out_len, &work->result.trace, &ignored);
}
