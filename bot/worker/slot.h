/* A slot: the folders in which one request at a time runs, and the stamps that say what they hold.
 *
 *     ROOT/work/PROJECT/N/       a slot
 *     ROOT/work/PROJECT/shared/  submodules' mirrors and, on another machine, received source
 *
 * A step can write only inside the folders of `bb_slot_writable`. The worker may empty those, but
 * otherwise reaches into them only through the sandbox. A stamp is removed before what it describes
 * is touched, and written once that is whole again, so the worker may be killed at any moment. */
#pragma once

#include "bisectbot/base/digest.h"
#include "bisectbot/os/file.h"
#include "bisectbot/protocol/channel.h"

struct bb_interpreter {
    const char *executable, *version, *prefix, *base_prefix;
};

struct bb_slot {
    struct bb_arena *life;  /* lasts as long as the worker */
    struct bb_arena *arena; /* lasts for one request */
    struct bb_loop *loop;
    struct bb_channel *channel;
    const struct bb_setup *setup;
    const struct bb_config *config;
    const char *root, *blobs, *shared, *dir;
    int lock;

    struct bb_texts variables;      /* what every step starts from */
    const char *home;               /* the slot's folder that is the next step's home */
    struct bb_container *container; /* NULL without steps.image */
    bool sandboxed;
    const char *no_sandbox;
    struct bb_interpreter python; /* zeroed until it is needed */
    struct bb_texts objects;      /* the git objects that this request's trees borrow */
};

/* Ended by NULL. */
extern const char *const bb_slot_writable[];

/* Takes the first slot that no other worker holds, and fills in the paths. */
int bb_slot_open(struct bb_slot *slot, struct bb_error *err);
void bb_slot_close(struct bb_slot *slot);

const char *bb_slot_path(const struct bb_slot *slot, const char *name);
int bb_slot_empty(const struct bb_slot *slot, const char *name, struct bb_error *err);
/* Waits for a lock on what slots share; the caller closes `*fd` if it is not -1. */
int bb_slot_lock_shared(const struct bb_slot *slot, const char *name, int *fd,
                        struct bb_error *err);
BB_PRINTF(3, 4)
void bb_slot_note(const struct bb_slot *slot, enum bb_event_kind kind, const char *format, ...);

const char *bb_stamp_path(const struct bb_slot *slot, const char *name);
/* The data is NULL if there is no such stamp. */
struct bb_bytes bb_stamp_read(const struct bb_slot *slot, const char *name);
bool bb_stamp_is(const struct bb_slot *slot, const char *name, const char *key);
/* NULL removes it. */
int bb_stamp_set(const struct bb_slot *slot, const char *name, const char *key,
                 struct bb_error *err);
/* A key made of these texts, any of which may be NULL. */
const char *bb_stamp_key(const struct bb_slot *slot, struct bb_texts parts);
