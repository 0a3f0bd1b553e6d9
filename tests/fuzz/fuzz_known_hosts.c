#include "runner/known_hosts.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_arena arena = {0};
    struct bb_known_host host = {0};
    bb_known_hosts_read(&arena, bb_text_slice(&arena, (const char *)data, size),
                        "[tpu-1.example.org]:2222", &host);
    assert(host.keys.len == host.types.len);
    bb_arena_release(&arena);
    return 0;
}
