/* The keys that `init` proposes, each with its reason, and the two ways in which they are shown. */
#pragma once

#include "ci.h"

enum bb_certainty {
    BB_SETTING_FOUND,
    BB_SETTING_IMPLIED, /* it is the default here, and is written as a comment */
    BB_SETTING_GUESSED,
    BB_SETTING_MISSING, /* its values are an example, and it is written as a comment */
};

enum bb_setting_shape {
    BB_SHAPE_TEXT, /* the values are its lines */
    BB_SHAPE_LIST,
    BB_SHAPE_MAP, /* of NAME=value */
    BB_SHAPE_RAW, /* one value, which is YAML already */
};

struct bb_setting {
    /* "test.run". In `variants`, "variants.name" starts a new item. */
    const char *key;
    enum bb_setting_shape shape;
    struct bb_texts values;
    enum bb_certainty certainty;
    const char *reason; /* whole sentences */
};

struct bb_settings {
    struct bb_setting *items;
    size_t len, cap;
};

/* settings.c */

/* In the order of the file. */
struct bb_settings bb_settings_propose(struct bb_project *project, const struct bb_ci *ci);

/* write.c */

const char *bb_settings_file(struct bb_arena *arena, const struct bb_settings *settings);
/* A line for each that was found or guessed, or else for each that is missing. */
struct bb_texts bb_settings_summary(struct bb_arena *arena, const struct bb_settings *settings,
                                    bool missing);
/* The workflow that runs the bot where the chosen job runs. */
const char *bb_settings_workflow(struct bb_project *project, const struct bb_ci *ci,
                                 const struct bb_settings *settings);
