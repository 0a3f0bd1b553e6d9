#include "bisectbot/config/config.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_arena arena = {0};
    struct bb_config config;
    struct bb_error err;
    if (bb_config_parse(&arena, "b.yml", (const char *)data, size, "/down", &config, &err) == 0)
        assert((!config.upstream.repo || config.upstream.repo[0] != '-') && config.runners.len &&
               config.test.timeout_ms > 0);
    else
        assert(err.kind == BB_ERROR_USAGE && bb_text_starts(err.message, "b.yml"));
    bb_arena_release(&arena);
    return 0;
}
