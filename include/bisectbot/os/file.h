/* Files, folders and locks. Every descriptor is closed on exec. */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/base/text.h"

struct bb_bytes {
    char *data; /* followed by a NUL */
    size_t len;
};

/* Returns `path` itself if it is absolute. */
const char *bb_path_join(struct bb_arena *arena, const char *dir, const char *path);
const char *bb_path_parent(struct bb_arena *arena, const char *path);
/* Points into `path`. */
const char *bb_path_name(const char *path);
/* Absolute and free of links. NULL, with errno set, if it leads nowhere. */
const char *bb_path_real(struct bb_arena *arena, const char *path);
/* Whether the path is relative and has no ".." part, so that it cannot leave its folder. */
bool bb_path_is_inside(const char *path);

/* A folder counts too. */
bool bb_file_exists(const char *path);
bool bb_dir_exists(const char *path);

/* Calls `take` with each chunk of the file until it returns false. */
int bb_file_stream(const char *path, bool (*take)(void *context, const char *data, size_t len),
                   void *context, struct bb_error *err);
int bb_file_read(struct bb_arena *arena, const char *path, size_t limit, struct bb_bytes *bytes,
                 struct bb_error *err);
/* Replaces the file in one step, keeping its mode, and makes its folder if need be. */
int bb_file_write(const char *path, const void *data, size_t len, struct bb_error *err);
int bb_file_copy(const char *from, const char *to, struct bb_error *err);
int bb_file_digest(struct bb_arena *arena, const char *path, const char **sha256,
                   struct bb_error *err);
/* Writes it all or returns false with errno set. */
bool bb_fd_write(int fd, const void *data, size_t len);

int bb_dir_make(const char *path, struct bb_error *err);
/* The names in a folder, sorted. */
int bb_dir_list(struct bb_arena *arena, const char *path, struct bb_texts *names,
                struct bb_error *err);
/* Removes a file or a whole folder, following no link. A missing one is no error. */
int bb_tree_remove(const char *path, struct bb_error *err);

/* Takes an advisory lock without waiting. `*fd` holds it until closed, or is -1 if another process
 * has it. */
int bb_file_try_lock(const char *path, bool shared, int *fd, struct bb_error *err);
