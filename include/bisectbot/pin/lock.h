/* The exact pins of every package: requirements files, uv.lock, poetry.lock and pylock.toml. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/wheel/python.h"

enum bb_lock_format {
    BB_LOCK_REQUIREMENTS,
    BB_LOCK_UV,
    BB_LOCK_POETRY,
    BB_LOCK_PYLOCK,
};

enum bb_locked_source {
    BB_LOCKED_INDEX,
    BB_LOCKED_PATH,
    BB_LOCKED_GIT,
    BB_LOCKED_URL,
};

struct bb_locked {
    const char *package; /* normalized */
    const char *version; /* normalized; it may be NULL unless the source is an index */
    enum bb_locked_source source;
    /* The path or the address, with its commit and without credentials. NULL for an index. */
    const char *location;
    const char *file; /* the one that pins it, inside the downstream */
};

struct bb_lock {
    struct bb_locked *items; /* one for each package, sorted by name */
    size_t len, cap;
    struct bb_tree_edits files; /* those that were read, as they are */
    struct bb_texts problems;   /* a sentence for each file that cannot be read */
};

/* What the downstream pins for this interpreter at `commit`, which may be any revision, or NULL
 * for the work tree. It reads pin.file and then test.requirements, with the files that those
 * include, and the first pin of a package wins. Every extra and group counts as installed. A file
 * that the commit lacks, or that is in none of the formats, pins nothing. */
int bb_lock_read(struct bb_arena *arena, const struct bb_context *context,
                 const struct bb_python *python, const char *commit, struct bb_lock *lock,
                 struct bb_error *err);

/* By any spelling of the name, or NULL. */
const struct bb_locked *bb_lock_find(const struct bb_lock *lock, const char *package);
/* Whether both are the same version from the same place. Either may be NULL. */
bool bb_locked_equal(const struct bb_locked *a, const struct bb_locked *b);

/* By the file's name. Any name that is not a lock file's is taken for a requirements file. */
enum bb_lock_format bb_lock_format(const char *path);
