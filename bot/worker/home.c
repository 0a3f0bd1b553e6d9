#include "home.h"

#include "tree.h"

/* A home that is in use has other paths mounted in it, so each copy runs in another than it fills.
 */
static int copy_prepared(struct bb_slot *slot, const char *function, const char *to,
                         struct bb_error *err)
{
    struct bb_capture capture;
    struct bb_texts words =
        BB_TEXTS(function, bb_slot_path(slot, BB_HOME_PREPARED), bb_slot_path(slot, to));
    slot->home = BB_HOME_PREPARED;
    int status =
        slot->sandboxed || slot->container ? bb_tree_script(slot, words, &capture, err) : 0;
    slot->home = to;
    return status;
}

int bb_home_share_prepared(struct bb_slot *slot, struct bb_error *err)
{
    return copy_prepared(slot, "merge", BB_HOME_LASTING, err);
}

int bb_home_use_clean(struct bb_slot *slot, bool prepared, struct bb_error *err)
{
    if (prepared)
        return copy_prepared(slot, "mirror", BB_HOME_CLEAN, err);
    slot->home = BB_HOME_CLEAN;
    return bb_slot_empty(slot, BB_HOME_CLEAN, err);
}
