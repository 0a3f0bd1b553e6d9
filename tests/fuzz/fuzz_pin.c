/* Reads any bytes as a pin file and as a lock file. Rewriting them to no target must change
 * nothing. */
#include "pin/lock_formats.h"

#include "bisectbot/base/decode.h"
#include "bisectbot/pin/file.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_arena arena = {0};
    struct bb_error err;
    struct bb_bytes bytes = {bb_arena_alloc(&arena, size + 1, 1), size};
    if (size)
        memcpy(bytes.data, data, size);
    struct bb_pin_query query = {
        "torch", "pytorch", {0}, size % 4 ? NULL : "pin\\((\\w*),?(\\S*)\\)", NULL};
    BB_PUSH(&arena, &query.siblings, "torchvision");
    struct bb_pin_target target = {0};
    struct bb_pin_values values;
    struct bb_bytes out;
    if (bb_pin_parse(&arena, &query, "pin.txt", &bytes, &values, &err) == 0 &&
        (bb_pin_rewrite(&arena, &query, "pin.txt", &bytes, &target, &out, &err) < 0 ||
         out.len != size || memcmp(out.data, bytes.data, size) != 0))
        abort();
    target.commit = "21fec65781bebe867faf209f89bb687ffd236ca4";
    target.version = "2.4.0.dev20240401+cpu";
    bb_pin_rewrite(&arena, &query, "pin.txt", &bytes, &target, &out, &err);
    bb_pin_list_all(&arena, "pin.txt", &bytes);
    bb_pin_pull_request(&arena, &bytes);
    struct bb_lock_file lock;
    for (enum bb_lock_format format = BB_LOCK_REQUIREMENTS; format <= BB_LOCK_PYLOCK; format++)
        bb_lock_parse(&arena, format, bb_decode_text(&arena, bytes.data, size), &lock, &err);
    bb_arena_release(&arena);
    return 0;
}
