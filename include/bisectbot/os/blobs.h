/* The content-addressed cache: wheels, build products and steps' output, each a read-only file
 * named by its SHA-256. Any number of processes may share one. `dir` is the cache's folder. */
#pragma once

#include "bisectbot/base/error.h"

const char *bb_blob_path(struct bb_arena *arena, const char *dir, const char *sha256);

/* Whether the blob is there and whole. A damaged one is removed. Marks it as recently used, in its
 * access time. */
bool bb_blob_verify(const char *dir, const char *sha256);

/* A new empty file on the cache's file system, to fill and then adopt. */
int bb_blob_scratch(struct bb_arena *arena, const char *dir, const char **path,
                    struct bb_error *err);
/* Moves a file into the cache. */
int bb_blob_adopt(struct bb_arena *arena, const char *dir, const char *path, const char **sha256,
                  struct bb_error *err);
/* Copies a file into the cache. */
int bb_blob_import(struct bb_arena *arena, const char *dir, const char *path, const char **sha256,
                   struct bb_error *err);
