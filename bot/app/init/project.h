/* The files of a checkout that may say something about its upstream or its CI. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/config/context.h"
#include "bisectbot/os/file.h"

/* The paths at which projects usually list what their tests need. */
#define BB_USUAL_REQUIREMENTS "^(?:(?:tests?|dev)[-_/])?requirements(?:[-_/](?:tests?|dev))?\\.txt$"

struct bb_project_file {
    const char *path;
    struct bb_bytes bytes;
    const char *text;          /* the bytes, decoded */
    const char *gitlink, *url; /* of a submodule, which has no bytes and no text */
    bool may_pin;              /* its name is that of a file with pins in it */
};

struct bb_project {
    struct bb_arena *arena;
    const struct bb_context *context;
    const char *package; /* its own, normalized; NULL unless pyproject.toml names one */
    BB_VEC(struct bb_project_file) files;
    struct bb_map by_path, by_name;
    struct bb_map by_pattern;
    BB_VEC(struct bb_regex *) regexes;
};

/* Loads the tracked files or, where git tracks none, all that are near the top. The project must be
 * released even if this fails. */
int bb_project_load(struct bb_arena *arena, const struct bb_context *context,
                    struct bb_project *project, struct bb_error *err);
void bb_project_release(struct bb_project *project);

/* The file that a script means by a word such as "$root/ci/test.sh": the one whose path is the
 * longest ending of the word, or else the only one of that name. NULL if there is none. */
const struct bb_project_file *bb_project_find(const struct bb_project *project, const char *word);
/* Whether the checkout has this file or folder. */
bool bb_project_has(const struct bb_project *project, const char *path);

/* A large project has a thousand jobs, so each pattern is compiled once and kept here. */
const struct bb_regex *bb_project_regex(struct bb_project *project, const char *pattern);
/* As bb_regex_capture. A NULL text does not match. */
const char *bb_project_match(struct bb_project *project, const char *pattern, const char *text);
/* Every match, whole. */
struct bb_texts bb_project_matches(struct bb_project *project, const char *pattern,
                                   const char *text);
