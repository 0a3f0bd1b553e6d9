/* What the formats work with: the lines around the current one, and somewhere to put what they
 * find. Lines are named by their offset from the current one. */
#pragma once

#include "baseline.h"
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
    struct bb_baseline baseline;
    bool reads_baseline; /* the log being read is the passing one */
    /* The latest command that the log shows. */
    struct {
        char text[256];
        size_t line, phase;
    } command;
    bool commands_are_steps;           /* as on Travis and GitLab */
    size_t annotation_line;            /* the latest that the CI service marked as an error */
    size_t looked_until;               /* where a step's ending was last read */
    struct bb_moment before_cleanup;   /* where a Jenkins job may have failed, or zero */
    BB_VEC(struct bb_regex *) ignored; /* the user's harmless lines */
};

enum {
    BB_NOT_MINE = -1,
    BB_NEARBY_LINES = 100, /* how far back a format may look for each line that it is tried on */
};

/* A format is tried on each line that holds one of its keywords, in the order of the tables, until
 * one takes the line. */
struct bb_format {
    const char *keywords; /* with '|' between them */
    const char *pattern;  /* tried on the line after its indentation */
    /* Returns how many of the following lines it has dealt with, or BB_NOT_MINE. */
    int (*read)(struct bb_scan *scan);
    enum bb_failure_kind kind;
    const char *end; /* for readers of blocks: a pattern for the line after the block */
};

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

bool bb_scan_has_baseline(const struct bb_scan *scan);
/* Whether the passing log has a line of this shape, or an error with this key. */
bool bb_scan_in_baseline(const struct bb_scan *scan, uint64_t hash);

/* Notes a test run's totals. */
void bb_scan_end_test_run(struct bb_scan *scan, size_t executed);
/* Notes that the current line calls the test failed. */
void bb_scan_name_failed_test(struct bb_scan *scan, const char *id);
