/* The files of a checkout that may say something about its upstream. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/os/file.h"

struct bb_survey_file {
    const char *path;
    struct bb_bytes bytes;
    const char *gitlink, *url; /* of a submodule, which has no bytes */
    bool may_pin;              /* its name is that of a file with pins in it */
};

struct bb_survey_files {
    struct bb_survey_file *items;
    size_t len, cap;
};

/* Tracked files or, where git tracks none, all that are near the top. */
int bb_survey_files_load(struct bb_arena *arena, const struct bb_context *context,
                         struct bb_survey_files *files, struct bb_error *err);
