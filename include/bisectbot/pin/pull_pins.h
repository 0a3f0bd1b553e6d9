/* Which upstream pull request each of a downstream's pull requests asked for. The file that says so
 * is deleted before merging, and survives only in the history of refs/pull/N/head. */
#pragma once

#include "bisectbot/git/repo.h"
#include "bisectbot/model/event.h"
#include "bisectbot/os/loop.h"

struct bb_pull_pin {
    int64_t upstream_pr;
    int64_t pr;       /* 0 for a commit on the default branch itself */
    const char *head; /* of the pull request, or that commit */
    const char *path;
    bool closed; /* as far as the refs tell: GitHub keeps refs/pull/N/merge only while it is open */
};

struct bb_pull_pins {
    struct bb_pull_pin *items;
    size_t len, cap;
};

struct bb_pull_pin_options {
    struct bb_loop *loop;
    struct bb_sink sink;
    const char *state_dir;
    const char *file; /* a path, or a bare name, which matches in any folder */
};

/* Reads the checkout's own refs/pull or, if it has none, a copy of its remote's under
 * STATE/mirrors. A remote that cannot be reached is a warning. The result is cached until a ref
 * moves. */
int bb_pull_pins_load(struct bb_arena *arena, struct bb_repo *checkout,
                      const struct bb_pull_pin_options *options, struct bb_pull_pins *pins,
                      struct bb_error *err);
