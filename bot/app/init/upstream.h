/* Which upstream a checkout follows, and which of its files pin it. */
#pragma once

#include "bisectbot/app/init.h"
#include "bisectbot/pin/file.h"
#include "project.h"

/* Lists are words with a space between them. Any of it may be NULL. */
struct bb_known_upstream {
    const char *repo;
    const char *package, *siblings;
    const char *ignore, *overlay;
    const char *example;              /* the shipped configuration that shows how to build it */
    const char *nightlies, *releases; /* its own indexes */
};

struct bb_upstream {
    struct bb_known_upstream known;
    const char *reason; /* a sentence: why it is this one */
    bool guessed;
    struct bb_texts pin_files;
    struct bb_texts repeated_in; /* scripts that hold the same value as the pin files */
    struct bb_pin_values pin;
    const char *lock_file;
};

/* `nightlies` are the packages whose newest nightly the project's CI installs. With no `repo` and
 * no `package` in the result, the project follows no single upstream. */
struct bb_upstream bb_upstream_find(struct bb_project *project,
                                    const struct bb_init_options *options,
                                    const struct bb_texts *nightlies);
/* Whether the pin is a release's version. */
bool bb_upstream_pins_release(struct bb_project *project, const struct bb_upstream *upstream);
