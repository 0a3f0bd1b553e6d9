/* Pins in a file's bytes: finding them, and rewriting them with no other byte changed. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/os/file.h"
#include "bisectbot/wheel/python.h"

enum {
    BB_PIN_FILE_MAX = 16 << 20
};

struct bb_sibling_pin {
    const char *package, *version;
};

struct bb_sibling_pins {
    struct bb_sibling_pin *items;
    size_t len, cap;
};

/* The tests' interpreter, which is asked only if a file has different pins for different platforms.
 * Set `context`, and zero the rest. */
struct bb_pin_platform {
    const struct bb_context *context;
    struct bb_python python;
    struct bb_markers markers;
};

/* Whose pins to look for. Any of it may be NULL or empty. */
struct bb_pin_query {
    const char *package;
    const char *project; /* the upstream repository's name, such as "pytorch" */
    struct bb_texts siblings;
    const char *pattern; /* PCRE2; each group is a pinned value, or half of a version */
    struct bb_pin_platform *platform; /* without it, every platform's pin counts */
};

/* What one file, or all of them together, pin. What they do not say is NULL. */
struct bb_pin_values {
    const char *commit; /* in lower case, and perhaps abbreviated */
    const char *version;
    const char *ref; /* a branch, a tag, pull/N/head or a nightly's date */
    struct bb_sibling_pins siblings;
    struct bb_texts indexes; /* as written: an index, a page of links or a folder */
    /* A checksum stands beside the pin, and rewriting leaves it stale. */
    bool has_digest;
    struct bb_texts conflicts; /* a sentence for each disagreement */
};

/* Where pins should point. A pin for which this has no value stays as it is. */
struct bb_pin_target {
    const char *commit;       /* on the branch */
    const char *wheel_commit; /* the one that its wheel records, if that is another */
    const char *version;
    struct bb_sibling_pins siblings;
};

/* A file with no pin is no error; see bb_pin_found. `path` helps to recognise the format. */
int bb_pin_parse(struct bb_arena *arena, const struct bb_pin_query *query, const char *path,
                 const struct bb_bytes *bytes, struct bb_pin_values *values, struct bb_error *err);
bool bb_pin_found(const struct bb_pin_values *values);
/* Adds what `values` lacks from `more`, and records where the two disagree. */
void bb_pin_merge(struct bb_arena *arena, struct bb_pin_values *values,
                  const struct bb_pin_values *more, const char *where);

/* Writes `target->commit`, never its `wheel_commit`: the caller knows which the file holds. */
int bb_pin_rewrite(struct bb_arena *arena, const struct bb_pin_query *query, const char *path,
                   const struct bb_bytes *bytes, const struct bb_pin_target *target,
                   struct bb_bytes *rewritten, struct bb_error *err);

/* The upstream pull request in a pin.pull_request_file, or 0. */
int64_t bb_pin_pull_request(struct bb_arena *arena, const struct bb_bytes *bytes);

/* Every exact requirement, and every named or lone commit, whatever it belongs to. */
struct bb_sibling_pins bb_pin_list_all(struct bb_arena *arena, const char *path,
                                       const struct bb_bytes *bytes);
