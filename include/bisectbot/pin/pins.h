/* The downstream's pin: all the files of pin.file, submodules included, read as one value.
 * Wherever a downstream `commit` is asked for, any revision will do, and NULL is the work tree. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/model/report.h"
#include "bisectbot/pin/file.h"

struct bb_repo;

struct bb_pin {
    struct bb_pin_values values;
    const char *commit_file;  /* the file of `values.commit` or `values.ref` */
    const char *version_file; /* the file of `values.version` */
    const char *digest_file;
    const char *submodule; /* its path, if one of pin.file is a submodule */
};

/* Without pin.file or an upstream, or at a commit that has none of the files, the pin is empty. In
 * the work tree, a file that is missing or holds no pin is a usage error, which says what
 * pin.pattern to write. */
int bb_pins_read(struct bb_arena *arena, const struct bb_context *context, const char *commit,
                 struct bb_pin *pin, struct bb_error *err);

/* What to resolve: the version, else the commit, else the ref. NULL if the pin is empty. */
const char *bb_pin_name(const struct bb_pin *pin);
/* The file that bb_pin_name came from. */
const char *bb_pin_file(const struct bb_pin *pin);
/* Whether both pin the same upstream. Siblings do not count. */
bool bb_pin_equal(const struct bb_pin *a, const struct bb_pin *b);

/* The last pin that differs from the one at `commit`, along first parents, and the last downstream
 * commit that had it. The pin is empty and `*held_at` NULL if the history has none. */
int bb_pins_previous(struct bb_arena *arena, const struct bb_context *context, const char *commit,
                     struct bb_pin *pin, const char **held_at, struct bb_error *err);

struct bb_pin_edit {
    const char *path;         /* inside the downstream */
    struct bb_bytes contents; /* the whole new file */
    const char *gitlink;      /* instead of `contents`: the submodule's new commit */
};

struct bb_pin_edits {
    struct bb_pin_edit *items;
    size_t len, cap;
};

/* The files that change when the pins at `commit` are pointed at `target`; nothing is written.
 * A file gets `wheel_commit` if what it holds now is itself a nightly's commit, or is unknown to
 * `upstream` (which may be NULL), and otherwise the commit on the branch. */
int bb_pins_edits(struct bb_arena *arena, const struct bb_context *context,
                  struct bb_repo *upstream, const char *commit, const struct bb_pin_target *target,
                  struct bb_pin_edits *edits, struct bb_error *err);

/* The submodules, requirements and hash files that moved between two states of the downstream,
 * other than the upstream's and its siblings'. Empty outside a git checkout. */
int bb_pins_others(struct bb_arena *arena, const struct bb_context *context, const char *before,
                   const char *after, struct bb_drifts *drifts, struct bb_error *err);
