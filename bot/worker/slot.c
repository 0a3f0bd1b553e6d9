#include "slot.h"

#include "home.h"
#include "variables.h"

#include <string.h>
#include <unistd.h>

#define REMOTE_ROOT ".cache/bisectbot/runner"

enum {
    SLOTS_MAX = 4096,
    STAMP_MAX_BYTES = 128 << 20,
    LOCK_POLL_MS = 20,
};

const char *const bb_slot_writable[] = {
    "source",   "sibling", "downstream",    "prepared-tree",  "fetch",       "out", "build-env",
    "test-env", "tmp",     BB_HOME_LASTING, BB_HOME_PREPARED, BB_HOME_CLEAN, NULL,
};

static int find_root(struct bb_slot *slot, struct bb_error *err)
{
    const char *root = slot->setup->runner.dir ? slot->setup->runner.dir : slot->setup->state_dir;
    if (!root)
        root = REMOTE_ROOT;
    root = bb_path_join(slot->life, bb_home_dir(slot->life),
                        bb_text_starts(root, "~/") ? root + 2 : root);
    if (bb_dir_make(root, err) < 0)
        return -1;
    slot->root = bb_path_real(slot->life, root);
    if (!slot->root)
        return bb_fail_errno(err, "cannot use the folder '%s'", root);
    slot->blobs = bb_path_join(
        slot->life, slot->setup->state_dir ? slot->setup->state_dir : slot->root, "blobs");
    return 0;
}

static int take_lock(struct bb_slot *slot, const char *project, struct bb_error *err)
{
    for (size_t i = 0; i < SLOTS_MAX; i++) {
        slot->dir = bb_text_format(slot->life, "%s/%zu", project, slot->setup->slot + i);
        if (bb_dir_make(slot->dir, err) < 0 ||
            bb_file_try_lock(bb_slot_path(slot, "lock"), false, &slot->lock, err) < 0)
            return -1;
        if (slot->lock >= 0)
            return 0;
    }
    return bb_fail(err, "every slot in '%s' is taken", project);
}

int bb_slot_open(struct bb_slot *slot, struct bb_error *err)
{
    slot->lock = -1;
    slot->home = BB_HOME_LASTING;
    if (find_root(slot, err) < 0)
        return -1;
    const char *project =
        bb_text_format(slot->life, "%s/work/%s", slot->root, slot->setup->project);
    slot->shared = bb_path_join(slot->life, project, "shared");
    if (bb_dir_make(slot->shared, err) < 0 || take_lock(slot, project, err) < 0)
        return -1;
    for (const char *const *name = bb_slot_writable; *name; name++)
        if (bb_dir_make(bb_slot_path(slot, *name), err) < 0)
            return -1;
    return bb_stamp_set(slot, "empty", "", err);
}

void bb_slot_close(struct bb_slot *slot)
{
    if (slot->lock >= 0)
        close(slot->lock);
}

const char *bb_slot_path(const struct bb_slot *slot, const char *name)
{
    return bb_path_join(slot->arena, slot->dir, name);
}

int bb_slot_empty(const struct bb_slot *slot, const char *name, struct bb_error *err)
{
    const char *path = bb_slot_path(slot, name);
    return bb_tree_remove(path, err) < 0 ? -1 : bb_dir_make(path, err);
}

int bb_slot_lock_shared(const struct bb_slot *slot, const char *name, int *fd, struct bb_error *err)
{
    const char *path = bb_text_format(slot->arena, "%s/%s.lock", slot->shared, name);
    int64_t deadline_ms = bb_clock_ms() + slot->config->test.setup_timeout_ms;
    while (bb_file_try_lock(path, false, fd, err) == 0) {
        if (*fd >= 0)
            return 0;
        if (slot->config->test.setup_timeout_ms && bb_clock_ms() > deadline_ms)
            return bb_fail(err, "another worker does not let go of '%s'", path);
        if (bb_loop_sleep(slot->loop, LOCK_POLL_MS, err) < 0)
            break;
    }
    return -1;
}

void bb_slot_note(const struct bb_slot *slot, enum bb_event_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct bb_worker_note note = {kind, bb_text_vformat(slot->arena, format, arguments)};
    va_end(arguments);
    bb_channel_send_message(slot->channel, BB_FRAME_NOTE, &note);
}

const char *bb_stamp_path(const struct bb_slot *slot, const char *name)
{
    return bb_text_format(slot->arena, "%s/stamps/%s", slot->dir, name);
}

struct bb_bytes bb_stamp_read(const struct bb_slot *slot, const char *name)
{
    struct bb_bytes bytes;
    struct bb_error ignored;
    if (bb_file_read(slot->arena, bb_stamp_path(slot, name), STAMP_MAX_BYTES, &bytes, &ignored) < 0)
        return (struct bb_bytes){0};
    return bytes;
}

bool bb_stamp_is(const struct bb_slot *slot, const char *name, const char *key)
{
    return bb_text_equal(bb_stamp_read(slot, name).data, key);
}

int bb_stamp_set(const struct bb_slot *slot, const char *name, const char *key,
                 struct bb_error *err)
{
    const char *path = bb_stamp_path(slot, name);
    return key ? bb_file_write(path, key, strlen(key), err) : bb_tree_remove(path, err);
}

const char *bb_stamp_key(const struct bb_slot *slot, struct bb_texts parts)
{
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &parts);
    return bb_digest_finish(digest, slot->arena);
}
