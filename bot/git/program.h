/* For this folder's own ways of running git. */
#pragma once

#include "bisectbot/git/program.h"

/* Arguments for a command that reads a whole tree or range. */
#define BB_GIT_SMALL_MEMORY                                                                        \
    "-c", "core.bigFileThreshold=4m", "-c", "core.packedGitWindowSize=8m", "-c",                   \
        "core.packedGitLimit=80m", "-c", "core.deltaBaseCacheLimit=64m"

/* Turns any ending but exit 0 into an error. `said` is git's standard error. */
int bb_git_check(const struct bb_git_call *call, const struct bb_exit *status, const char *said,
                 struct bb_error *err);

struct bb_git_stream {
    void (*output)(void *context, const char *data, size_t len); /* optional */
    void (*progress)(void *context, const char *line);           /* optional */
    void *context;
    int64_t silence_ms; /* git is stopped once it has said nothing for this long; 0 means never */
};

/* As bb_git_run, for output that is large or slow to come. */
int bb_git_stream(struct bb_loop *loop, const struct bb_git_call *call,
                  const struct bb_git_stream *stream, struct bb_error *err);
