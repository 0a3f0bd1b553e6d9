/* The lines that a run of the tests executed, as a worker lists them: "@" and a file's path, then
 * one line number to a line, in the order in which they first ran. An "i" before a number says that
 * an import ran it. */
#pragma once

#include "bisectbot/base/text.h"

struct bb_traced_line {
    size_t number;
    size_t order; /* among the lines that no import ran, from 1; 0 for the others */
};

struct bb_traced_file {
    const char *path; /* on the machine that ran the tests */
    BB_VEC(struct bb_traced_line) lines;
};

struct bb_traced_files {
    struct bb_traced_file *items;
    size_t len, cap;
};

/* What it cannot read, it leaves out. */
struct bb_traced_files bb_traced_files_read(struct bb_arena *arena, const char *text);

struct bb_located {
    const char *path; /* in the repository, or NULL */
    size_t names;     /* how many folder and file names the two paths end with alike */
};

/* For each traced file: which of a repository's `paths` it was checked out or installed from. */
struct bb_located *bb_traced_files_locate(struct bb_arena *arena,
                                          const struct bb_traced_files *files,
                                          const struct bb_texts *paths);
