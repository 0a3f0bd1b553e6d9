/* What the formats work with: the lines around the current one, and somewhere to put what they
 * find. Lines are named by their offset from the current one. */
#pragma once

#include "inventory.h"
#include "ledger.h"
#include "tally.h"
#include "window.h"

struct bb_scan {
    struct bb_patterns patterns;
    struct bb_window *window;
    /* The format that is being tried on the current line, and what its pattern matched. */
    const struct bb_format *format;
    struct bb_match match;
    struct bb_ledger ledger;
    struct bb_inventory inventory;
    struct bb_tally tally;
    /* The latest line that said "error" in no known format. */
    struct {
        char text[512];
        size_t line, phase;
    } stray;
    struct bb_moment before_cleanup; /* where a Jenkins job may have failed, or zero */
    size_t harmless_until; /* the last line of the latest error that the log calls harmless */
    BB_VEC(struct bb_regex *) ignored; /* the user's harmless lines */
};

enum {
    BB_NOT_MINE = -1
};

/* A format is tried on each line that holds one of its keywords, in the order of the tables, until
 * one takes the line. */
struct bb_format {
    const char *keywords; /* with '|' between them */
    const char *pattern;  /* tried on the line after its indentation */
    /* Returns how many of the following lines it has dealt with, or BB_NOT_MINE. */
    int (*read)(struct bb_scan *scan);
    enum bb_failure_kind kind;
};

/* Each table ends with a zeroed row. */
extern const struct bb_format bb_step_formats[], bb_pytest_formats[], bb_runner_formats[],
    bb_python_formats[], bb_crash_formats[], bb_machine_formats[], bb_build_formats[],
    bb_install_formats[], bb_version_formats[], bb_wrapper_formats[];

/* Lasts while the current line is read. */
struct bb_arena *bb_scan_arena(struct bb_scan *scan);
/* NULL outside the window. */
const struct bb_line *bb_scan_line(struct bb_scan *scan, int offset);
/* The line without its indentation; "" outside the window. */
const char *bb_scan_body(struct bb_scan *scan, int offset);
/* Tries a constant pattern on that. `match` may be NULL. */
bool bb_scan_match(struct bb_scan *scan, int offset, const char *pattern, struct bb_match *match);
/* Goes from `from` to `to`, in either direction, for the first line that matches. */
bool bb_scan_seek(struct bb_scan *scan, int from, int to, const char *pattern, int *found);
/* A group's text, or NULL. */
const char *bb_scan_group(struct bb_scan *scan, const struct bb_match *match, size_t group);
/* The same for a group of the format's own pattern. */
const char *bb_scan_own_group(struct bb_scan *scan, size_t group);
size_t bb_scan_number(struct bb_scan *scan, const struct bb_match *match, size_t group);
/* Whether the line is outside the window, or is the CI service's and not a program's. */
bool bb_scan_is_boundary(struct bb_scan *scan, int offset);
/* The last line of the block that starts at `from`: up to a boundary, a line that matches `end`,
 * or `limit` more lines. */
int bb_scan_block(struct bb_scan *scan, int from, const char *end, int limit);
/* The last of the lines after `from` that are indented more than it. */
int bb_scan_indented(struct bb_scan *scan, int from, int limit);
/* The first few kilobytes of these lines, or NULL if there are none. */
const char *bb_scan_join(struct bb_scan *scan, int first, int last);
bool bb_scan_is_ignored(struct bb_scan *scan, const char *text);

/* Makes a failure of the draft, or adds its test to the one with its signature. NULL if the ledger
 * is full. */
struct bb_entry *bb_scan_record(struct bb_scan *scan, struct bb_draft *draft);
/* Only makes the failure. */
void bb_scan_describe(struct bb_scan *scan, struct bb_draft *draft, struct bb_arena *arena,
                      struct bb_failure *failure);

/* A format's reader for an error that is one line and what is indented under it. Group 1, if it is
 * set, is the message. */
int bb_read_plain_error(struct bb_scan *scan);
