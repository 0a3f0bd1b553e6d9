#include "bisectbot/app/demo.h"

#include "bisectbot/app/bisect.h"
#include "bisectbot/base/embedded.h"
#include "bisectbot/os/file.h"
#include "bisectbot/os/process.h"

int bb_demo_generate(struct bb_arena *arena, const struct bb_context *context, const char *dir,
                     struct bb_error *err)
{
    struct bb_command command = {.argv = BB_TEXTS("python3", "-I", "-"), .dir = dir};
    struct bb_capture capture;
    bb_info(&context->sink, "generating a failed roll in %s", dir);
    int status = bb_process_run(arena, context->loop, &command, bb_embedded("bot/app/demo_roll.py"),
                                &capture, err);
    if (status == 0 && capture.status.code != 0) {
        struct bb_texts said = bb_text_split(arena, capture.err, '\n');
        bb_detail(&context->sink, "%s", capture.err);
        status = bb_fail(err, "%s", said.len ? said.items[said.len - 1] : "python3 failed");
    }
    if (status < 0 && err->kind == BB_ERROR_CANCELLED)
        return -1;
    if (status < 0) {
        bb_error_push_message(err, "cannot generate the demo");
        return bb_error_hint(err, "it needs git, a C compiler and Python with its headers: "
                                  "apt-get install git gcc libc6-dev python3-dev python3-venv");
    }
    struct bb_texts lines = bb_text_split(arena, capture.out, '\n');
    for (size_t i = 0; i < lines.len; i++)
        bb_info(&context->sink, "  %s", lines.items[i]);
    return 0;
}

int bb_demo_bisect(struct bb_arena *arena, const struct bb_context *context, const char *dir,
                   struct bb_report *report, struct bb_error *err)
{
    struct bb_config *config = BB_NEW(arena, struct bb_config);
    struct bb_context downstream = *context;
    downstream.config = config;
    downstream.dir = bb_path_join(arena, dir, "npu");
    downstream.state_dir = bb_path_join(arena, dir, "state");
    if (bb_dir_make(downstream.state_dir, err) < 0 ||
        bb_config_load(arena, "bisectbot.yml", downstream.dir, config, err) < 0)
        return -1;
    bb_info(&context->sink, "$ bisectbot run --log ../roll.log");
    struct bb_bisect_options options = {.log = bb_path_join(arena, dir, "roll.log")};
    return bb_bisect(arena, &downstream, &options, report, err);
}
