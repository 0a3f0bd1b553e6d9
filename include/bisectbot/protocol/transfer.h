/* Blobs and commits on their way between a relay and a worker on another machine. Source travels as
 * a git pack of what the worker lacks. */
#pragma once

#include "bisectbot/protocol/channel.h"

/* Asks for the blob unless the cache `blobs` has it, and checks what comes against its name. */
int bb_transfer_fetch_blob(struct bb_channel *channel, const char *blobs, const char *sha256,
                           struct bb_error *err);
int bb_transfer_send_blob(struct bb_channel *channel, const char *blobs, const char *sha256,
                          struct bb_error *err);

/* Asks for the commit unless `git_dir`, a repository that only this module writes, has it. */
int bb_transfer_fetch_source(struct bb_loop *loop, struct bb_channel *channel, const char *git_dir,
                             const char *commit, struct bb_error *err);
/* The pack is made in the cache `blobs`, and removed once it is sent. */
int bb_transfer_send_source(struct bb_loop *loop, struct bb_channel *channel, const char *blobs,
                            const char *git_dir, const struct bb_source_want *want,
                            struct bb_error *err);

/* The tags and shallow commits for a clone of `git_dir` at `commit`: versions come from
 * `git describe` in many builds. */
int bb_transfer_source_refs(struct bb_arena *arena, struct bb_loop *loop, const char *git_dir,
                            const char *commit, struct bb_source_refs *refs, struct bb_error *err);
