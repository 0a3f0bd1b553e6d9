/* A wheel as a ZIP archive whose members have been checked. */
#pragma once

#include "bisectbot/os/file.h"
#include "bisectbot/wheel/contents.h"

#include <zip.h>

struct bb_archive {
    zip_t *zip;
    struct bb_texts names; /* by index */
    const char *dist_info; /* NAME-VERSION.dist-info */
};

/* Both leave the archive for bb_archive_close, whether they fail or not. The source is taken. */
int bb_archive_open_file(struct bb_arena *arena, const char *path, int zip_flags,
                         struct bb_archive *archive, struct bb_error *err);
int bb_archive_open(struct bb_arena *arena, zip_source_t *source, int zip_flags,
                    struct bb_archive *archive, struct bb_error *err);
void bb_archive_close(struct bb_archive *archive);

/* `bytes->data` is NULL if there is no such member. */
int bb_archive_read(struct bb_arena *arena, const struct bb_archive *archive, const char *name,
                    struct bb_bytes *bytes, struct bb_error *err);
/* Where a member lands below site-packages, as a pointer into its name, or NULL if elsewhere. */
const char *bb_archive_installed(const char *name);

int bb_archive_info(struct bb_arena *arena, const struct bb_archive *archive,
                    struct bb_wheel_info *info, struct bb_error *err);
/* Fills in the package, the version and the requirements. False if the first two are missing. */
bool bb_metadata_parse(struct bb_arena *arena, const char *text, struct bb_wheel_info *info);
/* The commit that a version module records, or NULL. */
const char *bb_commit_in_module(struct bb_arena *arena, const char *source);
