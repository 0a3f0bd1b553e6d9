/* The git program, for what libgit2 does badly: fetches, pushes and checkouts. It never prompts,
 * runs no hook, speaks English, and ignores the GIT_DIR and the like that this process was given.
 * Put "--" or "--end-of-options" before any argument that comes from outside. */
#pragma once

#include "bisectbot/os/process.h"

struct bb_git_call {
    struct bb_texts args; /* what follows "git" */
    const char *git_dir;  /* the repository; without it, git looks from `dir` */
    const char *dir;
    struct bb_texts env; /* NAME=value, on top of the rest */
    const char *input;
    int64_t timeout_ms; /* 0 means none */
    /* Read the user's and the system's git configuration: credentials, proxies, safe.directory. */
    bool user_config;
};

/* For callers that stream, sandbox the command, or want its exit code. `input` is left to them. */
struct bb_command bb_git_command(struct bb_arena *arena, const struct bb_git_call *call);

/* Any exit code but 0 is an error, with git's own words as the cause. `out` may be NULL; it gets
 * the standard output without its last newline. */
int bb_git_run(struct bb_arena *arena, struct bb_loop *loop, const struct bb_git_call *call,
               const char **out, struct bb_error *err);

/* Whether a branch or tag of this name is well formed and cannot be taken for an option. */
bool bb_git_is_ref_name(const char *name);
/* The address without any user name and password, for messages. */
const char *bb_git_public_url(struct bb_arena *arena, const char *url);
/* OWNER/NAME from a URL or an ssh address; NULL for a path. */
const char *bb_git_url_slug(struct bb_arena *arena, const char *url);
