/* The configuration's keys as tables. Reading, defaults and the JSON Schema all follow them. */
#pragma once

#include "bisectbot/config/config.h"
#include "bisectbot/config/tree.h"

struct bb_config_reader {
    struct bb_arena *arena;
    const char *path, *dir;
    struct bb_error *err;
};

/* A value on its way into the configuration. */
struct bb_value {
    const struct bb_config_reader *reader;
    const struct bb_key *key;
    const char *name; /* in full, such as "test.timeout" */
    const struct bb_node *node;
};

struct bb_key_type {
    int (*read)(const struct bb_value *value, void *slot);
    const char *schema; /* JSON; NULL where it follows from the key's own keys, or from the model */
};

struct bb_key {
    const char *name;
    const struct bb_key_type *type;
    size_t offset;
    const char *help;
    const char *fallback; /* read in place of a missing value */
    bool required;
    /* Checks each text, and may rewrite it. */
    int (*form)(const struct bb_value *value, const char **text);
    /* Of a section or a list's records; ended by {0}. A record written as one word is its first
     * key. */
    const struct bb_key *keys;
    void *(*add_record)(struct bb_arena *arena, void *list);
    bool holds_sections; /* each record may also hold sections of the file, to lay over it */
    /* Runs once a section or a record has been read. */
    int (*finish)(const struct bb_value *value, void *record);
};

/* The whole file, as a section of a struct bb_config. */
extern const struct bb_key bb_config_root;

/* values.c */

extern const struct bb_key_type bb_key_text, bb_key_script, bb_key_texts, bb_key_bool, bb_key_count,
    bb_key_slots, bb_key_duration, bb_key_size, bb_key_confidence, bb_key_env, bb_key_sandbox,
    bb_key_failure_kind, bb_key_runner_steps, bb_key_mirrors, bb_key_inputs;

/* Starts a usage error that names the file, the line and the key. */
#define bb_value_fail(value, ...) (bb_value_error(value, __VA_ARGS__), bb_failed())
BB_PRINTF(2, 3) void bb_value_error(const struct bb_value *value, const char *format, ...);

struct bb_values {
    struct bb_value *items;
    size_t len, cap;
};

/* The items of a list, or the value itself as the only one. Empty items are dropped. */
int bb_value_items(const struct bb_value *value, struct bb_values *items);

/* sections.c */

extern const struct bb_key_type bb_key_section, bb_key_records;

/* Reads the whole file, but leaves its variants' configurations unset. */
int bb_read_config(const struct bb_value *file, struct bb_config *config);
/* Whether a variant may hold this section of the file. */
bool bb_section_can_vary(const char *name);

/* The value of one of a section's keys, or the section's own line under that key's name. */
struct bb_value bb_value_child(const struct bb_value *section, const char *name);

/* variants.c */

int bb_read_variants(const struct bb_value *file, struct bb_config *config);

/* forms.c */

int bb_form_path(const struct bb_value *value, const char **text);     /* on this machine */
int bb_form_program(const struct bb_value *value, const char **text);  /* a name, or a path */
int bb_form_location(const struct bb_value *value, const char **text); /* a URL, or a path */
int bb_form_inside(const struct bb_value *value, const char **text);   /* a path in a tree */
int bb_form_word(const struct bb_value *value, const char **text);     /* never an option */
int bb_form_repo(const struct bb_value *value, const char **text);     /* OWNER/NAME */
int bb_form_engine(const struct bb_value *value, const char **text);
int bb_form_argument(const struct bb_value *value, const char **text); /* one, of a command */
int bb_form_package(const struct bb_value *value, const char **text);
int bb_form_variable(const struct bb_value *value, const char **text);
int bb_form_input(const struct bb_value *value, const char **text); /* a workflow's */
int bb_form_host(const struct bb_value *value, const char **text);
int bb_form_tag(const struct bb_value *value, const char **text);
int bb_form_glob(const struct bb_value *value, const char **text);
int bb_form_pattern(const struct bb_value *value, const char **text);
int bb_form_capture(const struct bb_value *value, const char **text); /* a pattern with a group */

/* rules.c: what depends on more than one key */

int bb_finish_sibling(const struct bb_value *value, void *record);
int bb_finish_dependency(const struct bb_value *value, void *record);
int bb_finish_runner(const struct bb_value *value, void *record);
int bb_finish_config(const struct bb_value *value, void *record);
