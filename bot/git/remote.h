/* The repository that a mirror copies. One on this machine is read directly, which is quicker than
 * a fetch and works for a partial clone too. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/git/bare.h"
#include "bisectbot/git/mirror.h"

struct bb_remote_ref {
    const char *name, *id;
};

struct bb_remote {
    struct bb_arena arena;
    struct bb_mirror_options options;
    const char *shown;                 /* its address, without credentials */
    struct bb_repo *local;             /* if it is on this machine */
    const char *head;                  /* the branch that its HEAD names, or NULL */
    BB_VEC(struct bb_remote_ref) refs; /* its branches and tags */
    struct bb_map indexes;
    bool has_fetched;
};

/* Lists its refs. Release it after an error too. */
int bb_remote_init(struct bb_remote *remote, const struct bb_mirror_options *options,
                   struct bb_error *err);
void bb_remote_release(struct bb_remote *remote);

/* The branch or tag of this full name, or NULL. */
const struct bb_remote_ref *bb_remote_find(const struct bb_remote *remote, const char *name);
/* Asks for the id behind a ref that is neither, such as refs/pull/12/head; NULL if it has none. */
int bb_remote_ask(struct bb_remote *remote, const char *name, const char **id,
                  struct bb_error *err);

/* Brings objects, and all that they reach, into a locked repository. It sets no ref. */
int bb_remote_fetch(struct bb_remote *remote, const struct bb_bare *bare, struct bb_repo *repo,
                    const struct bb_texts *ids, struct bb_error *err);
/* Whether a fetch failed because the remote has no such object, or will not serve it by id. */
bool bb_remote_lacks(const struct bb_error *err);
